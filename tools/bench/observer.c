// SPDX-License-Identifier: MIT
/*
 * An additional topicdev subscriber of a burst workload's first topic. Rounds do not wait for it,
 * so the job measures only its cost to the publisher. The job's observer key selects it.
 */
#include <errno.h>
#include <unistd.h>

#include "bench.h"
#include "topicdev_handles.h"

#define RECORDING_PATH "/tmp/observer.mcap"
#define POLL_INTERVAL_US 10000
#define RECEIVE_TIMEOUT_NS 100000000

static const struct topicdev_subscriber_options keep_latest = {
	.policy = TOPICDEV_KEEP_LATEST,
	.depth = 1,
};

static void run_subscriber(struct run *run, const char *topic,
			   const struct topicdev_subscriber_options *options, bool reads)
{
	struct topicdev_subscriber *subscriber;

	check(topicdev_subscriber_open(&subscriber, topic, options));
	increment_counter(&run->observer_count);
	while (reads && !run->finished_count) {
		const struct topicdev_message *message;
		int count = topicdev_receive(subscriber, &message, RECEIVE_TIMEOUT_NS);

		if (count != -ETIMEDOUT && check(count))
			topicdev_release(message);
	}
	wait_for_counter(&run->finished_count, 1);
	topicdev_subscriber_close(subscriber);
}

static unsigned int count_subscribers(const char *topic)
{
	struct topicdev_status *endpoints;
	int endpoint_count = check(topicdev_endpoints(NULL, topic, &endpoints));
	unsigned int count = 0;

	for (int i = 0; i < endpoint_count; i++)
		count += endpoints[i].role == TOPICDEV_SUBSCRIBER;
	free(endpoints);
	return count;
}

static void run_recorder(struct run *run, const char *topic)
{
	pid_t recorder = fork_child();

	if (!recorder)
		exec_program(PROGRAM_TOPICCTL, (const char *[]){ "topicctl", "record", topic, "-o",
								 RECORDING_PATH, NULL });
	while (count_subscribers(topic) <= run->job.subscribers) {
		check_running(recorder, "topicctl record");
		usleep(POLL_INTERVAL_US);
	}
	increment_counter(&run->observer_count);
	wait_for_counter(&run->finished_count, 1);
	check_running(recorder, "topicctl record");
	kill_program(recorder);
	remove_files(RECORDING_PATH);
}

void run_observer(struct run *run, unsigned int index)
{
	const char *kind = run->job.observer;
	char topic[NAME_SIZE];

	format_topic_name(topic, run->name, 0);
	wait_for_counter(&run->subscribed_count, run->job.subscribers);
	if (streq(kind, "stalled"))
		run_subscriber(run, topic, NULL, false);
	else if (streq(kind, "stalled-keep-latest"))
		run_subscriber(run, topic, &keep_latest, false);
	else if (streq(kind, "keep-latest"))
		run_subscriber(run, topic, &keep_latest, true);
	else if (streq(kind, "recorder"))
		run_recorder(run, topic);
	else
		errx(2,
		     "observer must be stalled, stalled-keep-latest, keep-latest or recorder, not '%s'",
		     kind);
}
