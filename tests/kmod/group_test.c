// SPDX-License-Identifier: MIT
/* Each message of a queue group goes to exactly one member. */
#include <sys/epoll.h>

#include "test.h"

#define create_member(...) create_subscriber(__VA_ARGS__, .group = "workers")
#define try_create_member(...) try_create_subscriber(__VA_ARGS__, .group = "workers")

static struct topic_status get_group_status(int member)
{
	struct topic_status status;

	check_result(try_ioctl(member, TOPIC_IOC_GROUP_STATUS, &status));
	require(are_counts_consistent(&status));
	return status;
}

TEST(members_share_the_messages_and_other_subscribers_get_all)
{
	int first = create_member("t"), pub = create_publisher("t"), second = create_member("t");
	int sub = create_subscriber("t"), other = create_subscriber("t", .group = "other");

	ASSERT_RESULT(publish_message(pub, 1, POOLED_SIZE), 3, 0);
	publish_range(pub, 2, 4, POOLED_SIZE);
	EXPECT_EQ(4, get_peers(pub).joined);
	EXPECT_EQ(POLLIN, get_pending_events(first, POLLIN));
	EXPECT_EQ(1, receive_message(second, POOLED_SIZE));
	EXPECT_EQ(2, receive_message(first, POOLED_SIZE));
	EXPECT_EQ(get_group_status(first).id, get_status(second).group_id);

	close(first);
	EXPECT_TRUE(receive_range(second, 3, 4, POOLED_SIZE));
	EXPECT_EQ(0, get_pending_events(second, POLLIN));
	EXPECT_EQ(4, get_group_status(second).received);
	EXPECT_TRUE(receive_range(sub, 1, 4, POOLED_SIZE));
	EXPECT_TRUE(receive_range(other, 1, 4, POOLED_SIZE));
	close(second);
	ASSERT_RESULT(publish_message(pub, 5, INLINE_SIZE), 2, 0);
}

TEST(each_loss_of_the_group_is_counted_by_one_member)
{
	int pub = create_publisher("t"), first = create_member("t", .queue.depth = 2);
	int second = create_member("t", .queue.depth = 2);
	struct topic_record record;

	publish_range(pub, 1, 5, INLINE_SIZE);
	EXPECT_TRUE(receive_range(first, 1, 2, INLINE_SIZE));
	publish_range(pub, 6, 8, INLINE_SIZE);
	EXPECT_EQ(6, receive_record(second, INLINE_SIZE, &record));
	EXPECT_EQ(3, record.ordinal);

	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	EXPECT_EQ(-EBUSY, try_ioctl(first, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(7, receive_message(first, INLINE_SIZE));
	EXPECT_EQ(0, receive_message(first, INLINE_SIZE));
	EXPECT_EQ(0, receive_message(second, INLINE_SIZE));
	ASSERT_COUNTS(first, .received = 3, .rejected = 1);
	ASSERT_COUNTS(second, .received = 1, .rejected = 3);
	EXPECT_EQ(4, get_group_status(first).rejected);

	check_result(try_ioctl(first, TOPIC_IOC_REATTACH, 0));
	check_result(try_ioctl(second, TOPIC_IOC_REATTACH, 0));
	ASSERT_RESULT(publish_message(create_publisher("t"), 9, POOLED_SIZE), 1, 0);
	EXPECT_EQ(9, receive_message(second, POOLED_SIZE));
}

TEST(a_group_refuses_other_settings_and_users_who_may_only_read)
{
	create_publisher("t");
	create_member("t", .queue.depth = 4);
	EXPECT_EQ(-EEXIST, try_create_member("t"));
	EXPECT_EQ(-EEXIST, try_create_member("t", .queue.depth = 4,
					     .queue.policy = TOPIC_POLICY_DROP_OLDEST));
	EXPECT_EQ(-EINVAL, try_create_member("t", .queue.flags = TOPIC_SUB_PASSIVE));
	set_fs_credentials(ALICE, ALICE);
	EXPECT_EQ(-EACCES, try_create_member("t", .queue.depth = 4));
}

TEST(a_reader_cannot_take_the_messages_of_the_owners_group)
{
	int pub = create_publisher("t"), owner;

	set_fs_credentials(ALICE, ALICE);
	create_member("t", .queue.depth = 4);
	set_fs_credentials(0, 0);
	owner = create_member("t");
	ASSERT_RESULT(publish_message(pub, 1, INLINE_SIZE), 2, 0);
	EXPECT_EQ(1, receive_message(owner, INLINE_SIZE));
}

TEST(an_edge_triggered_member_is_woken_after_it_has_taken_a_message_early)
{
	struct reader reader = create_reader(BY_RING, "t", .group = "workers");
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int pub = create_publisher("t"), epoll = check_result(epoll_create1(0));

	check_result(epoll_ctl(epoll, EPOLL_CTL_ADD, reader.fd, &event));
	for (int tag = 1; tag <= 3; tag++) {
		publish_message(pub, tag, INLINE_SIZE);
		ASSERT_EQ(1, try_ioctl(reader.fd, TOPIC_IOC_TAKE, NULL));
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, 0));
		ASSERT_EQ(tag, consume_message(&reader, INLINE_SIZE));
	}
}

TEST(a_stopped_member_drains_the_group_only_if_it_is_the_last)
{
	int pub = create_publisher("t"), first = create_member("t"), second = create_member("t");

	publish_range(pub, 1, 2, INLINE_SIZE);
	check_result(try_ioctl(first, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(0, receive_message(first, INLINE_SIZE));
	check_result(try_ioctl(second, TOPIC_IOC_SHUTDOWN, 0));
	ASSERT_RESULT(publish_message(pub, 3, INLINE_SIZE), 0, 0);
	EXPECT_TRUE(receive_range(second, 1, 2, INLINE_SIZE));
	EXPECT_EQ(0, receive_message(second, INLINE_SIZE));
}

static bool count_messages(uint8_t *counts)
{
	struct reader reader = create_reader(BY_RING, "t", .group = "workers", .queue.depth = 2,
					     .queue.policy = TOPIC_POLICY_BLOCK);
	uint64_t no_deadline = 0;

	while (check_result(try_ioctl(reader.fd, TOPIC_IOC_TAKE, &no_deadline)))
		counts[check_result(consume_message(&reader, POOLED_SIZE))]++;
	return true;
}

TEST(sleeping_members_of_a_blocking_group_receive_each_message_once)
{
	const int count = SCALE_ITERATIONS(1000);
	int pub = create_publisher("t", .contract.blocking = 1, .blocking_io = true);
	uint8_t *counts = alloc_shared_memory(count + 1);
	pid_t members[3];

	for (int i = 0; i < 3; i++)
		members[i] = run_in_child(count_messages(counts));
	ASSERT_TRUE(wait_until(get_peers(pub).joined == 3));
	for (int tag = 1; tag <= count; tag++)
		publish_message(pub, tag, POOLED_SIZE);
	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	for (int i = 0; i < 3; i++)
		ASSERT_TRUE(wait_for_success(members[i]));
	for (int tag = 1; tag <= count; tag++)
		ASSERT_EQ(1, counts[tag]);
}

TEST_HARNESS_MAIN
