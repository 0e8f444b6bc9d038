// SPDX-License-Identifier: MIT
/* Publishers that choose to wait for room in queues that do not have the block policy. */
#include "test.h"

#define WAIT_REJECTING .flags = TOPIC_CREATE_WAIT_REJECTING
#define WAIT_ACTIVE .flags = TOPIC_CREATE_WAIT_ACTIVE

TEST(each_flag_waits_for_its_kinds_of_queue)
{
	static const struct {
		uint32_t policy, queue_flags;
		int result_wait_rejecting, result_wait_active;
	} cases[] = {
		{ TOPIC_POLICY_REJECT_NEWEST, 0, -EAGAIN, -EAGAIN },
		{ TOPIC_POLICY_REJECT_NEWEST, TOPIC_SUB_PASSIVE, -EAGAIN, 1 },
		{ TOPIC_POLICY_DROP_OLDEST, 0, 1, -EAGAIN },
		{ TOPIC_POLICY_KEEP_LATEST, 0, 1, -EAGAIN },
		{ TOPIC_POLICY_DROP_OLDEST, TOPIC_SUB_PASSIVE, 1, 1 },
	};
	int plain = create_publisher("t", .contract.multi_publisher = 1);
	int rejecting = create_publisher("t", WAIT_REJECTING);
	int active = create_publisher("t", WAIT_ACTIVE);

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		int sub = create_subscriber("t", .queue = { .depth = 1,
							    .policy = cases[i].policy,
							    .flags = cases[i].queue_flags });

		publish_message(plain, 1, INLINE_SIZE);
		EXPECT_EQ(cases[i].result_wait_rejecting, try_publish(rejecting, 2, INLINE_SIZE));
		EXPECT_EQ(cases[i].result_wait_active, try_publish(active, 3, INLINE_SIZE));
		EXPECT_EQ(1, try_publish(plain, 4, INLINE_SIZE));
		close(sub);
	}
}

TEST(a_queue_that_is_full_in_bytes_is_waited_for)
{
	int pub = create_publisher("t", WAIT_ACTIVE);
	int sub = create_subscriber("t", .queue.max_bytes = 4 * PAGE);

	publish_range(pub, 1, 2, 2 * PAGE);
	EXPECT_EQ(0, get_status(sub).full);
	EXPECT_EQ(-EAGAIN, try_publish(pub, 3, 2 * PAGE));
	EXPECT_EQ(0, get_pending_events(pub, POLLOUT));
	EXPECT_EQ(1, get_status(sub).full);

	ASSERT_EQ(1, receive_message(sub, 2 * PAGE));
	EXPECT_EQ(0, get_status(sub).full);
	EXPECT_EQ(1, try_publish(pub, 3, 2 * PAGE));
	ASSERT_COUNTS(sub, .received = 1, .queued = 2);
}

static bool publish_two(int pub)
{
	return try_publish(pub, 1, INLINE_SIZE) == 1 && try_publish(pub, 2, INLINE_SIZE) == 1;
}

TEST(a_waiting_publisher_wakes_when_the_subscriber_reads_or_leaves)
{
	int pub = create_publisher("t", WAIT_ACTIVE, .blocking_io = true);

	for (int leaves = 0; leaves <= 1; leaves++) {
		int sub = create_subscriber(
			"t", .queue = { .depth = 1, .policy = TOPIC_POLICY_DROP_OLDEST });
		pid_t child = run_in_child(publish_two(pub));

		ASSERT_TRUE(wait_until(get_status(sub).full));
		if (leaves)
			check_result(try_ioctl(sub, TOPIC_IOC_SHUTDOWN, 0));
		else
			require(receive_message(sub, INLINE_SIZE) == 1);
		EXPECT_TRUE(wait_for_success(child));
		EXPECT_EQ(0, get_status(sub).dropped);
		close(sub);
	}
}

TEST(a_stalled_queue_is_skipped_until_its_reader_makes_room)
{
	int pub = create_publisher("t", WAIT_REJECTING);
	int stalled = create_subscriber("t", .queue.depth = 1);
	int healthy = create_subscriber("t", .queue.depth = 3);

	publish_message(pub, 1, INLINE_SIZE);
	ASSERT_EQ(-EAGAIN, try_publish(pub, 2, INLINE_SIZE));
	check_result(try_ioctl(pub, TOPIC_IOC_SKIP_STALLED, 0));
	ASSERT_RESULT(publish_message(pub, 2, INLINE_SIZE), 1, 1);
	ASSERT_RESULT(publish_message(pub, 3, INLINE_SIZE), 1, 1);
	ASSERT_EQ(-EAGAIN, try_publish(pub, 4, INLINE_SIZE));
	ASSERT_TRUE(receive_range(healthy, 1, 3, INLINE_SIZE));

	ASSERT_EQ(1, receive_message(stalled, INLINE_SIZE));
	ASSERT_RESULT(publish_message(pub, 4, INLINE_SIZE), 2, 0);
	ASSERT_EQ(-EAGAIN, try_publish(pub, 5, INLINE_SIZE));
}

TEST(a_later_publisher_waits_for_a_skipped_queue_again)
{
	int pub = create_publisher("t", WAIT_REJECTING);

	create_subscriber("t", .queue.depth = 1);
	publish_message(pub, 1, INLINE_SIZE);
	ASSERT_EQ(-EAGAIN, try_publish(pub, 2, INLINE_SIZE));
	check_result(try_ioctl(pub, TOPIC_IOC_SKIP_STALLED, 0));
	close(pub);
	EXPECT_EQ(-EAGAIN, try_publish(create_publisher("t", WAIT_REJECTING), 2, INLINE_SIZE));
}

TEST(a_blocking_queue_is_never_skipped)
{
	int pub = create_publisher("t", WAIT_REJECTING, .contract.blocking = 1);

	create_subscriber("t", .queue = { .depth = 1, .policy = TOPIC_POLICY_BLOCK });
	publish_message(pub, 1, INLINE_SIZE);
	ASSERT_EQ(-EAGAIN, try_publish(pub, 2, INLINE_SIZE));
	check_result(try_ioctl(pub, TOPIC_IOC_SKIP_STALLED, 0));
	EXPECT_EQ(-EAGAIN, try_publish(pub, 2, INLINE_SIZE));
	EXPECT_EQ(-EINVAL, try_ioctl(create_publisher("u"), TOPIC_IOC_SKIP_STALLED, 0));
}

TEST(credit_is_limited_to_the_room_in_an_evicting_queue)
{
	int pub = create_publisher("t", WAIT_ACTIVE);
	struct topic_credit credit = { .size = INLINE_SIZE };

	create_subscriber("t", .queue = { .depth = 3, .policy = TOPIC_POLICY_KEEP_LATEST });
	map_shared(pub, TOPIC_MMAP_SUBMISSION, TOPIC_SUBMISSION_SIZE, PROT_READ | PROT_WRITE);
	publish_message(pub, 1, INLINE_SIZE);
	check_result(try_ioctl(pub, TOPIC_IOC_GET_CREDIT, &credit));
	EXPECT_EQ(2, credit.count);
	publish_range(pub, 2, 3, INLINE_SIZE);
	EXPECT_EQ(-EAGAIN, try_ioctl(pub, TOPIC_IOC_GET_CREDIT, &credit));
}

TEST_HARNESS_MAIN
