// SPDX-License-Identifier: MIT
/* Dispatch on worker threads. Some variables are non-atomic so that TSan checks the ordering. */
#include <sched.h>
#include <sys/resource.h>

#include "fixture.h"

#define WORKERS(...) (&(struct topicdev_workers){ __VA_ARGS__ })

static struct topicdev_publisher *publisher;
static atomic_int finished_count, entered_count;

struct stream {
	int next_value, out_of_order_count;
};

static void check_order(const struct topicdev_message *message, void *user)
{
	struct stream *stream = user;

	stream->out_of_order_count += get_value(message) != stream->next_value;
	if (!(stream->next_value % 64))
		sched_yield();
	stream->next_value++;
}

static void count_finished(void *user)
{
	finished_count++;
}

TEST_F(nodes, each_subscriber_receives_all_messages_in_order)
{
	struct stream streams[6] = {};

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t",
					  PUBLISHER_OPTIONS(.allow_blocking = true)));
	ASSERT_OK(topicdev_node_start(node, WORKERS(.count = 4)));
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		ASSERT_OK(topicdev_node_subscribe(
			node, "t", SUBSCRIBER_OPTIONS(.policy = TOPICDEV_BLOCK, .depth = 32),
			CALLBACKS(.on_message = check_order, .on_end = count_finished,
				  .user = &streams[i]),
			NULL));
	ASSERT_OK(publish_range(publisher, 0, 499));
	ASSERT_OK(publish_range_sized(publisher, 500, 599, POOLED_SIZE));
	ASSERT_OK(topicdev_close_topic(publisher));
	require(wait_until(finished_count == ARRAY_SIZE(streams)));
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		EXPECT_EQ(600, streams[i].next_value);
		EXPECT_EQ(0, streams[i].out_of_order_count);
	}
}

static void remove_other_task(uint64_t missed, void *user)
{
	entered_count++;
	require(wait_until(entered_count >= 3));
	topicdev_task_remove(*(struct topicdev_task **)user);
	entered_count++;
	require(wait_until(entered_count >= 5));
}

TEST_F(nodes, two_running_callbacks_remove_each_other)
{
	struct topicdev_task *tasks[2];

	for (int i = 0; i < 2; i++)
		ASSERT_OK(topicdev_node_add_timer(node, MS,
						  CALLBACKS(.on_tick = remove_other_task,
							    .on_removed = count_finished,
							    .user = &tasks[!i]),
						  &tasks[i]));
	ASSERT_OK(topicdev_node_start(node, WORKERS(.count = 3)));
	entered_count++;
	require(wait_until(finished_count == 2));
	EXPECT_EQ(5, atomic_load(&entered_count));
}

static void run_slow_tick(uint64_t missed, void *running)
{
	*(bool *)running = true;
	entered_count++;
	usleep(20000);
	*(bool *)running = false;
}

TEST_F(nodes, removal_and_spin_wait_for_the_callback)
{
	bool running = false;
	struct topicdev_callbacks callbacks = { .on_tick = run_slow_tick,
						.on_removed = count_finished,
						.user = &running };
	struct topicdev_task *task;

	ASSERT_OK(topicdev_node_start(node, NULL));
	ASSERT_OK(topicdev_node_add_timer(node, MS, &callbacks, &task));
	require(wait_until(entered_count));
	topicdev_task_remove(task);
	EXPECT_FALSE(running);
	EXPECT_EQ(1, atomic_load(&finished_count));

	entered_count = 0;
	ASSERT_OK(topicdev_node_add_timer(node, MS, &callbacks, NULL));
	require(wait_until(entered_count));
	topicdev_node_stop(node);
	EXPECT_EQ(0, topicdev_node_spin(node));
	EXPECT_FALSE(running);
	topicdev_node_close(node);
	node = NULL;
}

static void publish_on_tick(uint64_t missed, void *user)
{
	publish_range(publisher, 0, 0);
}

static void count_message(const struct topicdev_message *message, void *counter)
{
	++*(int *)counter;
	entered_count++;
}

static void free_counter(void *counter)
{
	free(counter);
	finished_count++;
}

TEST_F(nodes, tasks_are_added_and_removed_under_load)
{
	struct topicdev_task *tasks[4] = {};
	unsigned int seed = 1;

	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t", NULL));
	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = publish_on_tick), NULL));
	ASSERT_OK(topicdev_node_start(node, WORKERS(.count = 3)));
	for (int i = 0; i < 60; i++) {
		struct topicdev_task **task = &tasks[rand_r(&seed) % ARRAY_SIZE(tasks)];
		int previous_count = entered_count;

		topicdev_task_remove(*task);
		ASSERT_OK(topicdev_node_subscribe(node, "t", NULL,
						  CALLBACKS(.on_message = count_message,
							    .on_removed = free_counter,
							    .user = calloc(1, sizeof(int))),
						  task));
		require(wait_until(entered_count != previous_count));
	}
	topicdev_node_close(node);
	node = NULL;
	EXPECT_EQ(60, atomic_load(&finished_count));
}

static void log_scheduling(uint64_t missed, void *user)
{
	struct sched_param parameters;
	cpu_set_t cpus;
	sigset_t blocked;

	sched_getparam(0, &parameters);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	log_event("fifo:%d priority:%d cpus:%d cpu:%d blocked:%d",
		  sched_getscheduler(0) == SCHED_FIFO, parameters.sched_priority, CPU_COUNT(&cpus),
		  sched_getcpu(), sigismember(&blocked, SIGINT));
	topicdev_node_stop(node);
}

TEST_F(nodes, workers_use_requested_priority_and_affinity)
{
	unsigned int cpu = sched_getcpu();
	char expected[64];

	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = log_scheduling), NULL));
	ASSERT_OK(topicdev_node_start(node, WORKERS(.priority = 7, .cpus = &cpu, .cpu_count = 1)));
	ASSERT_ERROR(EALREADY, "already", topicdev_node_start(node, NULL));
	ASSERT_OK(topicdev_node_spin(node));
	snprintf(expected, sizeof(expected), "fifo:1 priority:7 cpus:1 cpu:%u blocked:1", cpu);
	EXPECT_LOG(expected);
}

TEST_F(nodes, failed_start_is_reported_and_can_be_retried)
{
	unsigned int nonexistent_cpu = 8000;

	ASSERT_ERROR(EINVAL, "1 to 99", topicdev_node_start(node, WORKERS(.priority = 100)));
	ASSERT_ERROR(EINVAL, "1024", topicdev_node_start(node, WORKERS(.count = 5000)));
	ASSERT_ERROR(EINVAL, "processors",
		     topicdev_node_start(node, WORKERS(.cpus = &nonexistent_cpu, .cpu_count = 1)));
	ASSERT_OK(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){}));
	ASSERT_OK(seteuid(65534));
	ASSERT_ERROR(EPERM, "CAP_SYS_NICE", topicdev_node_start(node, WORKERS(.priority = 1)));
	ASSERT_OK(seteuid(0));

	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = log_scheduling), NULL));
	ASSERT_OK(topicdev_node_start(node, NULL));
	ASSERT_OK(topicdev_node_spin(node));
	EXPECT_NE(NULL, strstr(event_log, "fifo:0"));
}

static void publish_beyond_depth(uint64_t missed, void *user)
{
	entered_count++;
	log_error(publish_range(publisher, 1, 2), NULL);
}

TEST_F(nodes, signal_stops_worker_blocked_by_stalled_subscriber)
{
	struct topicdev_node_options options = { .stop_on_signal = true };
	struct topicdev_subscriber *stalled;

	topicdev_node_close(node);
	ASSERT_OK(topicdev_node_open(&node, "blocked", &options));
	ASSERT_OK(topicdev_node_advertise(node, &publisher, "t",
					  PUBLISHER_OPTIONS(.allow_blocking = true)));
	ASSERT_OK(topicdev_subscriber_open(
		&stalled, "t", SUBSCRIBER_OPTIONS(.policy = TOPICDEV_BLOCK, .depth = 1)));
	ASSERT_OK(topicdev_node_add_timer(node, MS, CALLBACKS(.on_tick = publish_beyond_depth),
					  NULL));
	ASSERT_OK(topicdev_node_start(node, WORKERS(.count = 2)));
	require(wait_until(entered_count));
	kill(getpid(), SIGTERM);
	EXPECT_EQ(0, topicdev_node_spin(node));
	EXPECT_LOG("EPIPE");
	topicdev_subscriber_close(stalled);
}

TEST_HARNESS_MAIN
