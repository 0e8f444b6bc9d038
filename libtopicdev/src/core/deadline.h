/* SPDX-License-Identifier: MIT */
#ifndef TD_DEADLINE_H
#define TD_DEADLINE_H

#include <stdint.h>
#include <time.h>

#include "device.h"

#define TD_NS_PER_S 1000000000ULL

static inline uint64_t td_read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * TD_NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The clock of deadlines and timers. In a time namespace it differs from topicdev_now_ns(). */
static inline uint64_t td_get_local_time_ns(void)
{
	return td_read_clock_ns(CLOCK_MONOTONIC);
}

/* The host's CLOCK_MONOTONIC. In a lockstep session it differs from topicdev_now_ns(). */
static inline uint64_t td_get_host_time_ns(void)
{
	int64_t offset_ns = td_device_get_time_offset_ns();

	return td_get_local_time_ns() - offset_ns;
}

/* Converts a timeout to a deadline. As in the kernel ABI, 0 means no deadline. */
uint64_t td_get_deadline(int64_t timeout_ns);

/*
 * Polls @fd for @events until @deadline_ns, which is td_get_deadline(@timeout_ns). Returns 0 if the
 * caller must check its condition again. @description names the condition in error messages.
 */
int td_wait_for_fd(int fd, short events, int64_t timeout_ns, uint64_t deadline_ns,
		   const char *description);

#endif
