// SPDX-License-Identifier: MIT
/* Queues, policies, results and read(). Also built as a 32-bit program. */
#include <sys/uio.h>

#include "test.h"

/* The variants cover the read modes, with inline and pooled payloads. */
FIXTURE(delivery)
{
	int pub;
};

FIXTURE_VARIANT(delivery)
{
	enum read_mode read_mode;
	uint32_t size;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(delivery, read_small) { BY_COPY, INLINE_SIZE };
FIXTURE_VARIANT_ADD(delivery, read_large) { BY_COPY, POOLED_SIZE };
FIXTURE_VARIANT_ADD(delivery, reference) { BY_REFERENCE, POOLED_SIZE };
FIXTURE_VARIANT_ADD(delivery, ring_small) { BY_RING, INLINE_SIZE };
FIXTURE_VARIANT_ADD(delivery, ring_large) { BY_RING, POOLED_SIZE };
/* clang-format on */

FIXTURE_SETUP(delivery)
{
	self->pub = create_publisher("t");
}

FIXTURE_TEARDOWN(delivery)
{
}

#define CREATE_READER(...) create_reader(variant->read_mode, "t", __VA_ARGS__)
#define PUBLISH(tag) publish_message(self->pub, tag, variant->size)
#define CONSUME(reader) consume_message(&(reader), variant->size)

TEST_F(delivery, subscribers_receive_later_messages_in_order)
{
	struct reader first, second;

	ASSERT_RESULT(PUBLISH(99), 0, 0);
	first = CREATE_READER();
	second = CREATE_READER();
	for (int tag = 1; tag <= 4; tag++)
		ASSERT_RESULT(PUBLISH(tag), 2, 0);
	for (int tag = 1; tag <= 4; tag++) {
		ASSERT_EQ(tag, CONSUME(first));
		ASSERT_EQ(tag, CONSUME(second));
	}
	ASSERT_EQ(-EAGAIN, CONSUME(first));
}

TEST_F(delivery, slow_subscriber_does_not_affect_a_fast_one)
{
	struct reader fast = CREATE_READER(.queue.depth = 16),
		      slow = CREATE_READER(.queue.depth = 1);

	ASSERT_RESULT(PUBLISH(1), 2, 0);
	for (int tag = 2; tag <= 8; tag++)
		ASSERT_RESULT(PUBLISH(tag), 1, 1);
	for (int tag = 1; tag <= 8; tag++)
		ASSERT_EQ(tag, CONSUME(fast));
	ASSERT_EQ(1, CONSUME(slow));
	ASSERT_COUNTS(fast.fd, .received = 8);
	ASSERT_COUNTS(slow.fd, .received = 1, .rejected = 7);
}

TEST_F(delivery, policies_at_depth_one)
{
	struct reader reject = CREATE_READER(.queue.depth = 1);
	struct reader drop =
		CREATE_READER(.queue = { .depth = 1, .policy = TOPIC_POLICY_DROP_OLDEST });
	struct reader keep =
		CREATE_READER(.queue = { .depth = 1, .policy = TOPIC_POLICY_KEEP_LATEST });

	ASSERT_RESULT(PUBLISH(1), 3, 0);
	ASSERT_RESULT(PUBLISH(2), 2, 1);
	ASSERT_EQ(1, CONSUME(reject));
	ASSERT_EQ(2, CONSUME(drop));
	ASSERT_EQ(2, CONSUME(keep));
	ASSERT_COUNTS(reject.fd, .received = 1, .rejected = 1);
	ASSERT_COUNTS(drop.fd, .received = 1, .dropped = 1);
	ASSERT_COUNTS(keep.fd, .received = 1, .overwritten = 1);
}

/* The depth is not rounded to a power of two, and gaps in the ordinals show each loss. */
TEST_F(delivery, policies_at_depth_five)
{
	struct reader reject = CREATE_READER(.queue.depth = 5);
	struct reader drop =
		CREATE_READER(.queue = { .depth = 5, .policy = TOPIC_POLICY_DROP_OLDEST });
	struct reader keep =
		CREATE_READER(.queue = { .depth = 5, .policy = TOPIC_POLICY_KEEP_LATEST });
	struct topic_slot slot;

	publish_range(self->pub, 1, 7, variant->size);
	ASSERT_COUNTS(reject.fd, .queued = 5, .rejected = 2);
	ASSERT_COUNTS(drop.fd, .queued = 5, .dropped = 2);
	ASSERT_COUNTS(keep.fd, .queued = 2, .overwritten = 5);
	ASSERT_EQ(5, get_status(keep.fd).peak);

	ASSERT_EQ(3, acquire_message(&drop, variant->size, &slot));
	ASSERT_EQ(2, slot.record.ordinal);
	ASSERT_EQ(6, acquire_message(&keep, variant->size, &slot));
	ASSERT_EQ(5, slot.record.ordinal);
	for (int tag = 1; tag <= 5; tag++)
		ASSERT_EQ(tag, CONSUME(reject));
	PUBLISH(8);
	ASSERT_EQ(8, acquire_message(&reject, variant->size, &slot));
	ASSERT_EQ(7, slot.record.ordinal);
}

TEST_F(delivery, record_has_sequence_publisher_and_times)
{
	struct topic_slot slot;
	struct reader reader;
	uint64_t before_ns;

	PUBLISH(1);
	reader = CREATE_READER();
	before_ns = get_monotonic_ns();
	ASSERT_EQ(1, PUBLISH(77).sequence);
	ASSERT_EQ(77, acquire_message(&reader, variant->size, &slot));
	EXPECT_EQ(1, slot.record.sequence);
	EXPECT_EQ(0, slot.record.ordinal);
	EXPECT_EQ(variant->size, slot.record.size);
	EXPECT_EQ(get_status(self->pub).id, slot.record.publisher);
	EXPECT_LE(before_ns, slot.record.publish_time_ns);
	EXPECT_GE(get_monotonic_ns(), slot.record.publish_time_ns);
	EXPECT_EQ(slot.record.publish_time_ns, get_status(reader.fd).last_activity_ns);
	EXPECT_EQ(slot.record.publish_time_ns, get_status(self->pub).last_activity_ns);
}

TEST_F(delivery, batch_result_is_the_sum_over_its_messages)
{
	struct reader deep = CREATE_READER(), shallow = CREATE_READER(.queue.depth = 7);
	struct topic_publish args = {};

	ASSERT_EQ(100, try_publish_batch(self->pub, 1, 100, variant->size, &args));
	ASSERT_RESULT(args.result, 107, 93);
	ASSERT_EQ(99, args.result.sequence);
	for (int tag = 1; tag <= 100; tag++)
		ASSERT_EQ(tag, CONSUME(deep));
	ASSERT_COUNTS(shallow.fd, .queued = 7, .rejected = 93);
}

TEST(the_default_queue_rejects_after_256)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");

	publish_range(pub, 1, 257, INLINE_SIZE);
	ASSERT_COUNTS(sub, .queued = 256, .rejected = 1);
}

TEST(queues_are_bounded_in_bytes)
{
	int pub = create_publisher("t");
	int reject = create_subscriber("t", .queue.max_bytes = 4 * PAGE);
	int drop = create_subscriber("t", .queue.max_bytes = 4 * PAGE,
				     .queue.policy = TOPIC_POLICY_DROP_OLDEST);

	publish_range(pub, 1, 4, PAGE);
	ASSERT_EQ(4 * PAGE, get_status(reject).pinned_bytes);
	ASSERT_RESULT(publish_message(pub, 5, 2 * PAGE), 1, 1);
	ASSERT_RESULT(publish_message(pub, 6, INLINE_SIZE), 2, 0);
	ASSERT_COUNTS(reject, .queued = 5, .rejected = 1);
	ASSERT_COUNTS(drop, .queued = 4, .dropped = 2);
	ASSERT_EQ(3, receive_message(drop, PAGE));
}

/* Includes size 0. receive_message() checks that the padding is zero. */
TEST(payloads_of_every_size_are_intact)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");

	for (int size = 130; size >= 0; size--) {
		publish_message(pub, size + 1, size);
		ASSERT_EQ(size + 1, receive_message(sub, size));
	}
	for (int size = PAGE - 1; size < MIB; size = size * 2 + 3) {
		publish_message(pub, size, size);
		ASSERT_EQ(size, receive_message(sub, size));
	}
}

TEST(a_fixed_size_is_enforced)
{
	int pub = create_publisher("t", .contract.fixed_size = INLINE_SIZE);

	EXPECT_EQ(-EMSGSIZE, try_publish(pub, 1, INLINE_SIZE - 1));
	EXPECT_EQ(-EMSGSIZE, try_publish(pub, 1, INLINE_SIZE + 1));
	EXPECT_EQ(0, publish_message(pub, 1, INLINE_SIZE).sequence);
}

TEST(write_and_writev_publish_one_message_each)
{
	struct iovec parts[] = { { "he", 2 }, { "", 0 }, { "llo", 3 } };
	int pub = create_publisher("t"), sub = create_subscriber("t");
	struct topic_slot slot;

	ASSERT_EQ(5, write(pub, "hello", 5));
	ASSERT_EQ(5, writev(pub, parts, ARRAY_SIZE(parts)));
	ASSERT_EQ(0, write(pub, "", 0));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(get_record_size(5), read(sub, &slot, get_record_size(5)));
		EXPECT_STREQ("hello", (char *)slot.payload);
		EXPECT_EQ(0, slot.record.source_time_ns);
	}
	ASSERT_EQ(get_record_size(0), read(sub, &slot, sizeof(slot)));
	EXPECT_EQ(2, slot.record.sequence);
}

TEST(read_returns_as_many_complete_records_as_fit)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	size_t size = get_record_size(INLINE_SIZE);
	char *buffer = alloc_shared_memory(4 * PAGE);
	struct iovec parts[] = { { buffer, 7 }, { buffer + 7, 4 * PAGE - 7 } };

	publish_range(pub, 1, 50, INLINE_SIZE);
	publish_message(pub, 51, POOLED_SIZE);
	publish_message(pub, 52, INLINE_SIZE);
	ASSERT_EQ(40 * size, read(sub, buffer, 41 * size - 1));
	for (int i = 0; i < 40; i++)
		ASSERT_EQ(i, ((struct topic_record *)(buffer + i * size))->sequence);
	ASSERT_COUNTS(sub, .received = 40, .queued = 12);
	ASSERT_EQ(11 * size + get_record_size(POOLED_SIZE), readv(sub, parts, ARRAY_SIZE(parts)));
	ASSERT_TRUE(is_payload_valid(buffer + 10 * size + get_record_size(0), POOLED_SIZE, 51));
	ASSERT_COUNTS(sub, .received = 52);
}

TEST(a_failed_read_keeps_the_message)
{
	const uint32_t sizes[] = { INLINE_SIZE, POOLED_SIZE };
	int pub = create_publisher("t"), sub = create_subscriber("t");

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = get_record_size(sizes[i]);
		char *truncated = make_guarded_copy(NULL, size - 1, PROT_READ | PROT_WRITE);

		publish_range(pub, 1, 2, sizes[i]);
		ASSERT_EQ(-EMSGSIZE, to_negative_errno(read(sub, truncated, size - 1)));
		ASSERT_EQ(-EFAULT, to_negative_errno(read(sub, truncated, size)));
		ASSERT_EQ(-EMSGSIZE, to_negative_errno(read(sub, truncated, size - 1)));
		ASSERT_EQ(POLLIN, get_pending_events(sub, POLLIN));
		ASSERT_EQ(2, get_status(sub).queued);
		ASSERT_TRUE(receive_range(sub, 1, 2, sizes[i]));
	}
}

TEST(a_read_that_faults_midway_returns_the_whole_records)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	size_t size = get_record_size(INLINE_SIZE);

	publish_range(pub, 1, 5, INLINE_SIZE);
	ASSERT_EQ(2 * size, read(sub, make_guarded_copy(NULL, 2 * size + 8, PROT_READ | PROT_WRITE),
				 5 * size));
	ASSERT_COUNTS(sub, .received = 2, .queued = 3);
	ASSERT_TRUE(receive_range(sub, 3, 5, INLINE_SIZE));
}

TEST(a_batch_stops_at_a_bad_message)
{
	int pub = create_publisher("t"), sub = create_subscriber("t");
	struct topic_message messages[20] = {};
	struct topic_publish args = { .messages = (uintptr_t)messages, .count = 20 };

	messages[13].size = INLINE_SIZE;
	ASSERT_EQ(13, try_ioctl(pub, TOPIC_IOC_PUBLISH, &args));
	ASSERT_RESULT(args.result, 13, 0);
	ASSERT_COUNTS(sub, .queued = 13);
}

TEST(passive_subscriber_affects_no_result_event_or_lifetime)
{
	int pub = create_publisher("t", .contract.blocking = 1);
	int sub = create_subscriber("t", .queue = { .flags = TOPIC_SUB_PASSIVE, .depth = 1 });

	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 0, 0);
	ASSERT_RESULT(publish_message(pub, 2, INLINE_SIZE), 0, 0);
	EXPECT_EQ(0, get_pending_events(pub, POLLPRI));
	EXPECT_EQ(0, get_topic_info(pub).subscribers);
	EXPECT_EQ(1, get_topic_info(pub).passive);
	EXPECT_EQ(-EINVAL, try_create_subscriber("t", .queue = { .flags = TOPIC_SUB_PASSIVE,
								 .policy = TOPIC_POLICY_BLOCK }));
	close(pub);
	EXPECT_EQ(-ENOENT, try_describe_topic("t", NULL));
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(-ESTALE, receive_message(sub, INLINE_SIZE));
}

TEST(a_one_shot_subscriber_gets_one_message_for_each_arming)
{
	int pub = create_publisher("t"),
	    sub = create_subscriber("t", .queue.flags = TOPIC_SUB_ONE_SHOT);

	for (int tag = 10; tag <= 30; tag += 10) {
		ASSERT_RESULT(publish_message(pub, tag - 1, INLINE_SIZE), 0, 0);
		ASSERT_EQ(0, try_ioctl(sub, TOPIC_IOC_ARM, 1));
		publish_range(pub, tag, tag + 1, INLINE_SIZE);
		ASSERT_EQ(tag, receive_message(sub, INLINE_SIZE));
	}
	ASSERT_EQ(0, try_ioctl(sub, TOPIC_IOC_ARM, 1));
	ASSERT_EQ(0, try_ioctl(sub, TOPIC_IOC_ARM, 0));
	publish_message(pub, 40, INLINE_SIZE);
	ASSERT_COUNTS(sub, .received = 3);
}

static bool publish_thousand_messages(long first_tag)
{
	publish_range(create_publisher("t"), first_tag, first_tag + 999, INLINE_SIZE);
	return true;
}

TEST(multiple_publishers_produce_one_order_under_subscriber_churn)
{
	int pub = create_publisher("t", .contract.multi_publisher = 1);
	int first = create_subscriber("t", .queue.depth = 8192);
	int second = create_subscriber("t", .queue.depth = 8192);
	struct topic_record record, last = {};
	long expected[3];
	pid_t children[3];

	for (int i = 0; i < 3; i++) {
		expected[i] = 1000 * (i + 1);
		children[i] = run_in_child(publish_thousand_messages(expected[i]));
	}
	for (int i = 0; i < 500; i++)
		close(create_subscriber(
			"t", .queue = { .depth = 1, .policy = TOPIC_POLICY_KEEP_LATEST }));
	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(wait_for_success(children[i]));

	for (int i = 0; i < 3000; i++, last = record) {
		long tag = receive_record(first, INLINE_SIZE, &record);

		ASSERT_LE(1000, tag);
		ASSERT_EQ(expected[tag / 1000 - 1], tag);
		expected[tag / 1000 - 1]++;
		ASSERT_EQ(i, record.sequence);
		ASSERT_LE(last.publish_time_ns, record.publish_time_ns);
		ASSERT_EQ(tag, receive_message(second, INLINE_SIZE));
	}
	ASSERT_COUNTS(first, .received = 3000);
	ASSERT_EQ(2, get_topic_info(pub).subscribers);
}

TEST_HARNESS_MAIN
