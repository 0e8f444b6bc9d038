// SPDX-License-Identifier: MIT
/*
 * Isolation under load: 500 topics of mixed sizes, one user, and a memory limit on each process.
 * One subscriber process is stopped, one is slow and one is killed again and again.
 */
#include <sys/epoll.h>
#include <sys/wait.h>

#include <linux/topic.h>

#include "memory_fixture.h"

#define MAX_TOPIC_COUNT 500
#define PUBLISHER_COUNT 2
#define ROUND_COUNT 10
#define MEMORY_MAX (128 * MIB)

enum healthy_subscriber {
	POLLING,
	SLEEPING,
	HEALTHY_COUNT
};

/* Shared by all processes. */
struct progress {
	unsigned int ready_count;
	unsigned int published_rounds[PUBLISHER_COUNT];
	unsigned int received_counts[HEALTHY_COUNT][MAX_TOPIC_COUNT];
	unsigned int message_count;
	unsigned int publish_call_count;
	unsigned int crashing_receive_count;
	bool finished;
	uint64_t stopped_loss_count;
	uint64_t slow_loss_count;
};

static struct progress *progress;
static unsigned int topic_count;
static unsigned int publish_call_count;

/* The linker sends the library's ioctl() calls here. */
int __real_ioctl(int fd, unsigned long command, void *argument);
int __wrap_ioctl(int fd, unsigned long command, void *argument)
{
	publish_call_count += command == TOPIC_IOC_PUBLISH;
	return __real_ioctl(fd, command, argument);
}

static void add_shared(unsigned int *counter, unsigned int count)
{
	__atomic_fetch_add(counter, count, __ATOMIC_RELEASE);
}

static size_t get_message_size(unsigned int topic)
{
	static const size_t sizes[] = { 16, 64, 81, 200, 324, 1000, 4096 };

	if (topic % 100 == 0)
		return 1000000;
	return topic % 25 == 1 ? 60000 : sizes[topic % ARRAY_SIZE(sizes)];
}

/* The number of messages in one round. Over all rounds, small ones overflow a default queue. */
static unsigned int get_burst_length(unsigned int topic)
{
	return get_message_size(topic) > 4096 ? 3 : 28;
}

static const char *get_topic_name(unsigned int topic)
{
	return format_name("load/", topic);
}

/* A subscriber keeps up if it has received one burst before the next is published. */
static bool has_kept_up(unsigned int topic, unsigned int round)
{
	for (unsigned int i = 0; i < HEALTHY_COUNT; i++)
		if (load_shared(&progress->received_counts[i][topic]) <
		    round * get_burst_length(topic))
			return false;
	return true;
}

static void publish_burst(struct topicdev_publisher *pub, unsigned int topic, unsigned int round)
{
	unsigned int length = get_burst_length(topic);
	size_t size = get_message_size(topic);

	require(wait_until(has_kept_up(topic, round)));
	for (uint32_t number = round * length; number < (round + 1) * length; number++)
		require((size > 60000 ? publish_loan : publish_copy)(pub, size, number).delivered >=
			HEALTHY_COUNT);
	add_shared(&progress->message_count, length);
}

static bool run_publisher(unsigned int index)
{
	static struct topicdev_publisher *pubs[MAX_TOPIC_COUNT];

	enter_cgroup(format_name("publisher", index), MEMORY_MAX);
	for (unsigned int topic = index; topic < topic_count; topic += PUBLISHER_COUNT)
		pubs[topic] = open_publisher(get_topic_name(topic));
	for (unsigned int round = 0; round < ROUND_COUNT; round++) {
		for (unsigned int topic = index; topic < topic_count; topic += PUBLISHER_COUNT)
			publish_burst(pubs[topic], topic, round);
		store_shared(&progress->published_rounds[index], round + 1);
	}
	add_shared(&progress->publish_call_count, publish_call_count);
	return true;
}

/* With @mixed_policies the queues take the three policies that do not block, in turn. */
static struct topicdev_subscriber **subscribe_to_all(const char *cgroup, bool mixed_policies)
{
	static struct topicdev_subscriber *subs[MAX_TOPIC_COUNT];

	enter_cgroup(cgroup, MEMORY_MAX);
	for (unsigned int topic = 0; topic < topic_count; topic++)
		subs[topic] =
			open_subscriber(get_topic_name(topic),
					.policy = mixed_policies ? topic % TOPICDEV_BLOCK : 0);
	add_shared(&progress->ready_count, 1);
	return subs;
}

/* Receives all that is queued, and requires that none is lost. Returns the count. */
static unsigned int drain_healthy_queue(struct topicdev_subscriber *sub, unsigned int topic,
					unsigned int *received_count)
{
	unsigned int first = *received_count, number = first;
	const struct topicdev_message *message;
	int ret;

	while ((ret = topicdev_receive(sub, &message, 0)) == 1) {
		require(!message->lost && message->size == get_message_size(topic));
		require(has_number(message, number++));
		topicdev_release(message);
	}
	require(ret == -EAGAIN);
	store_shared(received_count, number);
	return number - first;
}

static bool run_healthy_subscriber(enum healthy_subscriber kind)
{
	struct topicdev_subscriber **subs = subscribe_to_all(format_name("healthy", kind), false);
	unsigned int *received_counts = progress->received_counts[kind], remaining = 0;
	int epoll = check_result(epoll_create1(0));
	struct epoll_event event;

	for (unsigned int topic = 0; topic < topic_count; topic++) {
		event = (struct epoll_event){ .events = EPOLLIN, .data.u32 = topic };
		if (kind == SLEEPING)
			check_result(epoll_ctl(epoll, EPOLL_CTL_ADD,
					       topicdev_subscriber_fd(subs[topic]), &event));
		remaining += ROUND_COUNT * get_burst_length(topic);
	}
	for (unsigned int topic = 0; remaining; topic = (topic + 1) % topic_count) {
		if (kind == SLEEPING) {
			require(epoll_wait(epoll, &event, 1, TIMEOUT_MS) == 1);
			topic = event.data.u32;
		} else if (!topic) {
			usleep(10000);
		}
		remaining -= drain_healthy_queue(subs[topic], topic, &received_counts[topic]);
	}
	return true;
}

/* Takes one message if there is one, and requires that it is intact. The caller releases it. */
static const struct topicdev_message *try_receive(struct topicdev_subscriber *sub)
{
	const struct topicdev_message *message;

	if (topicdev_receive(sub, &message, 0) != 1)
		return NULL;
	require(has_number(message, message->sequence));
	return message;
}

/* Requires that every message of every topic is accounted for. Returns how many were lost. */
static uint64_t count_losses(struct topicdev_subscriber **subs)
{
	uint64_t total = 0;

	for (unsigned int topic = 0; topic < topic_count; topic++) {
		struct topicdev_status status = get_status(subs[topic]);
		uint64_t loss_count = status.rejected + status.dropped + status.overwritten;

		require(status.received + status.queued + loss_count ==
			ROUND_COUNT * get_burst_length(topic));
		topicdev_release(try_receive(subs[topic]));
		total += loss_count;
	}
	return total;
}

static bool run_stopped_subscriber(void)
{
	struct topicdev_subscriber **subs = subscribe_to_all("stopped", false);

	check_result(raise(SIGSTOP));
	progress->stopped_loss_count = count_losses(subs);
	return true;
}

/* Receives one message of each topic in each round. */
static bool run_slow_subscriber(void)
{
	struct topicdev_subscriber **subs = subscribe_to_all("slow", true);

	for (unsigned int round = 1; round < ROUND_COUNT; round++) {
		while (load_shared(&progress->published_rounds[0]) < round)
			usleep(20000);
		for (unsigned int topic = 0; topic < topic_count; topic++)
			topicdev_release(try_receive(subs[topic]));
	}
	while (!load_shared(&progress->finished))
		usleep(20000);
	progress->slow_loss_count = count_losses(subs);
	return true;
}

/* Subscribes to every tenth topic from @first_topic on, and releases no message. */
static bool run_crashing_subscriber(unsigned int first_topic)
{
	static struct topicdev_subscriber *subs[MAX_TOPIC_COUNT];

	enter_cgroup("crashing", MEMORY_MAX);
	for (unsigned int topic = first_topic;; topic += 10) {
		if (topic >= topic_count) {
			topic = first_topic;
			usleep(5000);
		}
		if (!subs[topic])
			subs[topic] = open_subscriber(get_topic_name(topic),
						      .policy = topic % TOPICDEV_BLOCK);
		add_shared(&progress->crashing_receive_count, !!try_receive(subs[topic]));
	}
	return true;
}

static bool has_exited(pid_t child)
{
	siginfo_t info = {};

	check_result(waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT));
	return info.si_pid;
}

/* Kills each subscriber once it holds a random number of messages. Returns how many it killed. */
static unsigned int run_crash_loop(pid_t publisher)
{
	unsigned int crash_count;
	uint64_t seed = 1;

	for (crash_count = 0; !has_exited(publisher); crash_count++) {
		unsigned int target = progress->crashing_receive_count + 1 +
				      get_random_below(&seed, topic_count / 10);
		pid_t child = run_in_child(run_crashing_subscriber(crash_count % 10));

		while (load_shared(&progress->crashing_receive_count) < target &&
		       !has_exited(publisher) && !has_exited(child))
			usleep(5000);
		kill_and_reap(child);
	}
	return crash_count;
}

FIXTURE(isolation){};

FIXTURE_SETUP(isolation)
{
	set_up_cgroups();
}

FIXTURE_TEARDOWN_PARENT(isolation)
{
	tear_down_cgroups();
}

TEST_F(isolation, healthy_subscribers_lose_nothing_beside_stopped_slow_and_crashing_ones)
{
	pid_t publishers[PUBLISHER_COUNT], healthy[HEALTHY_COUNT], stopped, slow;
	unsigned int crash_count;

	if (is_kernel("5.10"))
		SKIP(return, NO_CHARGING_REASON);
	topic_count = is_kernel("debug") ? 30 : MAX_TOPIC_COUNT;
	progress = alloc_shared_memory(sizeof(*progress));
	for (unsigned int i = 0; i < HEALTHY_COUNT; i++)
		healthy[i] = run_in_child(run_healthy_subscriber(i));
	slow = run_in_child(run_slow_subscriber());
	stopped = run_in_child(run_stopped_subscriber());
	ASSERT_TRUE(wait_until(load_shared(&progress->ready_count) == HEALTHY_COUNT + 2));
	check_result(waitid(P_PID, stopped, &(siginfo_t){}, WSTOPPED));

	for (unsigned int i = 0; i < PUBLISHER_COUNT; i++)
		publishers[i] = run_in_child(run_publisher(i));
	crash_count = run_crash_loop(publishers[0]);
	for (unsigned int i = 0; i < PUBLISHER_COUNT; i++)
		ASSERT_TRUE(wait_for_success(publishers[i]));
	for (unsigned int i = 0; i < HEALTHY_COUNT; i++)
		ASSERT_TRUE(wait_for_success(healthy[i]));
	TH_LOG("%u messages, %u of them by a system call; %u crashes; the stopped process has %lld MiB",
	       progress->message_count, progress->publish_call_count, crash_count,
	       get_cgroup_bytes("stopped") / MIB);

	store_shared(&progress->finished, true);
	check_result(kill(stopped, SIGCONT));
	EXPECT_TRUE(wait_for_success(stopped));
	EXPECT_TRUE(wait_for_success(slow));
	TH_LOG("the stopped process lost %" PRIu64 " and the slow one %" PRIu64,
	       progress->stopped_loss_count, progress->slow_loss_count);

	/* Each fault occurred, and both publish paths were used. */
	EXPECT_LT(0, progress->stopped_loss_count);
	EXPECT_LT(0, progress->slow_loss_count);
	EXPECT_LE(2, crash_count);
	EXPECT_LT(0, progress->publish_call_count);
	EXPECT_GT(progress->message_count, progress->publish_call_count);
}

TEST_HARNESS_MAIN
