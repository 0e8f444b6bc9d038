/* SPDX-License-Identifier: MIT */
/* The common header of the module's test programs. */
#ifndef TEST_H
#define TEST_H

#include <kselftest_harness.h>

#include "calls.h"
#include "dmabufs.h"
#include "process.h"
#include "reader.h"
#include "submitter.h"
#include "support.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (LONG_RUN ? 3600 : 5 * TIMEOUT_S)

#ifndef LONG_RUN
#define LONG_RUN 0
#endif

/* Scales an iteration count: up for the long run, and down for the slow debug kernel. */
#define SCALE_ITERATIONS(count) \
	(LONG_RUN ? 100 * (count) : is_kernel("debug") ? (count) / 4 : (count))

/*
 * Checks a subscriber's counters; omitted ones must be 0. Example: ASSERT_COUNTS(sub, .queued = 1).
 */
#define ASSERT_COUNTS(fd, ...) ASSERT_TRUE(has_counts(fd, &(struct topic_status){ __VA_ARGS__ }))

#define ASSERT_RESULT(result, delivered_count, rejected_count)       \
	do {                                                         \
		struct topic_result actual_result = (result);        \
		ASSERT_EQ(delivered_count, actual_result.delivered); \
		ASSERT_EQ(rejected_count, actual_result.rejected);   \
	} while (0)

#endif
