// SPDX-License-Identifier: MIT
/* Dispatch in the calling thread: ordering, fairness, timers, removal and stopping. */
#include <sys/time.h>

#include "fixture.h"

static struct topicdev_publisher *publisher, *second_publisher;
static struct topicdev_task *task, *other_task;

TEST_F(nodes, name_and_domain_appear_in_listings)
{
	struct topicdev_node_options options = { .domain = "node-test-own" };
	struct topicdev_status *endpoints;
	struct topicdev_node *named_node;

	ASSERT_OK(topicdev_node_open(&named_node, "camera", &options));
	ASSERT_OK(topicdev_node_advertise(named_node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(named_node, "t", NULL, CALLBACKS(), NULL));
	ASSERT_EQ(2, topicdev_endpoints(options.domain, "t", &endpoints));
	EXPECT_STREQ("camera", endpoints[0].node);
	EXPECT_STREQ("camera", endpoints[1].node);
	free(endpoints);

	topicdev_node_close(named_node);
	ASSERT_EQ(0, topicdev_endpoints(options.domain, "t", &endpoints));
	free(endpoints);
}

TEST_F(nodes, defaults_fill_only_unset_options)
{
	struct topicdev_subscriber_options subscriber_options = { .node = "explicit" };
	struct topicdev_publisher_options publisher_options = { .domain = "explicit" };
	struct topicdev_node_options options = { .domain = "robot" };
	struct topicdev_node *named_node;

	ASSERT_OK(topicdev_node_open(&named_node, "camera", &options));
	topicdev_node_apply_publisher_defaults(named_node, &publisher_options);
	EXPECT_STREQ("camera", publisher_options.node);
	EXPECT_STREQ("explicit", publisher_options.domain);

	topicdev_node_apply_subscriber_defaults(named_node, &subscriber_options, NULL);
	EXPECT_STREQ("explicit", subscriber_options.node);
	EXPECT_STREQ("robot", subscriber_options.domain);
	topicdev_node_apply_subscriber_defaults(named_node, &subscriber_options,
						CALLBACKS(.on_end = log_end));
	EXPECT_FALSE(subscriber_options.follow);
	topicdev_node_apply_subscriber_defaults(named_node, &subscriber_options, CALLBACKS());
	EXPECT_TRUE(subscriber_options.follow);
	topicdev_node_close(named_node);
}

TEST_F(nodes, invalid_arguments_are_reported)
{
	struct topicdev_subscriber *subscriber;
	struct topicdev_node *invalid_node;
	char name[65] = {};

	memset(name, 'x', 64);
	ASSERT_ERROR(ENAMETOOLONG, "63 bytes", topicdev_node_open(&invalid_node, name, NULL));
	ASSERT_ERROR(EINVAL, "name", topicdev_node_open(&invalid_node, "", NULL));
	ASSERT_ERROR(EINVAL, "callbacks", topicdev_node_subscribe(node, "t", NULL, NULL, NULL));
	ASSERT_ERROR(EINVAL, "on_deadline",
		     topicdev_node_subscribe(node, "t", NULL, CALLBACKS(.deadline_ns = 1), NULL));
	ASSERT_ERROR(EINVAL, "period",
		     topicdev_node_add_timer(node, 0, CALLBACKS(.on_tick = ignore_tick), NULL));
	ASSERT_ERROR(
		EINVAL, "on_tick",
		topicdev_node_add_timer(node, MS, CALLBACKS(.on_removed = log_removed), &task));
	EXPECT_EQ(NULL, task);
	EXPECT_LOG("");

	ASSERT_OK(topicdev_subscriber_open(&subscriber, "t", NULL));
	ASSERT_OK(topicdev_node_add_subscriber(node, subscriber,
					       CALLBACKS(.on_message = log_message), &task));
	ASSERT_ERROR(EEXIST, "already",
		     topicdev_node_add_subscriber(node, subscriber, CALLBACKS(), NULL));
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(publish_range(publisher, 1, 1));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("1");
	topicdev_task_remove(task);
	topicdev_subscriber_close(subscriber);
}

TEST_F(nodes, descriptor_is_readable_while_there_is_work)
{
	int fd = topicdev_node_fd(node);

	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, CALLBACKS(.on_message = log_message),
					  NULL));
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	EXPECT_FALSE(is_readable(fd));
	EXPECT_EQ(0, topicdev_node_spin_once(node, 1));

	ASSERT_OK(publish_range(publisher, 1, 3));
	ASSERT_TRUE(is_readable(fd));
	while (is_readable(fd))
		ASSERT_OK(topicdev_node_spin_once(node, 0));
	EXPECT_LOG("1 2 3");

	topicdev_node_stop(node);
	EXPECT_TRUE(is_readable(fd));
	EXPECT_EQ(0, topicdev_node_spin_once(node, TOPICDEV_FOREVER));
}

static void count_and_republish(const struct topicdev_message *message, void *count)
{
	++*(int *)count;
	publish_range(publisher, 0, 0);
}

static void log_tick_and_remove(uint64_t missed, void *user)
{
	log_event("tick");
	topicdev_task_remove(task);
}

TEST_F(nodes, flooded_topic_does_not_starve_other_tasks)
{
	int flood_count = 0;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "flood", NULL));
	ASSERT_OK(topicdev_node_advertise(node, &second_publisher, "quiet", NULL));
	ASSERT_OK(topicdev_node_subscribe(
		node, "flood", NULL,
		CALLBACKS(.on_message = count_and_republish, .user = &flood_count), NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "quiet", NULL, CALLBACKS(.on_message = log_message),
					  NULL));
	ASSERT_OK(publish_range(publisher, 0, 9));
	ASSERT_OK(publish_range(second_publisher, 7, 7));
	EXPECT_EQ(2, topicdev_node_spin_once(node, 0));
	EXPECT_LOG("7");

	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = log_tick_and_remove),
					  &task));
	ASSERT_OK(run_until_logged("tick"));
	flood_count = 0;
	EXPECT_EQ(1, topicdev_node_spin_once(node, 0));
	EXPECT_LT(0, flood_count);
}

static void log_message_slowly(const struct topicdev_message *message, void *user)
{
	usleep(1000);
	log_message(message, user);
}

TEST_F(nodes, slow_subscriptions_run_round_robin)
{
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "a", NULL));
	ASSERT_OK(topicdev_node_advertise(node, &second_publisher, "b", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "a", NULL,
					  CALLBACKS(.on_message = log_message_slowly), NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "b", NULL,
					  CALLBACKS(.on_message = log_message_slowly), NULL));
	ASSERT_OK(publish_range(publisher, 1, 5));
	ASSERT_OK(publish_range(second_publisher, 11, 15));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("1 2 11 12 3 4 13 14 5 15");
}

struct tick_stats {
	uint64_t call_count, period_count, last_ns;
};

static void count_ticks(uint64_t missed, void *user)
{
	struct tick_stats *ticks = user;

	ticks->period_count += 1 + missed;
	ticks->last_ns = topicdev_now_ns();
	if (++ticks->call_count == 1)
		usleep(10000);
}

TEST_F(nodes, timer_accounts_for_every_period)
{
	uint64_t before_ns = topicdev_now_ns(), after_ns, last_spin_ns;
	struct tick_stats ticks = {};

	ASSERT_OK(topicdev_node_add_timer(node, 2 * MS,
					  CALLBACKS(.on_tick = count_ticks, .user = &ticks), NULL));
	after_ns = topicdev_now_ns();
	do {
		last_spin_ns = topicdev_now_ns();
		ASSERT_OK(topicdev_node_spin_once(node, TOPICDEV_FOREVER));
	} while (ticks.call_count < 20);

	EXPECT_LE(ticks.call_count + 4, ticks.period_count);
	EXPECT_LE(ticks.period_count, (ticks.last_ns - before_ns) / (2 * MS));
	EXPECT_GE(ticks.period_count, (last_spin_ns - after_ns) / (2 * MS));
}

static void remove_both_tasks(const struct topicdev_message *message, void *user)
{
	log_message(message, user);
	topicdev_task_remove(task);
	topicdev_task_remove(other_task);
	/* Reuses the structure of a task for which the dispatcher still holds an event. */
	topicdev_node_add_timer(node, 1000000 * MS, CALLBACKS(.on_tick = log_tick_and_remove),
				NULL);
	log_message(message, user);
}

TEST_F(nodes, callback_removes_itself_and_a_ready_task)
{
	struct topicdev_callbacks callbacks = { .on_message = remove_both_tasks,
						.on_removed = log_removed };
	struct topicdev_result result;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, &callbacks, &task));
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, &callbacks, &other_task));
	ASSERT_OK(publish_range_sized(publisher, 1, 3, POOLED_SIZE));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("1 removed 1 removed");
	ASSERT_OK(topicdev_publish(publisher, "", 0, &result));
	EXPECT_EQ(0, result.matched);
}

static void stop_at_second_message(const struct topicdev_message *message, void *user)
{
	log_message(message, user);
	if (get_value(message) == 2) {
		log_error(topicdev_node_spin_once(node, 0), NULL);
		topicdev_node_stop(node);
	}
}

TEST_F(nodes, stop_leaves_messages_queued)
{
	struct topicdev_callbacks callbacks = { .on_message = stop_at_second_message,
						.on_removed = log_removed };
	struct topicdev_status status;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, &callbacks, &task));
	ASSERT_OK(publish_range(publisher, 1, 5));
	EXPECT_TRUE(topicdev_node_ok(node));
	EXPECT_EQ(0, topicdev_node_spin(node));
	EXPECT_FALSE(topicdev_node_ok(node));
	ASSERT_OK(topicdev_subscriber_status(topicdev_task_subscriber(task), &status));
	EXPECT_EQ(3, status.queued);

	topicdev_node_close(node);
	node = NULL;
	EXPECT_LOG("1 2 EDEADLK removed");
}

static const struct topicdev_message *kept_messages[8];
static size_t kept_count;

static void keep_message(const struct topicdev_message *message, void *user)
{
	log_message(message, user);
	kept_messages[kept_count++] = message;
}

TEST_F(nodes, max_held_delays_messages_until_a_release)
{
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", SUBSCRIBER_OPTIONS(.max_held = 2),
					  CALLBACKS(.on_message = keep_message, .keep = true),
					  NULL));
	ASSERT_OK(publish_range_sized(publisher, 1, 4, POOLED_SIZE));
	ASSERT_OK(run_until_logged("2"));
	for (int i = 0; i < 5; i++)
		ASSERT_OK(topicdev_node_spin_once(node, MS));
	EXPECT_LOG("1 2");

	topicdev_release(kept_messages[1]);
	ASSERT_OK(run_until_logged("3"));
	EXPECT_LOG("3");
	EXPECT_EQ(1, get_value(kept_messages[0]));
}

static void stop_on_tick(uint64_t missed, void *user)
{
	topicdev_node_stop(node);
}

TEST_F(nodes, spin_returns_eintr_only_if_interruptible)
{
	struct topicdev_node_options options = { .interruptible = true };
	struct itimerval periodic = { { 0, 5000 }, { 0, 5000 } }, disarmed = {};
	struct topicdev_node *interruptible;

	signal(SIGALRM, ignore_signal);
	ASSERT_OK(topicdev_node_open(&interruptible, "interruptible", &options));
	ASSERT_OK(topicdev_node_add_timer(node, 50 * MS, CALLBACKS(.on_tick = stop_on_tick), NULL));
	setitimer(ITIMER_REAL, &periodic, NULL);
	EXPECT_EQ(0, topicdev_node_spin(node));
	EXPECT_EQ(-EINTR, topicdev_node_spin(interruptible));
	EXPECT_EQ(-EINTR, topicdev_node_spin_once(interruptible, TOPICDEV_FOREVER));
	setitimer(ITIMER_REAL, &disarmed, NULL);
	EXPECT_TRUE(topicdev_node_ok(interruptible));
	topicdev_node_close(interruptible);
}

TEST_F(nodes, signal_stops_only_nodes_with_stop_on_signal)
{
	struct topicdev_node_options options = { .stop_on_signal = true };
	const int signals[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct topicdev_node *first, *last;
		struct sigaction action;

		signal(signals[i], ignore_signal);
		ASSERT_OK(topicdev_node_open(&first, "first", &options));
		ASSERT_OK(topicdev_node_open(&last, "last", &options));
		EXPECT_TRUE(topicdev_node_ok(first));
		EXPECT_FALSE(is_readable(topicdev_node_fd(first)));

		kill(getpid(), signals[i]);
		EXPECT_EQ(0, topicdev_node_spin(first));
		topicdev_node_close(first);
		EXPECT_TRUE(is_readable(topicdev_node_fd(last)));
		EXPECT_FALSE(topicdev_node_ok(last));
		EXPECT_TRUE(topicdev_node_ok(node));
		sigaction(signals[i], NULL, &action);
		EXPECT_TRUE(action.sa_handler == SIG_DFL);

		topicdev_node_close(last);
		sigaction(signals[i], NULL, &action);
		EXPECT_TRUE(action.sa_handler == ignore_signal);
	}
}

TEST_F(nodes, forked_child_does_not_affect_parent)
{
	struct topicdev_node_options options = { .stop_on_signal = true };
	int status;
	pid_t child;

	topicdev_node_close(node);
	ASSERT_OK(topicdev_node_open(&node, "parent", &options));
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_subscribe(node, "t", NULL, CALLBACKS(.on_message = log_message),
					  NULL));
	ASSERT_OK(topicdev_node_add_timer(node, 1000000 * MS,
					  CALLBACKS(.on_tick = log_tick_and_remove), &task));
	ASSERT_OK(publish_range(publisher, 1, 1));

	child = fork();
	if (!child) {
		if (topicdev_node_ok(node) || topicdev_node_spin(node) != -EBADF ||
		    topicdev_node_fd(node) != -EBADF || topicdev_node_start(node, NULL) != -EBADF ||
		    topicdev_node_subscribe(node, "t", NULL, CALLBACKS(), NULL) != -EBADF)
			_exit(1);
		topicdev_node_stop(node);
		topicdev_task_remove(task);
		topicdev_node_close(node);
		raise(SIGTERM);
		_exit(2);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(SIGTERM, status);

	ASSERT_OK(publish_range(publisher, 2, 2));
	ASSERT_OK(run_ready_tasks());
	EXPECT_LOG("1 2");
	EXPECT_FALSE(is_readable(topicdev_node_fd(node)));
}

TEST_HARNESS_MAIN
