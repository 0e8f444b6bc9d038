// SPDX-License-Identifier: MIT
/* The task type that passes one subscriber's messages to on_message. */
#include "receiver.h"

static void discard_message(const struct topicdev_message *message __attribute__((unused)),
			    void *user __attribute__((unused)))
{
}

static int init_subscription(struct topicdev_task *task)
{
	struct td_receiver *receiver = task->data;

	receiver->deliver = task->callbacks.on_message ?: discard_message;
	receiver->context = task->callbacks.user;
	receiver->keep = task->callbacks.keep && task->callbacks.on_message;
	return td_receiver_init(task, receiver);
}

static bool run_subscription(struct topicdev_task *task, unsigned int events)
{
	return td_receiver_run(task, task->data, events);
}

static void close_subscriber(struct topicdev_task *task)
{
	topicdev_subscriber_close(task->subscriber);
}

int topicdev_node_subscribe(struct topicdev_node *node, const char *topic,
			    const struct topicdev_subscriber_options *options,
			    const struct topicdev_callbacks *callbacks,
			    struct topicdev_task **handle)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct td_receiver),
		.run = run_subscription,
		.release = close_subscriber,
	};
	struct topicdev_task *task;
	int error = td_task_create(node, &type, callbacks, &task);

	if (!error)
		error = td_node_open_subscriber(node, &task->subscriber, topic, options, callbacks);
	return td_task_activate(task, error ?: init_subscription(task), handle);
}

int topicdev_node_add_subscriber(struct topicdev_node *node, struct topicdev_subscriber *subscriber,
				 const struct topicdev_callbacks *callbacks,
				 struct topicdev_task **handle)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct td_receiver),
		.run = run_subscription,
	};
	struct topicdev_task *task;
	int error = td_task_create(node, &type, callbacks, &task);

	if (!error)
		task->subscriber = subscriber;
	return td_task_activate(task, error ?: init_subscription(task), handle);
}
