// SPDX-License-Identifier: MIT
/* Queue groups: each message goes to one member, and no member takes one in advance. */
#include <liburing.h>

#include "support.h"

#define create_member(...) create_subscriber(.queue_group = "workers", __VA_ARGS__)

static void publish_range(struct topicdev_publisher *pub, uint32_t first, uint32_t end, size_t size)
{
	for (uint32_t number = first; number < end; number++)
		check_result(publish_number(pub, number, size));
}

TEST(each_message_goes_to_one_member_and_to_every_other_subscriber)
{
	struct topicdev_subscriber *members[] = { create_member(), create_member() };
	struct topicdev_subscriber *other = create_subscriber();
	struct topicdev_status status, group;
	struct topicdev_publisher *pub;

	ASSERT_ERROR(ENOTCONN, "no queue", topicdev_queue_group_status(members[0], &group));
	ASSERT_ERROR(EINVAL, "not a member", topicdev_queue_group_status(other, &group));
	pub = create_publisher();
	publish_range(pub, 0, 90, 8);
	publish_range(pub, 90, 100, POOLED_SIZE);
	for (uint32_t number = 0; number < 100; number++) {
		ASSERT_EQ(number,
			  receive_number(members[number % 4 == 0], number % 2 * TIMEOUT_NS));
		ASSERT_EQ(number, receive_number(other, 0));
	}
	EXPECT_EQ(-EAGAIN, receive_number(members[0], 0));
	ASSERT_ERROR(ETIMEDOUT, "'workers'", receive_number(members[0], MS));

	ASSERT_OK(topicdev_subscriber_status(members[1], &status));
	ASSERT_OK(topicdev_queue_group_status(members[1], &group));
	EXPECT_EQ(25, status.received);
	EXPECT_EQ(group.id, status.group_id);
	EXPECT_TRUE(group.group && !status.group);
	EXPECT_STREQ("workers", group.name);
	EXPECT_EQ(100, group.received);
	topicdev_subscriber_close(members[0]);
	topicdev_subscriber_close(members[1]);
	close_endpoints(pub, other);
}

TEST(a_member_takes_no_message_that_it_does_not_return)
{
	struct topicdev_subscriber *busy = create_member(.max_held = 1), *idle = create_member();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *messages[8];

	publish_range(pub, 0, 3, POOLED_SIZE);
	ASSERT_EQ(1, topicdev_receive_batch(busy, messages, ARRAY_SIZE(messages), 0));
	ASSERT_ERROR(ENOBUFS, "max_held", receive_number(busy, TIMEOUT_NS));
	EXPECT_EQ(1, receive_number(idle, 0));
	EXPECT_EQ(POLLIN, get_pending_events(topicdev_subscriber_fd(busy), POLLIN));
	EXPECT_EQ(2, receive_number(idle, 0));
	EXPECT_EQ(-EAGAIN, receive_number(busy, 0));
	publish_range(pub, 3, 4, 8);
	topicdev_subscriber_close(busy);
	EXPECT_EQ(3, receive_number(idle, 0));
	close_endpoints(pub, idle);
}

TEST(an_io_uring_reader_takes_one_message_at_a_time)
{
	struct topicdev_subscriber *busy = create_member(), *idle = create_member();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;
	struct io_uring_cqe *completion;
	struct topicdev_reader *reader;
	struct io_uring ring;
	int ret;

	ASSERT_EQ(0, io_uring_queue_init(4, &ring, 0));
	ASSERT_OK(topicdev_reader_open(&reader, busy, &ring, 1, 0));
	publish_range(pub, 0, 4, 8);
	ASSERT_OK(topicdev_close_topic(pub));
	for (uint32_t number = 0; (ret = topicdev_reader_next(reader, &message));) {
		if (ret == 1) {
			EXPECT_EQ(number++, get_message_number(message));
			EXPECT_EQ(number++, receive_number(idle, 0));
			topicdev_release(message);
			continue;
		}
		ASSERT_EQ(-EAGAIN, ret);
		ASSERT_OK(io_uring_submit(&ring));
		ASSERT_EQ(0, io_uring_wait_cqe(&ring, &completion));
		topicdev_reader_complete(reader, completion);
		io_uring_cqe_seen(&ring, completion);
	}
	EXPECT_EQ(-EPIPE, receive_number(idle, 0));
	ASSERT_OK(topicdev_reader_close(reader));
	io_uring_queue_exit(&ring);
	topicdev_subscriber_close(busy);
	close_endpoints(pub, idle);
}

TEST(one_member_reports_each_loss)
{
	struct topicdev_subscriber *first = create_member(.depth = 2);
	struct topicdev_subscriber *second = create_member(.depth = 2);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;

	publish_range(pub, 0, 5, 8);
	EXPECT_EQ(0, receive_number(first, 0));
	publish_range(pub, 5, 8, 8);
	ASSERT_OK(topicdev_close_topic(pub));
	EXPECT_EQ(1, receive_number(first, TIMEOUT_NS));
	ASSERT_EQ(1, topicdev_receive(second, &message, TIMEOUT_NS));
	EXPECT_EQ(5, get_message_number(message));
	EXPECT_EQ(3, message->lost);
	ASSERT_ERROR(EOVERFLOW, "2 messages", receive_number(first, TIMEOUT_NS));
	EXPECT_EQ(-EPIPE, receive_number(first, TIMEOUT_NS));
	EXPECT_EQ(-EPIPE, receive_number(second, 0));
	topicdev_subscriber_close(first);
	close_endpoints(pub, second);
}

TEST(members_drain_an_evicting_group_and_follow_to_the_next_topic)
{
	struct topicdev_subscriber *sub =
		create_member(.depth = 2, .policy = TOPICDEV_DROP_OLDEST, .follow = true);

	for (int round = 0; round < 2; round++) {
		struct topicdev_publisher *pub = create_publisher();

		publish_range(pub, 0, 5, round ? POOLED_SIZE : 8);
		ASSERT_OK(topicdev_close_topic(pub));
		topicdev_publisher_close(pub);
		EXPECT_EQ(3, receive_number(sub, TIMEOUT_NS));
		EXPECT_EQ(4, receive_number(sub, 0));
		EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
	}
	topicdev_subscriber_close(sub);
}

TEST(incompatible_options_are_refused_with_their_cause)
{
	struct topicdev_subscriber *first = create_member(), *second = create_member(.depth = 3);
	struct topicdev_publisher *pub = create_publisher();
	const char *topic = _metadata->name;
	struct topicdev_subscriber *sub;

	ASSERT_ERROR(EEXIST, "another depth", receive_number(second, TIMEOUT_NS));
	ASSERT_ERROR(
		EEXIST, "queue group 'workers'",
		topicdev_subscriber_open(&sub, topic,
					 SUBSCRIBER_OPTIONS(.queue_group = "workers", .depth = 3)));
	ASSERT_ERROR(EINVAL, "passive",
		     topicdev_subscriber_open(
			     &sub, topic, SUBSCRIBER_OPTIONS(.queue_group = "a", .passive = true)));
	ASSERT_ERROR(EINVAL, "empty",
		     topicdev_subscriber_open(&sub, topic, SUBSCRIBER_OPTIONS(.queue_group = "")));
	set_fs_credentials(1234, 1234);
	ASSERT_ERROR(EACCES, "another user",
		     topicdev_subscriber_open(&sub, topic,
					      SUBSCRIBER_OPTIONS(.queue_group = "workers")));
	set_fs_credentials(0, 0);
	topicdev_subscriber_close(first);
	close_endpoints(pub, second);
}

TEST_HARNESS_MAIN
