// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "base/error.h"
#include "peers.h"
#include "publishers.h"
#include "task.h"

struct td_owned_publisher {
	struct topicdev_publisher *publisher;
	struct td_owned_publisher *next;
};

int topicdev_node_advertise(struct topicdev_node *node, struct topicdev_publisher **publisher,
			    const char *topic, const struct topicdev_publisher_options *options)
{
	struct topicdev_publisher_options effective_options = {};
	int error = td_node_check_usable(node);
	struct td_owned_publisher *owned;

	*publisher = NULL;
	if (error)
		return error;
	owned = malloc(sizeof(*owned));
	if (!owned)
		return td_fail(ENOMEM, "cannot add a publisher to node '%s': out of memory",
			       node->name);

	if (options)
		effective_options = *options;
	topicdev_node_apply_publisher_defaults(node, &effective_options);
	error = topicdev_publisher_open(publisher, topic, &effective_options);
	if (error) {
		free(owned);
		return error;
	}

	owned->publisher = *publisher;
	pthread_mutex_lock(&node->lock);
	owned->next = node->owned_publishers;
	node->owned_publishers = owned;
	pthread_mutex_unlock(&node->lock);
	return 0;
}

static bool run_publisher_task(struct topicdev_task *task, unsigned int events)
{
	struct topicdev_peers *reported = task->data, current;
	int error;

	if (!task->callbacks.on_peer || !(events & (TD_TASK_PEERS_CHANGED | TD_TASK_TIMER_EXPIRED)))
		return false;
	error = topicdev_publisher_peers(task->publisher, &current);
	if (error < 0)
		td_task_fail(task, error);
	else
		td_report_peer_changes(task, reported, &current);
	return false;
}

static int init_publisher_task(struct topicdev_task *task, struct topicdev_publisher *publisher)
{
	int error;

	pthread_mutex_lock(&task->node->lock);
	task->publisher = publisher;
	pthread_mutex_unlock(&task->node->lock);
	if (!task->callbacks.on_peer)
		return 0;

	error = td_task_add_descriptor(task, topicdev_publisher_fd(publisher), EPOLLPRI);
	error = error ?: td_task_create_timer(task);
	/* Schedule a first run, which reports the subscribers that are already attached. */
	if (!error)
		td_task_arm_timer(task, TD_EXPIRE_NOW);
	return error;
}

int topicdev_node_add_publisher(struct topicdev_node *node, struct topicdev_publisher *publisher,
				const struct topicdev_callbacks *callbacks,
				struct topicdev_task **handle)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct topicdev_peers),
		.run = run_publisher_task,
	};
	struct topicdev_task *task;
	int error = td_task_create(node, &type, callbacks, &task);

	error = error ?: init_publisher_task(task, publisher);
	return td_task_activate(task, error, handle);
}

void td_node_shut_down_publishers(struct topicdev_node *node)
{
	pthread_mutex_lock(&node->lock);
	for (struct td_owned_publisher *owned = node->owned_publishers; owned; owned = owned->next)
		topicdev_publisher_shutdown(owned->publisher);
	for (struct topicdev_task *task = node->tasks; task; task = task->next) {
		if (task->publisher)
			topicdev_publisher_shutdown(task->publisher);
		/* A worker can also be blocked in a call. */
		if (task->client)
			topicdev_client_shutdown(task->client);
	}
	pthread_mutex_unlock(&node->lock);
}

void td_node_close_owned_publishers(struct topicdev_node *node)
{
	while (node->owned_publishers) {
		struct td_owned_publisher *owned = node->owned_publishers;

		node->owned_publishers = owned->next;
		topicdev_publisher_close(owned->publisher);
		free(owned);
	}
}
