/* SPDX-License-Identifier: MIT */
/* Time arithmetic for timers, deadlines and rates. */
#ifndef TOPICDEV_NODE_PERIOD_H
#define TOPICDEV_NODE_PERIOD_H

#include <stdint.h>
#include <time.h>

#include "core/deadline.h"

static inline struct timespec td_ns_to_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / TD_NS_PER_S, .tv_nsec = ns % TD_NS_PER_S };
}

/* Adds whole periods to *@deadline_ns until it is later than @now_ns. Returns the period count. */
static inline uint64_t td_advance_deadline(uint64_t *deadline_ns, uint64_t period_ns,
					   uint64_t now_ns)
{
	uint64_t periods = now_ns < *deadline_ns ? 0 : (now_ns - *deadline_ns) / period_ns + 1;

	*deadline_ns += periods * period_ns;
	return periods;
}

#endif
