// SPDX-License-Identifier: MIT
/* Refusals of a waiting subscriber, and losses at the end of a stream. */
#include "support.h"

static const struct topicdev_type twist_type = { "Twist" }, string_type = { "String" };

static void publish_range(struct __test_metadata *_metadata, struct topicdev_publisher *pub,
			  uint32_t first, uint32_t end)
{
	for (uint32_t number = first; number < end; number++)
		ASSERT_OK(publish_number(pub, number, 8));
}

static void receive_range(struct __test_metadata *_metadata, struct topicdev_subscriber *sub,
			  uint32_t first, uint32_t end)
{
	for (uint32_t number = first; number < end; number++)
		ASSERT_EQ(number, receive_number(sub, 0));
}

TEST(a_refusal_is_reported_once_and_the_next_topic_is_received)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &twist_type);
	struct topicdev_publisher *pub = create_publisher(.type = &string_type);

	ASSERT_ERROR(EPROTOTYPE, "'String', but 'Twist'", receive_number(sub, TIMEOUT_NS));
	EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
	EXPECT_EQ(0, get_poll_events(topicdev_subscriber_fd(sub)));
	topicdev_publisher_close(pub);

	pub = create_publisher(.type = &twist_type);
	publish_range(_metadata, pub, 0, 40);
	receive_range(_metadata, sub, 0, 40);
	close_endpoints(pub, sub);
}

TEST(an_unreported_refusal_precedes_the_messages_of_the_next_topic)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &twist_type);
	const struct topicdev_message *messages[64];
	struct topicdev_publisher *pub;

	topicdev_publisher_close(create_publisher(.type = &string_type));
	pub = create_publisher(.type = &twist_type);
	publish_range(_metadata, pub, 0, 40);
	ASSERT_ERROR(EPROTOTYPE, "'String', but 'Twist'",
		     topicdev_receive_batch(sub, messages, ARRAY_SIZE(messages), 0));
	ASSERT_EQ(40, topicdev_receive_batch(sub, messages, ARRAY_SIZE(messages), 0));
	EXPECT_EQ(0, messages[0]->sequence);
	EXPECT_EQ(0, messages[0]->lost);
	close_endpoints(pub, sub);
}

TEST(a_refusal_after_a_replacement_is_reported_once)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &twist_type);
	struct topicdev_publisher *pub = create_publisher(.type = &twist_type);

	publish_range(_metadata, pub, 0, 40);
	topicdev_publisher_close(pub);
	pub = create_publisher(.type = &string_type, .replace = true);
	receive_range(_metadata, sub, 0, 40);
	EXPECT_EQ(-EPROTOTYPE, receive_number(sub, 0));
	EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
	topicdev_publisher_close(pub);

	pub = create_publisher(.type = &twist_type);
	publish_range(_metadata, pub, 0, 40);
	receive_range(_metadata, sub, 0, 40);
	close_endpoints(pub, sub);
}

TEST(losses_before_a_close_are_reported_once)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();

	publish_range(_metadata, pub, 0, 1000);
	ASSERT_OK(topicdev_close_topic(pub));
	EXPECT_EQ(0, topicdev_subscriber_take_loss(sub));
	receive_range(_metadata, sub, 0, 256);
	ASSERT_ERROR(EOVERFLOW, "744 messages were lost", receive_number(sub, TIMEOUT_NS));
	EXPECT_EQ(-EPIPE, receive_number(sub, TIMEOUT_NS));
	EXPECT_EQ(744, topicdev_subscriber_take_loss(sub));
	EXPECT_EQ(0, topicdev_subscriber_take_loss(sub));
	close_endpoints(pub, sub);
}

TEST(losses_before_a_shutdown_are_reported_by_a_batch_receive)
{
	struct topicdev_subscriber *sub = create_subscriber(.depth = 2);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *messages[8];

	publish_range(_metadata, pub, 0, 3);
	ASSERT_OK(topicdev_subscriber_shutdown(sub));
	ASSERT_EQ(2, topicdev_receive_batch(sub, messages, 8, 0));
	ASSERT_ERROR(EOVERFLOW, "1 message was lost", topicdev_receive_batch(sub, messages, 8, 0));
	EXPECT_EQ(0, topicdev_receive_batch(sub, messages, 8, 0));
	close_endpoints(pub, sub);
}

TEST(losses_of_an_accepted_subscriber_are_reported_when_its_topic_ends)
{
	struct topicdev_filter filter = { .prefix = _metadata->name };
	struct topicdev_listener *listener;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;

	ASSERT_OK(topicdev_listener_open(&listener, &filter,
					 SUBSCRIBER_OPTIONS(.depth = 2, .weak = true), 1));
	pub = create_publisher();
	publish_range(_metadata, pub, 0, 5);
	topicdev_publisher_close(pub);
	ASSERT_OK(topicdev_accept(listener, &sub, 0));
	receive_range(_metadata, sub, 0, 2);
	ASSERT_ERROR(EOVERFLOW, "3 messages", receive_number(sub, 0));
	EXPECT_EQ(-EPIPE, receive_number(sub, 0));
	topicdev_subscriber_close(sub);
	topicdev_listener_close(listener);
}

TEST(losses_that_a_message_has_reported_do_not_fail_the_end)
{
	struct topicdev_subscriber *sub =
		create_subscriber(.depth = 2, .policy = TOPICDEV_DROP_OLDEST);
	struct topicdev_publisher *pub = create_publisher();

	publish_range(_metadata, pub, 0, 50);
	ASSERT_OK(topicdev_close_topic(pub));
	receive_range(_metadata, sub, 48, 50);
	EXPECT_EQ(-EPIPE, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(losses_that_were_taken_are_not_reported_again)
{
	struct topicdev_subscriber *sub = create_subscriber(.depth = 20);
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *message;

	for (int round = 0; round < 2; round++) {
		publish_range(_metadata, pub, 0, 50);
		ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
		EXPECT_EQ(0, message->lost);
		receive_range(_metadata, sub, 1, 20);
		EXPECT_EQ(30, topicdev_subscriber_take_loss(sub));
	}
	ASSERT_OK(topicdev_close_topic(pub));
	EXPECT_EQ(-EPIPE, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
