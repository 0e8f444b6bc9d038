/* SPDX-License-Identifier: MIT */
/**
 * DOC: Clocks of source times
 *
 * A publisher may give each message a source time, such as the time at which a sensor took a
 * sample. The topic's contract states the clock of its source times. Publish times are always on
 * %TOPICDEV_CLOCK_MONOTONIC.
 *
 * In a process that takes part in a lockstep session, such as "topicctl play --lockstep", both the
 * monotonic and the Unix clock are the session's.
 */
#ifndef TOPICDEV_CLOCK_H
#define TOPICDEV_CLOCK_H

#include <topicdev/base.h>

/**
 * enum topicdev_clock - clock of a topic's source times
 * @TOPICDEV_CLOCK_UNSET: In publisher options, accepts the clock of an existing topic and gives a
 *	new topic %TOPICDEV_CLOCK_UNIX.
 * @TOPICDEV_CLOCK_UNIX: Nanoseconds since 1970, as %CLOCK_REALTIME counts them.
 * @TOPICDEV_CLOCK_MONOTONIC: The host's %CLOCK_MONOTONIC, which topicdev_now_ns() reads. V4L2
 *	timestamps use this clock.
 * @TOPICDEV_CLOCK_DEVICE: A device's own clock, which has no known relation to the others.
 */
enum topicdev_clock {
	TOPICDEV_CLOCK_UNSET,
	TOPICDEV_CLOCK_UNIX,
	TOPICDEV_CLOCK_MONOTONIC,
	TOPICDEV_CLOCK_DEVICE,
};

/**
 * topicdev_clock_name() - get the name of a clock
 * @clock: The clock.
 *
 * Context: Thread-safe.
 * Return: The static string "unix", "monotonic" or "device", or %NULL for any other value,
 * including %TOPICDEV_CLOCK_UNSET.
 */
TOPICDEV_API const char *topicdev_clock_name(enum topicdev_clock clock);

/**
 * topicdev_clock_from_name() - look up a clock by name
 * @name: A string that topicdev_clock_name() returns.
 *
 * Context: Thread-safe.
 * Return: An &enum topicdev_clock value, or a negative errno value:
 * * %-EINVAL - No clock has that name.
 */
TOPICDEV_API int topicdev_clock_from_name(const char *name);

/**
 * topicdev_clock_now_ns() - read a clock
 * @clock: The clock. %TOPICDEV_CLOCK_UNSET is read as %TOPICDEV_CLOCK_UNIX.
 *
 * Context: Thread-safe.
 * Return: The time in nanoseconds, or 0, which as a source time means none, for
 * %TOPICDEV_CLOCK_DEVICE.
 */
TOPICDEV_API uint64_t topicdev_clock_now_ns(enum topicdev_clock clock);

/**
 * topicdev_convert_time() - convert a time from one clock to another
 * @time_ns: The time on @from_clock, or 0 for none.
 * @from_clock: The clock of @time_ns. %TOPICDEV_CLOCK_UNSET stands for %TOPICDEV_CLOCK_UNIX.
 * @to_clock: The clock of the result, with the same default.
 *
 * The conversion adds the current offset between the two clocks. That offset changes only when the
 * wall clock is stepped or the system is suspended, so conversions preserve intervals exactly
 * between such events.
 *
 * Context: Thread-safe.
 * Return: The time on @to_clock. The result is 0 if @time_ns is 0, if either clock is
 * %TOPICDEV_CLOCK_DEVICE, or if the time is outside the range of @to_clock.
 */
TOPICDEV_API uint64_t topicdev_convert_time(uint64_t time_ns, enum topicdev_clock from_clock,
					    enum topicdev_clock to_clock);

#endif
