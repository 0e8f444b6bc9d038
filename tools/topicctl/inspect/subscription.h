/* SPDX-License-Identifier: MIT */
/* Receives the messages of one topic name, across successive topics, for echo, hz, bw and delay. */
#ifndef TOPICCTL_SUBSCRIPTION_H
#define TOPICCTL_SUBSCRIPTION_H

#include <topicdev.h>

#include "cli/report.h"

#define SUBSCRIPTION_BATCH_SIZE 64

/* Flushes standard output first, so that the notice appears in order with the printed messages. */
#define report_ordered_notice(...) (flush_output(), report_notice(__VA_ARGS__))

struct subscription {
	/* Set before subscription_open() by a command that has the --history option. */
	bool suggest_history;
	bool ignores_losses; /* they are counted, but not reported */

	/* For callers to read */
	const char *topic_name;
	struct topicdev_topic *topic; /* of the last message */
	uint64_t lost_count; /* up to the last message returned, or the end that followed it */
	bool has_missed_topics; /* a topic was created and ended before the subscriber attached */

	/* Private */
	struct topicdev_subscriber *subscriber;
	struct topicdev_watch *watch;
	const struct topicdev_message *batch[SUBSCRIPTION_BATCH_SIZE];
	int batch_index;
	int batch_count;
	bool draining;
	uint64_t subscriber_id;
	uint64_t last_publisher_id;
	bool topic_reached; /* the events show that the current topic admitted or refused it */
	bool publisher_left; /* so no further message may come to report a loss */
	bool events_lost;
	uint64_t unreported_missed_topics; /* not reported if the stream ends before them */
};

enum receive_result {
	RECEIVE_MESSAGE,
	RECEIVE_TIMEOUT,
	RECEIVE_END, /* the topic was closed or a stop was requested, and the queue is empty */
	RECEIVE_ERROR, /* already reported */
};

/*
 * Subscribes, installs the stop signal handlers, calls begin_interruptible_output() and prints
 * "ready". Returns an exit status.
 */
int subscription_open(struct subscription *subscription, const char *topic_name,
		      struct topicdev_subscriber_options options);
void subscription_close(struct subscription *subscription);

/*
 * Flushes standard output before it waits. Reports refusals, and losses that no message follows, on
 * standard error and continues. @message is valid until the next call.
 */
enum receive_result subscription_receive(struct subscription *subscription,
					 const struct topicdev_message **message,
					 int64_t deadline_ns);

/* Reports the losses after the last message. For a command that exits after RECEIVE_TIMEOUT. */
void subscription_report_trailing_loss(struct subscription *subscription);

#endif
