// SPDX-License-Identifier: MIT
/* Source times, timeouts, and the publisher options that wait for free space. */
#include "support.h"

static int try_publish(struct topicdev_publisher *pub, uint32_t number)
{
	return topicdev_publish_timed(pub, &number, sizeof(number), 0, 0, NULL);
}

static bool is_queue_full(struct __test_metadata *_metadata, struct topicdev_subscriber *sub)
{
	struct topicdev_status status;

	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	return status.full;
}

TEST(timed_calls_set_the_source_time_and_time_out)
{
	struct topicdev_subscriber *sub = create_subscriber(.policy = TOPICDEV_BLOCK, .depth = 1);
	struct topicdev_publisher *pub = create_publisher(.allow_blocking = true);
	const struct topicdev_message *message;
	struct topicdev_result result;
	struct topicdev_loan *loan;

	ASSERT_EQ(0, topicdev_publish_timed(pub, "copy", 4, 11, 0, &result));
	EXPECT_EQ(1, result.delivered);
	ASSERT_ERROR(EAGAIN, "full", try_publish(pub, 0));
	ASSERT_ERROR(ETIMEDOUT, "timed out", topicdev_publish_timed(pub, "copy", 4, 0, MS, NULL));
	ASSERT_OK(topicdev_borrow(pub, POOLED_SIZE, &loan));
	write_message_number(loan->data, 100, 7);
	ASSERT_ERROR(EAGAIN, "full", topicdev_commit_timed(loan, 100, 22, 0, NULL));
	ASSERT_ERROR(ETIMEDOUT, "timed out", topicdev_commit_timed(loan, 100, 22, MS, NULL));

	ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
	EXPECT_EQ(11, message->source_time_ns);
	ASSERT_EQ(0, topicdev_commit_timed(loan, 100, 22, 0, &result));
	EXPECT_EQ(1, result.sequence);
	ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
	EXPECT_EQ(22, message->source_time_ns);
	EXPECT_EQ(7, get_message_number(message));
	close_endpoints(pub, sub);
}

TEST(wait_rejecting_waits_for_a_full_queue_until_it_is_skipped)
{
	struct topicdev_subscriber *sub = create_subscriber(.depth = 1, .passive = true);
	struct topicdev_publisher *pub = create_publisher(.wait_rejecting = true);

	ASSERT_OK(try_publish(pub, 1));
	EXPECT_EQ(-EAGAIN, try_publish(pub, 2));
	EXPECT_TRUE(is_queue_full(_metadata, sub));
	ASSERT_OK(topicdev_publisher_skip_stalled(pub));
	ASSERT_OK(try_publish(pub, 2));

	ASSERT_EQ(1, receive_number(sub, 0));
	EXPECT_FALSE(is_queue_full(_metadata, sub));
	ASSERT_OK(try_publish(pub, 3));
	EXPECT_EQ(-EAGAIN, try_publish(pub, 4));
	close_endpoints(pub, sub);
}

static void ignore_signal(int signal __attribute__((unused)))
{
}

TEST(wait_active_waits_for_an_evicting_queue_until_a_signal_arrives)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	struct topicdev_subscriber *sub =
		create_subscriber(.depth = 1, .policy = TOPICDEV_KEEP_LATEST);
	struct topicdev_publisher *pub = create_publisher(.wait_active = true);
	pid_t child;

	ASSERT_OK(publish_number(pub, 1, 4));
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	child = run_in_child(wait_until_sleeping(getppid()) && !kill(getppid(), SIGUSR1));
	EXPECT_EQ(-EINTR, publish_number(pub, 2, 4));
	EXPECT_TRUE(wait_for_success(child));
	EXPECT_EQ(1, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(a_latched_subscriber_gets_the_last_message_of_every_publisher)
{
	struct topicdev_publisher_options publisher_options = { .multi_publisher = true };
	const struct topicdev_qos *latched = topicdev_qos_preset("latched");
	struct topicdev_subscriber_options subscriber_options = {};
	struct topicdev_publisher *pubs[3];
	struct topicdev_subscriber *sub;

	ASSERT_OK(topicdev_qos_publisher(latched, &publisher_options));
	ASSERT_OK(topicdev_qos_subscriber(latched, &subscriber_options));
	for (uint32_t i = 0; i < ARRAY_SIZE(pubs); i++) {
		pubs[i] = create_publisher_with(_metadata, &publisher_options);
		ASSERT_OK(publish_number(pubs[i], 100, 4));
		ASSERT_OK(publish_number(pubs[i], i, 4));
	}
	sub = create_subscriber_with(_metadata, &subscriber_options);
	for (uint32_t i = 0; i < ARRAY_SIZE(pubs); i++) {
		EXPECT_EQ(i, receive_number(sub, 0));
		topicdev_publisher_close(pubs[i]);
	}
	EXPECT_EQ(-EAGAIN, receive_number(sub, 0));
	topicdev_subscriber_close(sub);
}

TEST(history_messages_reach_only_subscribers_that_asked_for_history)
{
	struct topicdev_subscriber *live = create_subscriber(),
				   *early = create_subscriber(.history = 4);
	struct topicdev_publisher *pub = create_publisher(.history = 4);
	const struct topicdev_message *message;
	struct topicdev_subscriber *late;
	struct topicdev_result result;
	uint64_t old = 0;

	write_message_number(&old, sizeof(old), 7);
	ASSERT_EQ(1, topicdev_publish_history(pub, &(struct topicdev_outgoing){ &old, sizeof(old) },
					      1, &result));
	EXPECT_EQ(1, result.delivered);
	late = create_subscriber(.history = 4);
	ASSERT_OK(publish_number(pub, 8, 8));
	EXPECT_EQ(7, receive_number(early, 0));
	EXPECT_EQ(7, receive_number(late, 0));
	ASSERT_EQ(1, topicdev_receive(live, &message, 0));
	EXPECT_EQ(8, get_message_number(message));
	EXPECT_EQ(0, message->lost);
	topicdev_subscriber_close(early);
	topicdev_subscriber_close(late);
	close_endpoints(pub, live);
}

TEST_HARNESS_MAIN
