// SPDX-License-Identifier: MIT
#include "clock.h"
#include "util/units.h"

int64_t clock_get_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t get_monotonic_ns(void)
{
	return clock_get_ns(CLOCK_MONOTONIC);
}

int64_t get_realtime_ns(void)
{
	return clock_get_ns(CLOCK_REALTIME);
}
