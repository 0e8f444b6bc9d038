// SPDX-License-Identifier: MIT
/* History: the messages that a topic retains for late subscribers. */
#include "test.h"

static bool receive_exactly(int sub, long first_tag, long last_tag, uint32_t size)
{
	return receive_range(sub, first_tag, last_tag, size) &&
	       receive_message(sub, size) == -EAGAIN;
}

TEST(replay_requires_history_on_both_topic_and_subscriber)
{
	publish_message(create_publisher("plain"), 1, INLINE_SIZE);
	publish_message(create_publisher("kept", .contract.history = 4), 1, INLINE_SIZE);
	ASSERT_COUNTS(create_subscriber("plain", .queue.history = 4), .queued = 0);
	ASSERT_COUNTS(create_subscriber("kept"), .queued = 0);
	ASSERT_COUNTS(create_subscriber("kept", .queue.history = 4), .queued = 1);
}

TEST(late_subscriber_receives_the_newest_messages_that_fit)
{
	const uint32_t size = 2 * PAGE;
	int pub = create_publisher("t", .contract.history = 5);

	publish_range(pub, 1, 12, size);
	EXPECT_TRUE(receive_exactly(create_subscriber("t", .queue.history = 100), 8, 12, size));
	EXPECT_TRUE(receive_exactly(create_subscriber("t", .queue.history = 2), 11, 12, size));
	EXPECT_TRUE(receive_exactly(create_subscriber("t", .queue = { .history = 5, .depth = 3 }),
				    10, 12, size));
	EXPECT_TRUE(receive_exactly(
		create_subscriber("t", .queue = { .history = 5, .max_bytes = 4 * size }), 9, 12,
		size));
}

TEST(replay_limited_by_max_bytes_has_no_gap)
{
	int pub = create_publisher("t", .contract.history = 3), sub;

	publish_message(pub, 1, INLINE_SIZE);
	publish_message(pub, 2, 8 * PAGE);
	publish_message(pub, 3, PAGE);
	sub = create_subscriber("t", .queue = { .history = 3, .max_bytes = 4 * PAGE });
	EXPECT_TRUE(receive_exactly(sub, 3, 3, PAGE));
}

TEST(a_replayed_message_is_the_original_and_is_readable_at_once)
{
	int pub = create_publisher("t", .contract.history = 1), live = create_subscriber("t"), late;
	struct topic_record original, replayed;

	publish_range(pub, 1, 2, POOLED_SIZE);
	ASSERT_EQ(1, receive_message(live, POOLED_SIZE));
	ASSERT_EQ(2, receive_record(live, POOLED_SIZE, &original));
	late = create_subscriber("t", .queue.history = 1);
	EXPECT_EQ(POLLIN, get_pending_events(late, POLLIN));
	ASSERT_EQ(2, receive_record(late, POOLED_SIZE, &replayed));
	original.ordinal = 0;
	EXPECT_EQ(0, memcmp(&original, &replayed, sizeof(original)));
	ASSERT_COUNTS(late, .received = 1);
}

TEST(history_retains_loans_without_copying_or_reusing_them)
{
	int pub = create_publisher("t", .contract.history = 3);
	char *pool = map_pool_writable(pub);
	struct loan loans[11];
	struct topic_slot slot;
	struct reader reader;

	for (int tag = 1; tag <= 10; tag++) {
		loans[tag] = acquire_loan(pub, POOLED_SIZE);
		fill_payload(pool + loans[tag].offset, POOLED_SIZE, tag);
		ASSERT_EQ(1, try_commit_loan(pub, loans[tag].id, tag, POOLED_SIZE));
	}
	fill_payload(pool + acquire_loan(pub, POOLED_SIZE).offset, POOLED_SIZE, 99);
	reader = create_reader(BY_RING, "t", .queue.history = 3);
	for (int tag = 8; tag <= 10; tag++) {
		ASSERT_EQ(tag, acquire_message(&reader, 0, &slot));
		EXPECT_EQ(loans[tag].offset, slot.reference.offset);
	}
}

TEST(history_needs_no_publisher_and_ends_with_the_topic)
{
	int pub = create_publisher("t", .contract.history = 2),
	    keepalive_sub = create_subscriber("t"), late;

	publish_range(pub, 1, 3, POOLED_SIZE);
	close(pub);
	late = create_subscriber("t", .queue.history = 2);
	EXPECT_TRUE(receive_exactly(late, 2, 3, POOLED_SIZE));
	close(late);
	close(keepalive_sub);
	create_publisher("t", .contract.history = 2);
	ASSERT_COUNTS(create_subscriber("t", .queue.history = 2), .queued = 0);
}

TEST(resubscribing_replays_nothing_twice)
{
	int pub = create_publisher("t", .contract.history = 4),
	    sub = create_subscriber("t", .queue.history = 4);

	publish_range(pub, 1, 2, INLINE_SIZE);
	check_result(try_ioctl(sub, TOPIC_IOC_ENABLE, 0));
	check_result(try_ioctl(sub, TOPIC_IOC_ENABLE, 1));
	EXPECT_TRUE(receive_exactly(sub, 1, 2, INLINE_SIZE));
}

TEST(reattaching_replays_history_and_counts_older_messages_as_lost)
{
	int pub = create_publisher("t"), sub = create_subscriber("t", .queue.history = 2);

	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	publish_range(create_publisher("t", .contract.history = 2), 1, 5, POOLED_SIZE);
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	EXPECT_TRUE(receive_exactly(sub, 4, 5, POOLED_SIZE));
	ASSERT_COUNTS(sub, .received = 2, .rejected = 3);
}

static bool publish_forever(int pub)
{
	uint64_t tag = 5;

	while (try_publish(pub, tag, tag % 2 ? INLINE_SIZE : 200) == 1)
		tag++;
	return false;
}

TEST(history_joins_the_live_stream_with_no_gap_or_duplicate)
{
	int pub = create_publisher("t", .contract = { .history = 4, .blocking = 1 },
				   .blocking_io = true);
	struct topic_slot slot;
	pid_t child;

	publish_range(pub, 1, 4, INLINE_SIZE);
	child = run_in_child(publish_forever(pub));
	for (int round = 0; round < SCALE_ITERATIONS(60); round++) {
		struct reader reader = create_reader(
			BY_RING, "t",
			.queue = { .history = 4, .depth = 8, .policy = TOPIC_POLICY_BLOCK });
		long first;

		ASSERT_LE(4, get_status(reader.fd).queued);
		first = consume_message(&reader, 0);
		for (int i = 1; i < 8; i++)
			ASSERT_EQ(first + i, wait_and_consume(&reader, 0, &slot));
		close_reader(&reader);
	}
	kill_and_reap(child);
}

#define LATCHED .contract = { .history = 1, .multi_publisher = 1 }

TEST(each_publisher_has_its_own_history_and_the_replay_is_in_publication_order)
{
	int quiet = create_publisher("t", .contract = { .history = 2, .multi_publisher = 1 });
	int busy = create_publisher("t"), sub;

	publish_message(quiet, 1, POOLED_SIZE);
	publish_range(busy, 100, 200, POOLED_SIZE);
	publish_message(busy, 2, POOLED_SIZE);
	publish_message(quiet, 3, POOLED_SIZE);
	publish_message(busy, 4, POOLED_SIZE);
	sub = create_subscriber("t", .queue.history = 2);
	ASSERT_COUNTS(sub, .queued = 4);
	EXPECT_TRUE(receive_range(sub, 1, 4, POOLED_SIZE));
	sub = create_subscriber("t", .queue.history = 1);
	ASSERT_COUNTS(sub, .queued = 2);
	EXPECT_TRUE(receive_range(sub, 3, 4, POOLED_SIZE));
}

TEST(a_short_queue_gets_each_publishers_newest_message_or_counts_it_as_lost)
{
	int quiet = create_publisher("t", .contract = { .history = 8, .multi_publisher = 1 }), sub;

	publish_message(quiet, 1, INLINE_SIZE);
	publish_range(create_publisher("t"), 2, 9, INLINE_SIZE);
	sub = create_subscriber("t", .queue = { .history = 8, .depth = 3 });
	ASSERT_COUNTS(sub, .queued = 3);
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));
	EXPECT_TRUE(receive_range(sub, 8, 9, INLINE_SIZE));
	sub = create_subscriber("t", .queue = { .history = 8, .depth = 1 });
	ASSERT_COUNTS(sub, .queued = 1, .rejected = 1);
	EXPECT_EQ(9, receive_message(sub, INLINE_SIZE));
}

static void publish_and_leave(uint64_t first_tag, uint64_t last_tag, uint32_t size)
{
	for (uint64_t tag = first_tag; tag <= last_tag; tag++) {
		int pub = create_publisher("t");

		publish_message(pub, tag, size);
		close(pub);
	}
}

TEST(departed_publishers_are_bounded_and_never_displace_a_running_one)
{
	int sub;

	publish_message(create_publisher("t", LATCHED), 1, POOLED_SIZE);
	publish_and_leave(2, 100, POOLED_SIZE);
	for (int i = 0; i < 2 * TOPIC_MAX_DEPARTED_HISTORIES; i++)
		close(create_publisher("t"));
	sub = create_subscriber("t", .queue.history = 1);
	ASSERT_COUNTS(sub, .queued = 1 + TOPIC_MAX_DEPARTED_HISTORIES);
	EXPECT_EQ(1, receive_message(sub, POOLED_SIZE));
	EXPECT_TRUE(receive_range(sub, 101 - TOPIC_MAX_DEPARTED_HISTORIES, 100, POOLED_SIZE));

	sub = create_subscriber("t", .queue = { .history = 1, .depth = 2 });
	EXPECT_EQ(1, receive_message(sub, POOLED_SIZE));
	EXPECT_EQ(100, receive_message(sub, POOLED_SIZE));
}

TEST(departed_publishers_take_at_most_a_sixteenth_of_the_ceiling)
{
	create_publisher("t", .contract = { .history = 1,
					    .multi_publisher = 1,
					    .max_size = 2 * PAGE,
					    .ceiling = 16 * 3 * 2 * PAGE });
	publish_and_leave(1, 10, 2 * PAGE);
	ASSERT_COUNTS(create_subscriber("t", .queue.history = 1), .queued = 3);
}

TEST(a_ceiling_refuses_a_history_that_does_not_fit_once_the_departed_ones_are_gone)
{
	int second;

	create_publisher("t", .contract = { .history = 4,
					    .multi_publisher = 1,
					    .max_size = PAGE,
					    .loans = 1,
					    .ceiling = 9 * PAGE });
	second = create_publisher("t");
	publish_range(second, 1, 4, PAGE);
	EXPECT_EQ(-ENOSPC, try_create_publisher("t"));
	close(second);
	publish_range(create_publisher("t"), 1, 8, PAGE);
}

TEST(a_single_publisher_topic_keeps_one_history_across_restarts)
{
	int pub = create_publisher("t", .contract.history = 2), sub;

	create_subscriber("t");
	close(pub);
	publish_and_leave(1, 5, INLINE_SIZE);
	sub = create_subscriber("t", .queue.history = 2);
	ASSERT_COUNTS(sub, .queued = 2);
	EXPECT_TRUE(receive_range(sub, 4, 5, INLINE_SIZE));
}

TEST_HARNESS_MAIN
