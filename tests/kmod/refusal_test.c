// SPDX-License-Identifier: MIT
/* A subscriber that a topic refuses reports the cause once, and waits for the next topic. */
#include "test.h"

#define TWIST .contract = { .type = "Twist" }

static struct topic_refusal get_refusal(int sub)
{
	struct topic_refusal refusal;

	check_result(try_ioctl(sub, TOPIC_IOC_GET_REFUSAL, &refusal));
	return refusal;
}

TEST(a_refusal_is_reported_once_and_lasts_as_long_as_its_topic)
{
	int sub = create_subscriber("t", TWIST), stray = create_publisher("t");

	EXPECT_EQ(POLLIN | POLLERR, get_pending_events(sub, POLLIN));
	EXPECT_EQ(-EPROTOTYPE, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(0, get_pending_events(sub, POLLIN));
	EXPECT_EQ(-EAGAIN, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(TOPIC_STATE_REFUSED, get_status(sub).state);
	EXPECT_EQ(EPROTOTYPE, get_status(sub).error);

	check_result(try_ioctl(sub, TOPIC_IOC_ENABLE, 0));
	check_result(try_ioctl(sub, TOPIC_IOC_ENABLE, 1));
	close(stray);
	EXPECT_EQ(TOPIC_STATE_WAITING, get_status(sub).state);
	EXPECT_EQ(0, get_status(sub).error);
	EXPECT_EQ(-EAGAIN, receive_message(sub, INLINE_SIZE));
}

TEST(an_unread_refusal_comes_before_the_next_topics_messages)
{
	int sub = create_subscriber("t", TWIST), stray = create_publisher("t");

	publish_message(stray, 9, INLINE_SIZE);
	close(stray);
	publish_range(create_publisher("t", TWIST), 1, 3, POOLED_SIZE);
	EXPECT_EQ(-EPROTOTYPE, receive_message(sub, POOLED_SIZE));
	EXPECT_TRUE(receive_range(sub, 1, 3, POOLED_SIZE));
	ASSERT_COUNTS(sub, .received = 3);
}

TEST(a_mapped_reader_sees_a_refusal_as_a_turn_and_a_state)
{
	struct reader reader = create_reader(BY_RING, "t", TWIST);
	uint32_t turn = reader.ring->turn;
	struct topic_refusal refusal;

	EXPECT_EQ(0, get_refusal(reader.fd).error);
	close(create_publisher("t", .contract.type = "Pose"));
	publish_message(create_publisher("t", TWIST), 1, INLINE_SIZE);
	EXPECT_NE(turn, reader.ring->turn);
	EXPECT_EQ(-EFAULT, try_ioctl(reader.fd, TOPIC_IOC_GET_REFUSAL, 1));
	EXPECT_EQ(TOPIC_STATE_REFUSED, reader.ring->state);

	refusal = get_refusal(reader.fd);
	EXPECT_EQ(EPROTOTYPE, refusal.error);
	EXPECT_EQ(TOPIC_FIELD_TYPE, refusal.conflict);
	EXPECT_STREQ("Pose", refusal.contract.type);
	EXPECT_EQ(TOPIC_STATE_ATTACHED, reader.ring->state);
	EXPECT_EQ(1, consume_message(&reader, INLINE_SIZE));
	EXPECT_EQ(EPROTOTYPE, get_refusal(reader.fd).error);
}

TEST(each_refusing_topic_is_reported)
{
	int sub = create_subscriber("t", TWIST);

	for (int i = 0; i < 3; i++) {
		close(create_publisher("t"));
		EXPECT_EQ(-EPROTOTYPE, receive_message(sub, INLINE_SIZE));
		EXPECT_EQ(-EAGAIN, receive_message(sub, INLINE_SIZE));
	}
}

TEST(a_subscriber_that_is_refused_on_reattaching_gets_the_next_topic_from_message_zero)
{
	int pub = create_publisher("t", TWIST), sub = create_subscriber("t", TWIST), stray;

	check_result(try_ioctl(pub, TOPIC_IOC_CLOSE_TOPIC, 0));
	stray = create_publisher("t");
	publish_range(stray, 1, 5, INLINE_SIZE);
	check_result(try_ioctl(sub, TOPIC_IOC_REATTACH, 0));
	EXPECT_EQ(-EPROTOTYPE, receive_message(sub, INLINE_SIZE));
	close(stray);
	publish_message(create_publisher("t", TWIST), 1, INLINE_SIZE);
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));
	ASSERT_COUNTS(sub, .received = 1);
}

TEST(a_refusal_comes_before_the_end_of_a_subscriber_that_is_shut_down)
{
	int sub = create_subscriber("t", TWIST);

	create_publisher("t");
	check_result(try_ioctl(sub, TOPIC_IOC_SHUTDOWN, 0));
	EXPECT_EQ(-EPROTOTYPE, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(0, receive_message(sub, INLINE_SIZE));
}

TEST(a_listeners_refused_subscriber_ends_with_its_topic)
{
	int listener, pub, sub;

	get_device_fd();
	set_fs_credentials(ALICE, ALICE);
	listener = check_result(try_open_listener("", 0));
	set_fs_credentials(0, 0);
	pub = create_publisher("t", .contract.mode = 0600);
	sub = check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	close(pub);
	publish_message(create_publisher("t"), 1, INLINE_SIZE);
	EXPECT_EQ(-EACCES, receive_message(sub, INLINE_SIZE));
	EXPECT_EQ(-ESTALE, receive_message(sub, INLINE_SIZE));
	sub = check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	EXPECT_EQ(1, receive_message(sub, INLINE_SIZE));
}

TEST_HARNESS_MAIN
