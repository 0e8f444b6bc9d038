// SPDX-License-Identifier: MIT
/*
 * Checks that a publish does bounded work per subscriber, regardless of queue depth. Requires
 * "tools/vm --icount", where one nanosecond is one instruction.
 */
#include <sched.h>
#include <sys/param.h>
#include <time.h>

#include "../test.h"

#define MAX_EXTRA_INSTRUCTIONS 20000
#define MAX_SUBSCRIBERS 8
#define SAMPLE_COUNT 24

/* Message sizes that use the smallest buffer and a large buffer. */
#define BACKLOG_SIZE 128
#define DISPLACING_SIZE (64 * KIB)

FIXTURE(cost)
{
	int pub;
	struct reader readers[MAX_SUBSCRIBERS];
};

FIXTURE_VARIANT(cost)
{
	uint32_t depth;
	uint32_t subscriber_count;
};

FIXTURE_VARIANT_ADD(cost, depth_4096){ 4096, 1 };
FIXTURE_VARIANT_ADD(cost, depth_4096_with_8_subscribers){ 4096, MAX_SUBSCRIBERS };
FIXTURE_VARIANT_ADD(cost, depth_262144){ 262144, 1 };

/* Spins until just after a timer tick, so that the next tick cannot interrupt the measurement. */
static void wait_for_tick(void)
{
	struct timespec start, now;

	check_result(clock_gettime(CLOCK_MONOTONIC_COARSE, &start));
	do {
		spin_for_ns(20000);
		check_result(clock_gettime(CLOCK_MONOTONIC_COARSE, &now));
	} while (now.tv_nsec == start.tv_nsec);
	sched_yield();
}

static uint64_t measure_publish(int pub, uint32_t size)
{
	static char payload[DISPLACING_SIZE];
	uint64_t start_ns;

	memset(payload, 0, size);
	wait_for_tick();
	start_ns = get_monotonic_ns();
	require(write(pub, payload, size) == (ssize_t)size);
	return get_monotonic_ns() - start_ns;
}

static uint64_t measure_slowest_publish(int pub, uint32_t size)
{
	uint64_t slowest = 0;

	for (int i = 0; i < SAMPLE_COUNT; i++) {
		uint64_t instructions = measure_publish(pub, size);

		slowest = MAX(slowest, instructions);
	}
	return slowest;
}

/* Returns the minimum instruction count of a publish to empty queues, on a temporary topic. */
static uint64_t measure_baseline(uint32_t subscriber_count, uint32_t size)
{
	int pub = create_publisher("baseline"), subs[MAX_SUBSCRIBERS];
	uint64_t fastest = UINT64_MAX;

	check_result(try_populate(pub, size, 4));
	for (uint32_t i = 0; i < subscriber_count; i++)
		subs[i] = create_subscriber("baseline");
	for (int i = 0; i < 4; i++) {
		uint64_t instructions = measure_publish(pub, size);

		fastest = MIN(fastest, instructions);
	}
	for (uint32_t i = 0; i < subscriber_count; i++)
		close(subs[i]);
	close(pub);
	return fastest;
}

/* Fills each queue. The buffers of @size for the measured publishes are allocated in advance. */
static void fill_queues(FIXTURE_DATA(cost) * self, const FIXTURE_VARIANT(cost) * variant,
			enum topic_policy policy, uint32_t size)
{
	const uint32_t batch_count = 4096;

	for (uint32_t i = 0; i < variant->subscriber_count; i++)
		self->readers[i] = create_reader(BY_RING, "t", .queue.policy = policy,
						 .queue.depth = variant->depth,
						 .queue.max_bytes = variant->depth * BACKLOG_SIZE);
	for (uint32_t sent = 0; sent < variant->depth; sent += batch_count)
		require(try_publish_batch(self->pub, sent + 1, batch_count, BACKLOG_SIZE,
					  &(struct topic_publish){}) == (int)batch_count);
	require(get_status(self->readers[0].fd).queued == variant->depth);
	if (policy != TOPIC_POLICY_REJECT_NEWEST)
		check_result(try_populate(self->pub, size, SAMPLE_COUNT));
}

FIXTURE_SETUP(cost)
{
	struct timespec resolution;

	/* Only an --icount guest has one processor. */
	ASSERT_EQ(1, sysconf(_SC_NPROCESSORS_CONF));
	check_result(clock_getres(CLOCK_MONOTONIC_COARSE, &resolution));
	ASSERT_LE(MS, resolution.tv_nsec);
	self->pub = create_publisher("t");
}

FIXTURE_TEARDOWN(cost)
{
}

/* Returns how many more instructions the slowest publish of @size takes for each subscriber. */
static long measure_extra_cost(int pub, uint32_t subscriber_count, uint32_t size)
{
	long slowest = measure_slowest_publish(pub, size);
	long baseline = measure_baseline(subscriber_count, size);
	long extra;

	require(subscriber_count);
	extra = (slowest - baseline) / (long)subscriber_count;
	fprintf(stderr, "# %ld instructions, and %ld more for each subscriber\n", baseline, extra);
	return extra;
}

#define EXPECT_BOUNDED_COST(size)         \
	EXPECT_GE(MAX_EXTRA_INSTRUCTIONS, \
		  measure_extra_cost(self->pub, variant->subscriber_count, size))

/* The readers make no system call, so the publisher must process all of their releases. */
TEST_F(cost, of_a_publish_after_a_drained_backlog_is_bounded)
{
	fill_queues(self, variant, TOPIC_POLICY_REJECT_NEWEST, BACKLOG_SIZE);
	for (uint32_t i = 0; i < variant->subscriber_count; i++)
		for (long tag = 1; tag <= variant->depth; tag++)
			require(consume_message(&self->readers[i], 0) == tag);
	EXPECT_BOUNDED_COST(BACKLOG_SIZE);
	ASSERT_COUNTS(self->readers[0].fd, .received = variant->depth, .queued = SAMPLE_COUNT);
}

TEST_F(cost, of_a_keep_latest_eviction_is_bounded)
{
	fill_queues(self, variant, TOPIC_POLICY_KEEP_LATEST, BACKLOG_SIZE);
	EXPECT_BOUNDED_COST(BACKLOG_SIZE);
	ASSERT_COUNTS(self->readers[0].fd, .overwritten = variant->depth, .queued = SAMPLE_COUNT);
}

TEST_F(cost, of_a_drop_oldest_eviction_is_bounded)
{
	fill_queues(self, variant, TOPIC_POLICY_DROP_OLDEST, BACKLOG_SIZE);
	EXPECT_BOUNDED_COST(BACKLOG_SIZE);
	ASSERT_COUNTS(self->readers[0].fd, .dropped = SAMPLE_COUNT, .queued = variant->depth);
}

TEST_F(cost, of_a_large_message_that_displaces_small_ones_is_bounded)
{
	fill_queues(self, variant, TOPIC_POLICY_DROP_OLDEST, DISPLACING_SIZE);
	EXPECT_BOUNDED_COST(DISPLACING_SIZE);
	EXPECT_LE(DISPLACING_SIZE / BACKLOG_SIZE, get_status(self->readers[0].fd).dropped);
}

TEST_HARNESS_MAIN
