// SPDX-License-Identifier: MIT
/* Restarts, replacement of topics, pauses, shutdown and fork(). */
#include "support.h"

static const struct topicdev_type old_type = { "Old" }, new_type = { "New" };

TEST(a_subscriber_follows_a_replacement_with_a_compatible_type)
{
	struct topicdev_subscriber *untyped = create_subscriber();
	struct topicdev_subscriber *typed = create_subscriber(.type = &old_type);
	struct topicdev_publisher *pub = create_publisher(.type = &old_type);
	const struct topicdev_message *held, *message;

	ASSERT_OK(publish_number(pub, 1, POOLED_SIZE));
	topicdev_publisher_close(pub);
	pub = create_publisher(.type = &new_type, .replace = true);
	ASSERT_OK(publish_number(pub, 2, POOLED_SIZE));

	ASSERT_EQ(1, receive_number(typed, 0));
	ASSERT_ERROR(EPROTOTYPE, "'New', but 'Old'", receive_number(typed, 0));
	ASSERT_EQ(1, topicdev_receive(untyped, &held, 0));
	ASSERT_EQ(-EAGAIN, receive_number(untyped, 0));
	ASSERT_OK(publish_number(pub, 3, POOLED_SIZE));
	ASSERT_EQ(1, topicdev_receive(untyped, &message, 0));
	ASSERT_EQ(3, get_message_number(message));
	ASSERT_EQ(1, message->lost);

	/* A held message outlives its topic, and its release frees no buffer of the new topic. */
	topicdev_subscriber_close(typed);
	ASSERT_EQ(1, get_message_number(held));
	topicdev_release(held);
	for (int number = 4; number < 10; number++)
		ASSERT_OK(publish_number(pub, number, POOLED_SIZE));
	ASSERT_EQ(3, get_message_number(message));
	close_endpoints(pub, untyped);
}

TEST(a_restart_needs_no_option_if_every_subscriber_can_follow)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &old_type);
	struct topicdev_publisher *pub = create_publisher(.type = &old_type, .max_size = 8);

	ASSERT_OK(publish_number(pub, 1, 8));
	topicdev_publisher_close(pub);
	pub = create_publisher(.type = &old_type, .max_size = POOLED_SIZE);
	ASSERT_EQ(1, receive_number(sub, 0));
	ASSERT_EQ(-EAGAIN, receive_number(sub, 0));
	ASSERT_OK(publish_number(pub, 2, POOLED_SIZE));
	ASSERT_EQ(2, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST(a_refused_restart_names_the_subscriber_as_the_cause)
{
	const struct topicdev_publisher_options options = { .type = &new_type };
	struct topicdev_subscriber *sub = create_subscriber(.type = &old_type);
	struct topicdev_publisher *pub = create_publisher(.type = &old_type), *refused_pub;

	ASSERT_ERROR(EPROTOTYPE, "'Old', but 'New'",
		     topicdev_publisher_open(&refused_pub, _metadata->name, &options));
	EXPECT_EQ(NULL, strstr(topicdev_last_error(), "cannot follow"));
	topicdev_publisher_close(pub);
	ASSERT_ERROR(EPROTOTYPE, "but 'New' is asked for; an attached subscriber cannot follow",
		     topicdev_publisher_open(&refused_pub, _metadata->name, &options));
	topicdev_subscriber_close(sub);
}

TEST(weak_endpoints_do_not_prevent_a_restart)
{
	struct topicdev_subscriber *sub = create_subscriber(.type = &old_type, .weak = true);
	struct topicdev_publisher *weak_pub = create_publisher(.type = &old_type, .weak = true),
				  *pub;
	struct topicdev_status status;

	ASSERT_EQ(1, topicdev_wait_subscribers(weak_pub, 1, 0));
	ASSERT_OK(topicdev_subscriber_status(sub, &status));
	EXPECT_TRUE(status.weak);
	pub = create_publisher(.type = &new_type);
	EXPECT_EQ(-EPIPE, publish_number(weak_pub, 1, 4));
	topicdev_publisher_close(weak_pub);
	close_endpoints(pub, sub);
}

TEST(only_the_follow_option_continues_after_a_close)
{
	struct topicdev_subscriber *non_follower = create_subscriber();
	struct topicdev_subscriber *follower = create_subscriber(.follow = true);
	struct topicdev_publisher *pub = create_publisher();

	ASSERT_OK(topicdev_close_topic(pub));
	ASSERT_ERROR(EPIPE, "closed", publish_number(pub, 1, 4));
	topicdev_publisher_close(pub);
	ASSERT_EQ(-EAGAIN, receive_number(follower, 0));
	pub = create_publisher();
	ASSERT_OK(publish_number(pub, 2, 4));
	ASSERT_EQ(-EPIPE, receive_number(non_follower, 0));
	ASSERT_EQ(2, receive_number(follower, 0));
	topicdev_subscriber_close(non_follower);
	close_endpoints(pub, follower);
}

TEST(publishers_and_subscribers_can_pause_and_resume)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher(.withheld = true);
	const struct topicdev_message *message;
	struct topicdev_peers peers;

	ASSERT_ERROR(ENOTCONN, "not offering", publish_number(pub, 1, 4));
	ASSERT_EQ(0, get_poll_events(topicdev_subscriber_fd(sub)));
	ASSERT_OK(topicdev_set_offered(pub, true));
	ASSERT_EQ(POLLPRI, get_poll_events(topicdev_subscriber_fd(sub)));
	ASSERT_OK(topicdev_subscriber_peers(sub, &peers));
	ASSERT_EQ(1, peers.present);

	ASSERT_OK(topicdev_set_subscribed(sub, false));
	ASSERT_ERROR(ETIMEDOUT, "subscribers", topicdev_wait_subscribers(pub, 1, MS));
	ASSERT_OK(publish_number(pub, 2, 4));
	ASSERT_OK(topicdev_set_subscribed(sub, true));
	ASSERT_OK(publish_number(pub, 3, 4));
	ASSERT_EQ(1, topicdev_receive(sub, &message, 0));
	ASSERT_EQ(3, get_message_number(message));
	ASSERT_EQ(0, message->lost);
	close_endpoints(pub, sub);
}

static void *shut_down_after_delay(void *sub)
{
	usleep(20000);
	topicdev_subscriber_shutdown(sub);
	return NULL;
}

TEST(shutdown_from_another_thread_ends_a_wait)
{
	struct topicdev_subscriber *sub = create_subscriber(.follow = true);
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, shut_down_after_delay, sub));
	ASSERT_EQ(-EPIPE, receive_number(sub, TOPICDEV_FOREVER));
	pthread_join(thread, NULL);
	topicdev_subscriber_close(sub);
}

TEST(handles_are_invalid_in_a_forked_child)
{
	struct topicdev_subscriber *sub = create_subscriber();
	struct topicdev_publisher *pub = create_publisher();
	const struct topicdev_message *held;
	struct topicdev_loan *loan;
	int idle[2] = {}, ready[2] = {};
	pid_t child;
	char byte;

	ASSERT_OK(publish_number(pub, 1, POOLED_SIZE));
	ASSERT_OK(publish_number(pub, 2, POOLED_SIZE));
	ASSERT_EQ(1, topicdev_receive(sub, &held, 0));
	ASSERT_EQ(0, pipe(idle) || pipe(ready));
	child = fork();
	if (!child) {
		bool refused = receive_number(sub, 0) == -EBADF &&
			       publish_number(pub, 3, 4) == -EBADF &&
			       topicdev_borrow(pub, 1, &loan) == -EBADF &&
			       strstr(topicdev_last_error(), "forked");

		topicdev_release(held);
		close(ready[1]);
		close(idle[1]);
		refused &= !read(idle[0], &byte, 1);
		close_endpoints(pub, sub);
		_exit(!refused);
	}
	close(ready[1]);
	ASSERT_EQ(0, read(ready[0], &byte, 1));

	/* The child is still running, but does not keep the publisher attached. */
	topicdev_publisher_close(pub);
	pub = create_publisher();
	close(idle[1]);
	ASSERT_TRUE(wait_for_success(child));
	ASSERT_OK(publish_number(pub, 4, POOLED_SIZE));
	ASSERT_EQ(1, get_message_number(held));
	ASSERT_EQ(2, receive_number(sub, 0));
	ASSERT_EQ(4, receive_number(sub, 0));
	close_endpoints(pub, sub);
}

TEST_HARNESS_MAIN
