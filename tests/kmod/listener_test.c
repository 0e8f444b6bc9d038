// SPDX-License-Identifier: MIT
/* Listeners, which subscribe to every topic that matches a filter. */
#include "test.h"

static int accept_nonblocking(int listener)
{
	int sub = check_result(try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));

	check_result(fcntl(sub, F_SETFL, O_NONBLOCK));
	return sub;
}

TEST(listener_receives_sequence_zero_of_short_lived_topics)
{
	int listener = check_result(try_open_listener("l/", 0));
	struct topic_record record;
	uint32_t seen = 0;
	pid_t children[20];

	for (int i = 0; i < 20; i++)
		children[i] = run_in_child(
			try_publish(create_numbered_publisher("l/", i), i + 1, POOLED_SIZE) == 1);
	for (int i = 0; i < 20; i++)
		ASSERT_TRUE(wait_for_success(children[i]));
	for (int i = 0; i < 20; i++) {
		int sub = accept_nonblocking(listener);
		int number = parse_field(get_topic_info(sub).address.name + 2, NULL);

		ASSERT_EQ(number + 1, receive_record(sub, POOLED_SIZE, &record));
		EXPECT_EQ(0, record.sequence);
		seen |= 1U << number;
	}
	EXPECT_EQ((1U << 20) - 1, seen);
	EXPECT_EQ(0, get_pending_events(listener, POLLIN));
}

TEST(listener_subscribes_to_existing_topics_with_its_queue_config)
{
	struct topic_listen args = { .filter.prefix.name = "l/",
				     .label.name = "recorder",
				     .queue = { .flags = TOPIC_SUB_PASSIVE, .depth = 7 },
				     .backlog = 1 };
	int listener, pub = create_publisher("other");

	create_subscriber("l/absent");
	for (int i = 0; i < 5; i++)
		create_numbered_publisher("l/", i);
	listener = check_result(try_ioctl(get_device_fd(), TOPIC_IOC_LISTEN, &args));
	for (int i = 0; i < 5; i++) {
		int sub = accept_nonblocking(listener);

		EXPECT_STREQ("recorder", get_status(sub).label.name);
		EXPECT_EQ(7, get_status(sub).queue.depth);
		EXPECT_EQ(1, get_topic_info(sub).passive);
	}
	EXPECT_EQ(0, get_pending_events(listener, POLLIN));
	EXPECT_EQ(0, get_topic_info(pub).passive);
}

TEST(a_full_backlog_is_reported_and_fails_no_creation)
{
	int listener = check_result(try_open_listener("l/", 2));

	for (int i = 0; i < 4; i++)
		ASSERT_RESULT(publish_message(create_numbered_publisher("l/", i), 1, INLINE_SIZE),
			      i < 2, 0);
	EXPECT_STREQ("l/0", get_topic_info(accept_nonblocking(listener)).address.name);
	EXPECT_STREQ("l/1", get_topic_info(accept_nonblocking(listener)).address.name);
	EXPECT_EQ(POLLIN, get_pending_events(listener, POLLIN));
	EXPECT_EQ(-EOVERFLOW, try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	EXPECT_EQ(-EAGAIN, try_ioctl(listener, TOPIC_IOC_ACCEPT, 0));
	create_numbered_publisher("l/", 4);
	EXPECT_STREQ("l/4", get_topic_info(accept_nonblocking(listener)).address.name);
}

TEST(closing_a_listener_closes_only_unaccepted_subscribers)
{
	int listener = check_result(try_open_listener("l/", 2));
	int first = create_publisher("l/first"), second = create_publisher("l/second");

	accept_nonblocking(listener);
	close(listener);
	ASSERT_RESULT(publish_message(first, 1, INLINE_SIZE), 1, 0);
	ASSERT_RESULT(publish_message(second, 1, INLINE_SIZE), 0, 0);
}

TEST_HARNESS_MAIN
