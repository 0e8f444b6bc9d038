/* SPDX-License-Identifier: MIT */
/* The system clocks, in nanoseconds. */
#ifndef TOPICCTL_CLOCK_H
#define TOPICCTL_CLOCK_H

#include <stdint.h>
#include <time.h>

int64_t clock_get_ns(clockid_t clock);
int64_t get_monotonic_ns(void);
int64_t get_realtime_ns(void);

#endif
