/* SPDX-License-Identifier: MIT */
/* The subscribers of a fusion or a synchronizer, and the two messages that it holds of each. */
#ifndef TOPICDEV_NODE_INPUTS_H
#define TOPICDEV_NODE_INPUTS_H

#include <topicdev/fusion.h>

/* For the Python binding, whose messages may outlive both the callback and the task. */
struct td_message_wrapper {
	/* Takes ownership of @message. Returns a proxy for it, or NULL to skip the message. */
	const struct topicdev_message *(*wrap)(size_t input, const struct topicdev_message *message,
					       void *user);
	/* Drops the task's reference to @proxy, which may be NULL. May follow on_removed. */
	void (*release)(const struct topicdev_message *proxy);
};

/* The arrays are indexed by input. */
struct td_inputs {
	const struct td_message_wrapper *wrapper; /* may be NULL */
	size_t count;
	struct topicdev_subscriber *subscribers[TOPICDEV_MAX_INPUTS];
	const struct topicdev_message *current[TOPICDEV_MAX_INPUTS];
	const struct topicdev_message *lookahead[TOPICDEV_MAX_INPUTS]; /* follows current */
	bool has_received_frame[TOPICDEV_MAX_INPUTS]; /* the last message had dma-bufs */
};

/* Checks @count and on_fused. @task_kind names the task in error messages. */
int td_inputs_init(struct topicdev_task *task, struct td_inputs *inputs, size_t count,
		   const char *task_kind);

/* Opens a subscriber that evicts old messages and can hold two, and adds it to the epoll set. */
int td_input_open(struct topicdev_task *task, const struct topicdev_input *input, bool follow,
		  struct topicdev_subscriber **subscriber);

/* Unless @wrapper is NULL, transfers the subscribers to the caller through @subscribers. */
void td_inputs_set_wrapper(struct td_inputs *inputs, const struct td_message_wrapper *wrapper,
			   struct topicdev_subscriber **subscribers);

const struct topicdev_message *td_inputs_wrap(const struct topicdev_task *task,
					      const struct td_inputs *inputs, size_t index,
					      const struct topicdev_message *message);

/*
 * Receives into the empty lookahead[@index] without waiting, and returns the result of
 * topicdev_receive(). Recoverable errors are reported to on_error, and the receive is repeated.
 */
int td_inputs_receive(struct topicdev_task *task, struct td_inputs *inputs, size_t index);

/* Releases *@message, which may be NULL, and sets it to NULL. */
void td_inputs_release(const struct td_inputs *inputs, const struct topicdev_message **message);

/* Releases current[@index], and moves lookahead[@index] there. */
void td_inputs_advance(struct td_inputs *inputs, size_t index);

void td_inputs_close(struct td_inputs *inputs);

#endif
