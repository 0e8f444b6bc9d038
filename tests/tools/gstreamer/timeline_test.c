// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>

#include "timeline.h"

#define MS 1000000LL
#define BASE (100000 * MS)

TEST(keeps_capture_times_and_reports_their_delay)
{
	struct timeline timeline = {};

	ASSERT_EQ(10 * MS, map_to_running_time(&timeline, BASE + 10 * MS, BASE + 42 * MS, BASE));
	ASSERT_EQ(35 * MS, timeline.latency_ns);
	/* A reordered frame. */
	ASSERT_EQ(5 * MS, map_to_running_time(&timeline, BASE + 5 * MS, BASE + 6 * MS, BASE));
	ASSERT_EQ(35 * MS, timeline.latency_ns);
}

TEST(keeps_intervals_of_frames_from_before_the_start)
{
	struct timeline timeline = {};

	ASSERT_EQ(0, map_to_running_time(&timeline, BASE - 50 * MS, BASE, BASE));
	ASSERT_EQ(20 * MS, map_to_running_time(&timeline, BASE - 30 * MS, BASE + MS, BASE));
}

TEST(shifts_another_clock_and_a_replay_that_starts_again)
{
	struct timeline timeline = {};
	int64_t start_ns = 1000 * BASE;

	ASSERT_EQ(7 * MS, map_to_running_time(&timeline, start_ns, BASE + 7 * MS, BASE));
	ASSERT_EQ(5007 * MS,
		  map_to_running_time(&timeline, start_ns + 5000 * MS, BASE + 5000 * MS, BASE));
	ASSERT_EQ(6000 * MS, map_to_running_time(&timeline, start_ns, BASE + 6000 * MS, BASE));
	ASSERT_EQ(0, timeline.latency_ns);
}

TEST_HARNESS_MAIN
