/* SPDX-License-Identifier: MIT */
/*
 * The receive loop of subscriptions and fusions. It reads task->subscriber, and reports losses,
 * missed deadlines and peer changes at their positions among the messages.
 */
#ifndef TOPICDEV_NODE_RECEIVER_H
#define TOPICDEV_NODE_RECEIVER_H

#include "task.h"

struct td_receiver {
	/* Set by the task type */
	void (*deliver)(const struct topicdev_message *message, void *context);
	void *context;
	bool keep; /* deliver() takes ownership of each message */

	bool has_stream_callbacks; /* on_lost or on_deadline is set */
	bool drained; /* the last run ended with an empty queue */
	uint32_t depth;
	uint64_t delivered_count;

	uint64_t lost_total; /* the sum of message->lost */
	uint64_t lost_reported;
	uint64_t next_loss_check; /* a value of delivered_count */

	uint64_t deadline_ns; /* on the clock of publish times */
	uint64_t session_id; /* of that clock */
	bool timer_expired;

	struct topicdev_peers peers;
	struct topicdev_peers peers_reported;
	uint64_t next_peer_report; /* a value of delivered_count */
	bool peers_valid;
};

/*
 * Opens a subscriber with the node's defaults. @options may be NULL, and @callbacks is as for
 * topicdev_node_apply_subscriber_defaults().
 */
int td_node_open_subscriber(struct topicdev_node *node, struct topicdev_subscriber **subscriber,
			    const char *topic, const struct topicdev_subscriber_options *options,
			    const struct topicdev_callbacks *callbacks);

/* Returns true if @result, from topicdev_receive(), is a refusal or a failed conversion. */
bool td_is_recoverable_error(struct topicdev_subscriber *subscriber, int result);

int td_receiver_init(struct topicdev_task *task, struct td_receiver *receiver);

/* Runs for one time slice. Returns true if messages may remain. */
bool td_receiver_run(struct topicdev_task *task, struct td_receiver *receiver, unsigned int events);

#endif
