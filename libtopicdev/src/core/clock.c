// SPDX-License-Identifier: MIT
/* The clocks of publish times and source times. */
#include <topicdev/clock.h>

#include "deadline.h"
#include "participant.h"

uint64_t topicdev_now_ns(void)
{
	struct topic_session_clock clock;

	return td_read_process_session_clock(&clock) ? clock.now_ns : td_get_host_time_ns();
}

static uint64_t get_unix_time_ns(void)
{
	struct topic_session_clock clock;

	return td_read_process_session_clock(&clock) ? clock.now_ns + clock.unix_offset_ns :
						       td_read_clock_ns(CLOCK_REALTIME);
}

uint64_t topicdev_clock_now_ns(enum topicdev_clock clock)
{
	switch (clock) {
	case TOPICDEV_CLOCK_UNSET:
	case TOPICDEV_CLOCK_UNIX:
		return get_unix_time_ns();
	case TOPICDEV_CLOCK_MONOTONIC:
		return topicdev_now_ns();
	default:
		return 0;
	}
}

/*
 * Returns Unix time minus the host's monotonic time. The coarse clocks advance together at each
 * timer tick, so two readings from one tick give the exact offset, without sampling jitter.
 */
static int64_t get_unix_offset_ns(void)
{
	struct topic_session_clock clock;
	uint64_t monotonic_ns, unix_ns;

	if (td_read_process_session_clock(&clock))
		return clock.unix_offset_ns;
	do {
		monotonic_ns = td_read_clock_ns(CLOCK_MONOTONIC_COARSE);
		unix_ns = td_read_clock_ns(CLOCK_REALTIME_COARSE);
	} while (td_read_clock_ns(CLOCK_MONOTONIC_COARSE) != monotonic_ns);
	return (int64_t)(unix_ns - monotonic_ns) + td_device_get_time_offset_ns();
}

static bool is_convertible(enum topicdev_clock clock)
{
	return (unsigned int)clock <= TOPICDEV_CLOCK_MONOTONIC;
}

uint64_t topicdev_convert_time(uint64_t time_ns, enum topicdev_clock from_clock,
			       enum topicdev_clock to_clock)
{
	bool from_monotonic = from_clock == TOPICDEV_CLOCK_MONOTONIC;
	bool to_monotonic = to_clock == TOPICDEV_CLOCK_MONOTONIC;
	uint64_t result_ns;
	int64_t offset_ns;

	if (!time_ns || !is_convertible(from_clock) || !is_convertible(to_clock))
		return 0;
	if (from_monotonic == to_monotonic)
		return time_ns;
	offset_ns = from_monotonic ? get_unix_offset_ns() : -get_unix_offset_ns();
	return __builtin_add_overflow(time_ns, offset_ns, &result_ns) ? 0 : result_ns;
}
