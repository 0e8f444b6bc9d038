// SPDX-License-Identifier: MIT
/* One-shot subscribers (armed and synchronous), and the QoS presets. */
#include "fixture.h"

static struct topicdev_publisher *publisher;
static struct topicdev_subscriber *subscriber;

static void log_queued_messages(void)
{
	const struct topicdev_message *message;

	while (topicdev_receive(subscriber, &message, 0) > 0) {
		log_message(message, NULL);
		topicdev_release(message);
	}
}

TEST_F(nodes, armed_subscriber_receives_one_message_without_rejections)
{
	struct topicdev_result result;
	struct topicdev_status status;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_subscriber_open(&subscriber, "t", SUBSCRIBER_OPTIONS(.one_shot = true)));
	ASSERT_OK(topicdev_publish(publisher, "", 0, &result));
	EXPECT_EQ(0, result.rejected);
	for (int first = 1; first <= 4; first += 3) {
		ASSERT_OK(topicdev_arm(subscriber, true));
		ASSERT_OK(publish_range(publisher, first, first + 2));
		log_queued_messages();
	}
	EXPECT_LOG("1 4");
	ASSERT_OK(topicdev_subscriber_status(subscriber, &status));
	EXPECT_EQ(2, status.offered);
	topicdev_subscriber_close(subscriber);
}

static void publish_on_tick(uint64_t missed, void *user)
{
	publish_range(publisher, 9, 9);
}

TEST_F(nodes, synchronous_subscriber_receives_only_while_waiting)
{
	const struct topicdev_message *message;
	unsigned int seed = 3;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_subscriber_open(&subscriber, "t", SUBSCRIBER_OPTIONS(.one_shot = true)));
	for (int i = 0; i < 2; i++) {
		ASSERT_OK(publish_range(publisher, i, i));
		ASSERT_ERROR(ETIMEDOUT, "no message",
			     topicdev_receive_next(subscriber, &message, MS));
	}

	/* Use random timeouts that race with the arrival of a message. */
	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = publish_on_tick), NULL));
	ASSERT_OK(topicdev_node_start(node, NULL));
	for (int received = 0; received < 50;) {
		uint64_t start_ns = topicdev_now_ns();
		int result = topicdev_receive_next(subscriber, &message, 1 + rand_r(&seed) % MS);

		if (result != -ETIMEDOUT) {
			ASSERT_EQ(1, result);
			EXPECT_LE(start_ns, message->publish_time_ns);
			EXPECT_EQ(0, message->lost);
			topicdev_release(message);
			received++;
		}
		ASSERT_EQ(-EAGAIN, topicdev_receive(subscriber, &message, 0));
	}
	topicdev_subscriber_close(subscriber);
}

static int advertise_with_qos(const char *topic, const struct topicdev_qos *qos)
{
	struct topicdev_publisher_options options = {};

	return topicdev_qos_publisher(qos, &options) ?:
		       topicdev_node_advertise(node, &publisher, topic, &options);
}

static int subscribe_with_qos(const char *topic, const struct topicdev_qos *qos)
{
	struct topicdev_subscriber_options options = {};

	return topicdev_qos_subscriber(qos, &options) ?:
		       topicdev_subscriber_open(&subscriber, topic, &options);
}

TEST_F(nodes, qos_determines_messages_of_late_and_slow_subscriber)
{
	const struct {
		const char *topic;
		const struct topicdev_qos *qos;
		const char *expected_log;
	} cases[] = {
		{ "a", topicdev_qos_preset("latest"), "| 10" },
		{ "b", topicdev_qos_preset("sensor"), "| 6 7 8 9 10" },
		{ "c", topicdev_qos_preset("reliable"), "| 4 5 6 7 8 9 10" },
		{ "d", topicdev_qos_preset("latched"), "3 | 4 5 6 7 8 9 10" },
		{ "e", &(struct topicdev_qos){ .depth = 2, .keep_all = true }, "| 4 5" },
		{ "f", &(struct topicdev_qos){ .depth = 2, .durable = true },
		  "2 3 | 4 5 6 7 8 9 10" },
		{ "g", &(struct topicdev_qos){ .reliable = true, .durable = true },
		  "1 2 3 | 4 5 6 7 8 9 10" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_OK(advertise_with_qos(cases[i].topic, cases[i].qos));
		ASSERT_OK(publish_range(publisher, 1, 3));
		ASSERT_OK(subscribe_with_qos(cases[i].topic, cases[i].qos));
		log_queued_messages();
		log_event("|");
		ASSERT_OK(publish_range(publisher, 4, 10));
		log_queued_messages();
		EXPECT_LOG(cases[i].expected_log);
		topicdev_subscriber_close(subscriber);
	}
	ASSERT_ERROR(EINVAL, "latched", advertise_with_qos("t", topicdev_qos_preset("fast")));
	ASSERT_ERROR(EINVAL, "latched", subscribe_with_qos("t", topicdev_qos_preset(NULL)));
}

static void publish_burst_and_stop(uint64_t missed, void *user)
{
	publish_range(publisher, 0, 999);
	publish_range_sized(publisher, 1000, 1299, POOLED_SIZE);
	topicdev_close_topic(publisher);
	topicdev_node_stop(node);
}

TEST_F(nodes, reliable_subscriber_is_lossless_or_refused)
{
	const struct topicdev_qos *reliable = topicdev_qos_preset("reliable");
	const struct topicdev_message *message;
	struct topicdev_status status = {};
	int next_value = 0;

	ASSERT_OK(advertise_with_qos("lossy", topicdev_qos_preset("sensor")));
	ASSERT_ERROR(EPERM, "block", subscribe_with_qos("lossy", reliable));

	ASSERT_OK(subscribe_with_qos("t", reliable));
	ASSERT_OK(advertise_with_qos("t", reliable));
	ASSERT_OK(topicdev_node_add_timer(node, 1, CALLBACKS(.on_tick = publish_burst_and_stop),
					  NULL));
	ASSERT_OK(topicdev_node_start(node, NULL));
	require(wait_until(!topicdev_subscriber_status(subscriber, &status) &&
			   status.queued == status.depth));
	while (topicdev_receive(subscriber, &message, TOPICDEV_FOREVER) > 0) {
		ASSERT_EQ(next_value++, get_value(message));
		topicdev_release(message);
	}
	EXPECT_EQ(1300, next_value);
	topicdev_subscriber_close(subscriber);
}

TEST_HARNESS_MAIN
