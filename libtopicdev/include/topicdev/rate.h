/* SPDX-License-Identifier: MIT */
/**
 * DOC: Fixed-rate loops
 *
 * A rate divides time into cycles of equal length. The deadline of each cycle is the start time
 * plus a whole number of periods, so the loop does not drift. All times are the caller's
 * %CLOCK_MONOTONIC, which differs from topicdev_now_ns() only in a time namespace.
 *
 * In a lockstep session that has an endpoint of the process, topicdev_rate_sleep() follows the
 * session's clock, and the rate restarts when the session begins or ends. topicdev_rate_advance()
 * always uses the real clock.
 *
 * The caller allocates the &struct topicdev_rate, which needs no cleanup. A thread that uses rates
 * has one descriptor for them until it exits.
 */
#ifndef TOPICDEV_RATE_H
#define TOPICDEV_RATE_H

#include <topicdev/base.h>

/**
 * struct topicdev_rate - state of a fixed-rate loop
 * @period_ns: Length of a cycle.
 * @deadline_ns: Time at which the current cycle ends.
 * @overruns: Number of deadlines missed since the rate was started.
 * @cycle_start_ns: Time at which the current cycle starts.
 * @cycle_ns: Working time of the previous cycle, from its start to the call that ended it.
 *
 * The caller may read the members, but must not change them.
 */
struct topicdev_rate {
	uint64_t period_ns;
	uint64_t deadline_ns;
	uint64_t overruns;
	uint64_t cycle_start_ns;
	uint64_t cycle_ns;
};

/**
 * topicdev_rate_start() - start or restart a rate from a frequency
 * @rate: Rate to initialise.
 * @hz: Cycles per second, from 1e-9 to 1e9. The period is rounded to the nearest nanosecond.
 *
 * The first cycle starts now, and the overrun count is reset.
 *
 * Context: One thread at a time may use @rate.
 * Return: 0 on success, or:
 * * %-EINVAL - @hz is out of range or is NaN.
 */
TOPICDEV_API int topicdev_rate_start(struct topicdev_rate *rate, double hz);

/**
 * topicdev_rate_start_period() - start or restart a rate from a period
 * @rate: Rate to initialise.
 * @period_ns: Length of a cycle.
 *
 * The first cycle starts now, and the overrun count is reset.
 *
 * Context: One thread at a time may use @rate.
 * Return: 0 on success, or:
 * * %-EINVAL - @period_ns is not positive.
 */
TOPICDEV_API int topicdev_rate_start_period(struct topicdev_rate *rate, int64_t period_ns);

/**
 * topicdev_rate_sleep() - sleep until the end of the current cycle
 * @rate: Started rate.
 *
 * If the deadline has already passed, the function returns immediately. Missed deadlines are
 * skipped, so the loop does not run a burst of short cycles.
 *
 * Context: One thread at a time may use @rate.
 * Return: 0 after sleeping, the number of missed deadlines (at most %INT_MAX), or:
 * * %-EINTR - A signal handler ran. Call the function again to resume the same cycle.
 * * %-EINVAL - @rate is zero-initialised and was not started.
 */
TOPICDEV_API int topicdev_rate_sleep(struct topicdev_rate *rate);

/**
 * topicdev_rate_advance() - end the current cycle without sleeping
 * @rate: Started rate.
 * @catch_up_ns: How late a cycle may end without missing its deadline. The following cycles are
 *               shortened until the loop is on schedule again. With 0, the schedule is that of
 *               topicdev_rate_sleep().
 *
 * This is for a loop that waits by other means, such as ppoll(). After the call, wait until the
 * time in the cycle_start_ns member of @rate, which may already have passed.
 *
 * Context: One thread at a time may use @rate.
 * Return: The number of deadlines that were missed and skipped (0 to %INT_MAX), or:
 * * %-EINVAL - @rate is zero-initialised and was not started, or @catch_up_ns is negative.
 */
TOPICDEV_API int topicdev_rate_advance(struct topicdev_rate *rate, int64_t catch_up_ns);

#endif
