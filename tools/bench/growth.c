// SPDX-License-Identifier: MIT
/*
 * The growth workload: the cost of one topicdev call as subscribers or topics are added. One process
 * holds every handle, so that the time includes no wake-ups. The job's variant selects the call.
 *
 * Publishing uses the ioctl directly, because with credit the fan-out is deferred to a later call.
 */
#include <sys/ioctl.h>

#include <linux/topic.h>

#include "payload.h"
#include "topicdev_handles.h"
#include "workload.h"

/* A prime, so that successive rounds select topics throughout the registry. */
#define TOPIC_SHUFFLE 7919

struct growth {
	const struct run *run;
	struct topicdev_publisher *publisher; /* of the first topic, which has the subscribers */
	struct topicdev_subscriber *subscribers[MAX_SUBSCRIBERS];
	struct iovec message;
	uint64_t published_count;
};

/* Returns the message's publish time. */
static uint64_t receive_on_all_subscribers(struct growth *growth, uint64_t tag)
{
	const struct job *job = &growth->run->job;
	uint64_t published_ns = 0;

	for (unsigned int i = 0; i < job->subscribers; i++) {
		const struct topicdev_message *message;

		if (!check(topicdev_receive(growth->subscribers[i], &message, 0)))
			errx(1, "the topic ended early");
		check_payload(make_iovec(message->data, message->size), job->size, tag, WORD_SIZE);
		published_ns = message->publish_time_ns;
		topicdev_release(message);
	}
	return published_ns;
}

/* Publishes the message @count times with one system call. */
static struct topic_result publish_by_ioctl(const struct growth *growth, unsigned int count)
{
	static struct topic_message messages[MAX_BURST];
	struct topic_publish args = { .messages = (uintptr_t)messages, .count = count };

	for (unsigned int i = 0; i < count; i++)
		messages[i] = (struct topic_message){ .data = (uintptr_t)growth->message.iov_base,
						      .size = growth->message.iov_len };
	if (ioctl(topicdev_publisher_fd(growth->publisher), TOPIC_IOC_PUBLISH, &args) != (int)count)
		err(1, "TOPIC_IOC_PUBLISH");
	return args.result;
}

static void time_publish(struct growth *growth, struct round_state *rounds)
{
	const struct job *job = &growth->run->job;
	uint64_t tag = make_payload_tag(0, growth->published_count++), start_ns;
	struct topic_result result;

	fill_payload(growth->message, tag, WORD_SIZE);
	start_ns = get_time_ns();
	result = publish_by_ioctl(growth, 1);
	record_sample(rounds, start_ns, get_time_ns());

	if (result.delivered + result.rejected != job->subscribers + job->stalled)
		errx(1, "a publish matched %u subscribers", result.delivered + result.rejected);
	receive_on_all_subscribers(growth, tag);
}

/*
 * Measures an upper bound on the hold time of the topic's lock. The kernel reads the publish time
 * just after it takes the lock, and unlocks before the next publish time or before the call returns.
 */
static void time_lock_hold(struct growth *growth, struct round_state *rounds)
{
	const struct job *job = &growth->run->job;
	uint64_t tag = make_payload_tag(0, growth->published_count++), end_ns, from_ns,
		 longest_ns = 0;

	fill_payload(growth->message, tag, WORD_SIZE);
	publish_by_ioctl(growth, job->burst);
	end_ns = get_time_ns();

	from_ns = receive_on_all_subscribers(growth, tag);
	for (unsigned int i = 1; i <= job->burst; i++) {
		uint64_t until_ns =
			i < job->burst ? receive_on_all_subscribers(growth, tag) : end_ns;

		if (until_ns - from_ns > longest_ns)
			longest_ns = until_ns - from_ns;
		from_ns = until_ns;
	}
	record_sample(rounds, end_ns - longest_ns, end_ns);

	/* Stalled queues that evict must be full again for the next round. */
	for (unsigned int i = job->burst; job->stalled && i < QUEUE_DEPTH; i++) {
		publish_by_ioctl(growth, 1);
		receive_on_all_subscribers(growth, tag);
	}
}

static void time_lookup(struct growth *growth, struct round_state *rounds)
{
	const struct run *run = growth->run;
	struct topicdev_topic *topic;
	char name[NAME_SIZE];
	uint64_t start_ns;

	format_topic_name(name, run->name, rounds->count * TOPIC_SHUFFLE % run->job.topics);
	start_ns = get_time_ns();
	check(topicdev_describe(NULL, name, &topic));
	record_sample(rounds, start_ns, get_time_ns());
	free(topic);
}

static void time_list(struct growth *growth, struct round_state *rounds)
{
	struct topicdev_filter filter = { .prefix = growth->run->name };
	uint64_t start_ns = get_time_ns();
	struct topicdev_topic *topics;
	unsigned int count = check(topicdev_list(&filter, &topics));

	record_sample(rounds, start_ns, get_time_ns());
	if (count != growth->run->job.topics)
		errx(1, "topicdev_list() returned %u topics", count);
	free(topics);
}

static const struct call {
	const char *name;
	void (*measure)(struct growth *growth, struct round_state *rounds);
} calls[] = { { "publish", time_publish },
	      { "hold", time_lock_hold },
	      { "lookup", time_lookup },
	      { "list", time_list } };

static void run_growth(struct run *run, unsigned int call)
{
	const struct job *job = &run->job;
	struct growth growth = { .run = run,
				 .message = make_iovec(allocate_zeroed(job->size), job->size) };
	struct round_state rounds = { .run = run };

	growth.publisher = open_publisher(job, run->name, 0);
	for (unsigned int topic = 1; topic < job->topics; topic++)
		open_publisher(job, run->name, topic);

	for (unsigned int i = 0; i < job->stalled; i++)
		open_subscriber(job, run->name, 0);
	for (unsigned int i = 0; job->stalled && i < QUEUE_DEPTH; i++)
		publish_by_ioctl(&growth, 1);
	for (unsigned int i = 0; i < job->subscribers; i++)
		growth.subscribers[i] = open_subscriber(job, run->name, 0);

	while (start_next_round(&rounds))
		calls[call].measure(&growth, &rounds);
	free(growth.message.iov_base);
}

void start_growth(struct run *run)
{
	for (unsigned int call = 0; call < ARRAY_SIZE(calls); call++) {
		if (streq(run->job.variant, calls[call].name)) {
			spawn_child(run_growth, run, call, 0);
			return;
		}
	}
	errx(2,
	     "the growth workload requires variant=publish, variant=hold, variant=lookup or variant=list");
}
