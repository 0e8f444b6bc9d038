// SPDX-License-Identifier: MIT
/* Subscription events: losses, deadlines, peers, restarts, end of stream and errors. */
#include <sched.h>

#include "fixture.h"

static struct topicdev_publisher *publisher;

static const struct topicdev_callbacks logging_callbacks = {
	.on_message = log_message,
	.on_lost = log_lost,
	.on_peer = log_peer,
	.on_error = log_error,
};

/* Forks a child that joins topic "t", publishes 1 and 2 if it is a publisher, and is killed. */
static int join_in_killed_child(enum topicdev_role role)
{
	struct topicdev_subscriber *subscriber;
	pid_t child = fork();
	int status;

	if (!child) {
		if (role == TOPICDEV_SUBSCRIBER ? topicdev_subscriber_open(&subscriber, "t", NULL) :
						  topicdev_publisher_open(&publisher, "t", NULL) ||
							  publish_range(publisher, 1, 2))
			_exit(1);
		raise(SIGKILL);
	}
	return waitpid(child, &status, 0) == child && status == SIGKILL ? 0 : -1;
}

TEST_F(nodes, rejections_are_reported_once_without_a_later_message)
{
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.depth = 2),
					  &logging_callbacks, NULL));
	ASSERT_OK(publish_range(publisher, 1, 5));
	ASSERT_OK(run_until_logged("lost"));
	EXPECT_LOG("joined:1 1 2 lost:3");
	ASSERT_OK(publish_range(publisher, 6, 9));
	ASSERT_OK(run_until_logged("lost"));
	ASSERT_OK(publish_range(publisher, 10, 10));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("6 7 lost:2 10");
}

TEST_F(nodes, evictions_are_reported_in_stream_order)
{
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(
		node, "t", SUBSCRIBER_OPTIONS(.depth = 2, .policy = TOPICDEV_DROP_OLDEST),
		&logging_callbacks, NULL));
	ASSERT_OK(publish_range(publisher, 1, 5));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("joined:1 lost:3 4 5");
}

static uint64_t accounted_count, out_of_order_count;

static void count_message(const struct topicdev_message *message, void *user)
{
	out_of_order_count += (uint64_t)get_value(message) != accounted_count++;
}

static void count_lost(uint64_t count, void *user)
{
	accounted_count += count;
}

TEST_F(nodes, every_message_is_delivered_or_reported_under_random_load)
{
	const struct topicdev_callbacks counting_callbacks = { .on_message = count_message,
							       .on_lost = count_lost };
	unsigned int seed = 5;
	int next_value = 0;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	for (int policy = TOPICDEV_REJECT_NEWEST; policy <= TOPICDEV_KEEP_LATEST; policy++) {
		struct topicdev_task *task;

		ASSERT_OK(topicdev_node_subscribe(node, "t",
						  SUBSCRIBER_OPTIONS(.depth = 5, .policy = policy),
						  &counting_callbacks, &task));
		for (int round = 0; round < 60; round++) {
			int burst_size = rand_r(&seed) % 9;

			ASSERT_OK(publish_range_sized(
				publisher, next_value, next_value + burst_size - 1,
				rand_r(&seed) % 4 ? sizeof(int) : POOLED_SIZE));
			next_value += burst_size;
			if (rand_r(&seed) % 2) {
				ASSERT_OK(topicdev_node_spin_once(node, 0));
				continue;
			}
			ASSERT_OK(run_ready_tasks());
			ASSERT_EQ(next_value, accounted_count);
		}
		ASSERT_OK(run_ready_tasks());
		topicdev_task_remove(task);
	}
	EXPECT_EQ(next_value, accounted_count);
	EXPECT_EQ(0, out_of_order_count);
}

static void log_deadline(void *user)
{
	log_event("late");
}

TEST_F(nodes, idle_topic_misses_deadline_repeatedly)
{
	uint64_t start_ns = topicdev_now_ns();

	ASSERT_OK(topicdev_node_subscribe(
		node, "t", NULL, CALLBACKS(.on_deadline = log_deadline, .deadline_ns = 10 * MS),
		NULL));
	ASSERT_OK(run_until_logged("late late late"));
	EXPECT_LE(start_ns + 30 * MS, topicdev_now_ns());
}

static void record_publish_time(const struct topicdev_message *message, void *user)
{
	uint64_t *times_ns = user;

	times_ns[get_value(message)] = message->publish_time_ns;
	log_message(message, NULL);
}

TEST_F(nodes, deadline_uses_publish_times_despite_late_dispatch)
{
	const int64_t deadline_ns = 40 * MS;
	struct topicdev_callbacks callbacks = { .on_message = record_publish_time,
						.on_deadline = log_deadline };
	uint64_t times_ns[10];
	char expected[128] = "0";

	callbacks.deadline_ns = deadline_ns;
	callbacks.user = times_ns;
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, &callbacks, NULL));
	for (int i = 0; i < 10; i++) {
		usleep(i == 8 ? 50000 : 10000);
		ASSERT_OK(publish_range(publisher, i, i));
	}
	ASSERT_OK(run_until_logged("9"));

	/* On a slow machine, other intervals may also exceed the deadline. */
	for (int i = 1; i < 10; i++)
		sprintf(strchr(expected, '\0'), "%s %d",
			times_ns[i] - times_ns[i - 1] >= deadline_ns ? " late" : "", i);
	EXPECT_NE(NULL, strstr(expected, "7 late 8"));
	EXPECT_NE(NULL, strstr(event_log, expected)) TH_LOG("%s", event_log);
}

TEST_F(nodes, subscription_survives_publisher_crash_exit_and_topic_close)
{
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, &logging_callbacks, NULL));
	ASSERT_OK(join_in_killed_child(TOPICDEV_PUBLISHER));
	ASSERT_OK(run_until_logged("died"));
	EXPECT_LOG("joined:1 1 2 died:0");

	ASSERT_OK(topicdev_publisher_open(&publisher, "t", NULL));
	ASSERT_OK(publish_range(publisher, 3, 3));
	topicdev_publisher_close(publisher);
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("joined:1 3 left:0");

	for (int i = 0; i < 2; i++) {
		ASSERT_OK(topicdev_publisher_open(&publisher, "t", NULL));
		ASSERT_OK(publish_range(publisher, 4, 4));
		ASSERT_OK(topicdev_close_topic(publisher));
		topicdev_publisher_close(publisher);
		ASSERT_OK(run_ready_tasks());
		EXPECT_LOG("joined:1 4 left:0");
	}
}

TEST_F(nodes, on_end_is_the_last_event)
{
	struct topicdev_callbacks callbacks = logging_callbacks;

	callbacks.on_end = log_end;
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.depth = 2), &callbacks,
					  NULL));
	ASSERT_OK(publish_range(publisher, 1, 3));
	ASSERT_OK(topicdev_close_topic(publisher));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("joined:1 1 2 lost:1 left:0 end");
	EXPECT_EQ(0, topicdev_node_spin_once(node, MS));
}

TEST_F(nodes, publisher_task_reports_subscriber_changes)
{
	struct topicdev_subscriber *subscriber;

	ASSERT_OK(topicdev_subscriber_open(&subscriber, "t", NULL));
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_wait_subscribers(publisher, 1, 0));
	ASSERT_OK(topicdev_node_add_publisher(node, publisher, &logging_callbacks, NULL));
	ASSERT_OK(run_until_logged("joined"));
	topicdev_subscriber_close(subscriber);
	ASSERT_OK(run_until_logged("left"));
	ASSERT_OK(join_in_killed_child(TOPICDEV_SUBSCRIBER));
	ASSERT_OK(run_until_logged("died"));
	EXPECT_LOG("joined:1 left:0 joined:1 died:0");
}

static const struct topicdev_type pose_type = { .name = "Pose" };

/* Creates and ends a topic "t" that refuses pose_type, then publishes 1 on a compatible topic. */
static int publish_after_incompatible_topic(void)
{
	int error = topicdev_publisher_open(
		&publisher, "t",
		PUBLISHER_OPTIONS(.type = &(struct topicdev_type){ .name = "Image" }));

	topicdev_publisher_close(publisher);
	error = error ?:
			topicdev_node_advertise(node, &publisher, "t",
						PUBLISHER_OPTIONS(.type = &pose_type));
	return error ?: publish_range(publisher, 1, 1);
}

/* Dispatches with standard error redirected to a file, and returns the file's text. */
static const char *run_and_capture_stderr(void)
{
	int saved_fd = check_result(dup(STDERR_FILENO));
	int file_fd = check_result(memfd_create("stderr", 0));
	const char *text;

	check_result(dup2(file_fd, STDERR_FILENO));
	run_ready_tasks();
	check_result(dup2(saved_fd, STDERR_FILENO));
	text = read_file("/proc/self/fd/%d", file_fd);
	close(file_fd);
	close(saved_fd);
	return text;
}

TEST_F(nodes, refusal_calls_on_error_once_and_delivery_continues)
{
	ASSERT_OK(topicdev_node_subscribe(
		node, "t", SUBSCRIBER_OPTIONS(.type = &pose_type),
		CALLBACKS(.on_message = log_message, .on_error = log_error), NULL));
	ASSERT_OK(publish_after_incompatible_topic());
	EXPECT_STREQ("", run_and_capture_stderr());
	EXPECT_LOG("EPROTOTYPE 1");
	EXPECT_TRUE(topicdev_node_ok(node));
}

TEST_F(nodes, refusal_without_on_error_prints_one_line)
{
	const char *text;

	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.type = &pose_type),
					  CALLBACKS(.on_message = log_message), NULL));
	ASSERT_OK(publish_after_incompatible_topic());
	text = run_and_capture_stderr();
	EXPECT_NE(NULL, strstr(text, "node 'tester'"));
	EXPECT_NE(NULL, strstr(text, "Image"));
	EXPECT_STREQ("\n", strchrnul(text, '\n'));
	EXPECT_LOG("1");
	EXPECT_TRUE(topicdev_node_ok(node));
}

TEST_F(nodes, final_loss_without_on_lost_is_printed)
{
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(
		node, "t", SUBSCRIBER_OPTIONS(.depth = 2),
		CALLBACKS(.on_message = log_message, .on_end = log_end, .on_error = log_error),
		NULL));
	ASSERT_OK(publish_range(publisher, 1, 9));
	ASSERT_OK(topicdev_close_topic(publisher));
	EXPECT_NE(NULL, strstr(run_and_capture_stderr(), "7 messages"));
	EXPECT_LOG("1 2 end");
}

TEST_F(nodes, final_loss_is_reported_before_the_publisher_leaves)
{
	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.depth = 2),
					  &logging_callbacks, NULL));
	ASSERT_OK(topicdev_publisher_open(&publisher, "t", NULL));
	ASSERT_OK(publish_range(publisher, 1, 9));
	topicdev_publisher_close(publisher);
	EXPECT_STREQ("", run_and_capture_stderr());
	EXPECT_LOG("joined:1 1 2 lost:7 left:0");
}

TEST_F(nodes, other_error_calls_on_error_or_stops_the_node)
{
	struct topicdev_task *handled, *unhandled;
	const struct topicdev_message *message;

	/* With max_held messages held outside the node, its receive fails with -ENOBUFS. */
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(
		node, "t", SUBSCRIBER_OPTIONS(.max_held = 1),
		CALLBACKS(.on_message = log_message, .on_error = log_error), &handled));
	ASSERT_OK(publish_range_sized(publisher, 1, 2, POOLED_SIZE));
	ASSERT_EQ(1, topicdev_receive(topicdev_task_subscriber(handled), &message, 0));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("ENOBUFS");
	EXPECT_TRUE(topicdev_node_ok(node));

	topicdev_release(message);
	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.max_held = 1), CALLBACKS(),
					  &unhandled));
	ASSERT_OK(publish_range_sized(publisher, 3, 4, POOLED_SIZE));
	ASSERT_EQ(1, topicdev_receive(topicdev_task_subscriber(unhandled), &message, 0));
	/* The error message must be copied from the worker to this thread. */
	ASSERT_OK(topicdev_node_start(node, NULL));
	ASSERT_ERROR(ENOBUFS, "max_held", topicdev_node_spin(node));
	EXPECT_FALSE(topicdev_node_ok(node));
	EXPECT_LOG("");
}

static void log_tick(uint64_t missed, void *user)
{
	if (!strstr(event_log, "tick"))
		log_event("tick");
}

/* Returns true if a timer, a deadline and a rate each expire after their period. */
static bool check_timers(void)
{
	const struct topicdev_callbacks callbacks = { .on_tick = log_tick,
						      .on_deadline = log_deadline,
						      .deadline_ns = 20 * MS };
	uint64_t start_ns = get_monotonic_ns();
	struct topicdev_rate rate;
	int run_count = 0;

	/* The fixture's node is inherited from the parent process. */
	topicdev_node_close(node);
	check_result(topicdev_node_open(&node, "child", NULL));
	check_result(topicdev_node_subscribe(node, "t", NULL, &callbacks, NULL));
	check_result(topicdev_node_add_timer(node, 20 * MS, &callbacks, NULL));
	/* A timer that is armed on the wrong clock either never expires, or expires continuously. */
	while (!strstr(event_log, "tick") || !strstr(event_log, "late"))
		run_count += check_result(topicdev_node_spin_once(node, TOPICDEV_FOREVER));
	require(run_count < 10);
	check_result(topicdev_rate_start_period(&rate, 20 * MS));
	check_result(topicdev_rate_sleep(&rate));
	return get_monotonic_ns() - start_ns >= 40 * MS;
}

TEST_F(nodes, timers_work_in_a_time_namespace)
{
	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	ASSERT_EQ(0, write_file("/proc/self/timens_offsets", "monotonic 100000 0"));
	EXPECT_TRUE(wait_for_success(run_in_child(check_timers())));
}

TEST(invalid_peer_change_has_no_name)
{
	EXPECT_EQ(NULL, topicdev_peer_change_name(TOPICDEV_PEER_DIED + 1));
}

TEST_HARNESS_MAIN
