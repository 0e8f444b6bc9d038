// SPDX-License-Identifier: MIT
/* Commits, claims, flushes and corruption of the submission ring, on two CPUs at once. */
#include "test.h"

FIXTURE(race){};

FIXTURE_VARIANT(race)
{
	enum topic_policy policy;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(race, reject_newest) { TOPIC_POLICY_REJECT_NEWEST };
FIXTURE_VARIANT_ADD(race, drop_oldest) { TOPIC_POLICY_DROP_OLDEST };
FIXTURE_VARIANT_ADD(race, keep_latest) { TOPIC_POLICY_KEEP_LATEST };
FIXTURE_VARIANT_ADD(race, block) { TOPIC_POLICY_BLOCK };
/* clang-format on */

FIXTURE_SETUP(race)
{
}

FIXTURE_TEARDOWN(race)
{
}

/* The sums of the publish results, and the reader's progress. */
struct race_state {
	uint64_t delivered;
	uint64_t rejected;
	bool started;
	bool done;
};

static bool submit_until_done(int pub, struct race_state *state)
{
	struct submitter submitter = create_submitter(pub);
	uint64_t seed = 1;

	pin_to_cpu(1);
	for (uint64_t tag = 1; !__atomic_load_n(&state->done, __ATOMIC_RELAXED); tag++) {
		struct topic_result result =
			submit_or_publish(&submitter, tag, tag % 5 ? INLINE_SIZE : MEDIUM_SIZE);

		require(result.sequence == tag - 1);
		state->delivered += result.delivered;
		state->rejected += result.rejected;
		require(wait_until(__atomic_load_n(&state->started, __ATOMIC_RELAXED)));
		if (!get_random_below(&seed, 8))
			get_topic_info(pub);
		spin_for_ns(get_random_below(&seed, 20000));
	}
	return !try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0);
}

TEST_F(race, commits_claims_and_flushes_keep_order_and_counts_exact)
{
	int pub = create_publisher("t", .contract.blocking = 1, .blocking_io = true);
	struct reader reader =
		create_reader(IN_PLACE, "t", .queue = { .policy = variant->policy, .depth = 8 });
	struct race_state *state = alloc_shared_memory(sizeof(*state));
	pid_t child = run_in_child(submit_until_done(pub, state));
	uint64_t seed = 2, received = 0, last_tag = 0,
		 end_ns = get_monotonic_ns() + SCALE_ITERATIONS(500) * MS;
	struct topic_status status;
	struct topic_slot slot;
	long tag;

	pin_to_cpu(0);
	while ((tag = acquire_message(&reader, 0, &slot))) {
		if (received && !get_random_below(&seed, 64))
			get_status(reader.fd);
		if (tag == -EAGAIN)
			continue;
		ASSERT_LT(last_tag, tag);
		ASSERT_EQ(tag - 1, slot.record.sequence);
		ASSERT_EQ(tag - 1, slot.record.ordinal);
		release_ticket(&reader, slot.record.ticket);
		last_tag = tag;
		received++;
		__atomic_store_n(&state->started, true, __ATOMIC_RELAXED);
		/* On a loaded host the two processes seldom run at the same time. */
		if (reader.in_place_count >= SCALE_ITERATIONS(1000) || get_monotonic_ns() > end_ns)
			__atomic_store_n(&state->done, true, __ATOMIC_RELAXED);
	}
	ASSERT_TRUE(wait_for_success(child));
	status = get_status(reader.fd);
	EXPECT_LT(0, reader.in_place_count);
	EXPECT_EQ(received, status.received);
	EXPECT_EQ(state->delivered, received + status.dropped + status.overwritten);
	EXPECT_EQ(state->rejected, status.rejected);
	EXPECT_EQ(0, status.held);
}

static __attribute__((noreturn)) void corrupt_ring_forever(int pub)
{
	struct submitter submitter = create_submitter(pub);
	uint64_t seed = 1;

	pin_to_cpu(1);
	for (;;)
		corrupt_submission(submitter.ring, &seed);
}

TEST_F(race, concurrent_corruption_of_the_ring_breaks_no_count_and_leaks_no_buffer)
{
	int pub = create_publisher("t",
				   .contract = { .max_size = PAGE, .blocking = 1, .history = 2 });
	struct reader reader =
		create_reader(IN_PLACE, "t", .queue = { .policy = variant->policy, .depth = 8 });
	int sub = create_subscriber("t", .queue = { .policy = variant->policy, .depth = 8 });
	static char records[16 * (PAGE + sizeof(struct topic_record))];
	struct submitter submitter = create_submitter(pub);
	pid_t child = run_in_child((corrupt_ring_forever(pub), false));
	uint64_t seed = 2, message_count;

	pin_to_cpu(0);
	reader.skips_payload_check = true;
	for (int round = 0; round < SCALE_ITERATIONS(400); round++) {
		uint32_t size = get_random_below(&seed, 2) ? INLINE_SIZE : MEDIUM_SIZE;

		request_credit(&submitter, size);
		for (int i = 0; i < 4; i++)
			submit_entry(&submitter, 1, size);
		corrupt_submission(submitter.ring, &seed);
		for (int i = get_random_below(&seed, 8); i; i--)
			consume_message(&reader, 0);
		ASSERT_TRUE(read(sub, records, sizeof(records)) > 0 || errno == EAGAIN);
		ASSERT_GE(8, get_status(reader.fd).queued);
	}
	kill_and_reap(child);

	message_count = get_topic_info(pub).messages;
	EXPECT_LT(0, message_count);
	EXPECT_EQ(message_count, get_status(sub).offered);
	EXPECT_EQ(message_count, get_status(reader.fd).offered);
	while (consume_message(&reader, 0) != -EAGAIN)
		;
	EXPECT_EQ(0, get_status(reader.fd).pinned_bytes);
	reader.skips_payload_check = false;
	/* The corruption may have made the revoked credit look open. */
	ASSERT_LT(0, request_credit(&submitter, MEDIUM_SIZE));
	ASSERT_RESULT(submit_message(&submitter, 2, MEDIUM_SIZE), 2, 0);
	EXPECT_EQ(2, consume_message(&reader, 0));
	EXPECT_EQ(2, receive_message(sub, MEDIUM_SIZE));
}

TEST_HARNESS_MAIN
