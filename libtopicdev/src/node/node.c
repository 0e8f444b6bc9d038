// SPDX-License-Identifier: MIT
/* Reading a node's state, and stopping the node. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "node.h"
#include "stop_generation.h"
#include "stop_signal.h"

const char *topicdev_node_name(const struct topicdev_node *node)
{
	return node->name;
}

const char *topicdev_node_domain(const struct topicdev_node *node)
{
	return node->domain;
}

int topicdev_node_fd(const struct topicdev_node *node)
{
	return td_handle_get_fd(&node->epoll);
}

void topicdev_node_stop(struct topicdev_node *node)
{
	int saved_errno = errno;

	if (td_node_is_inherited(node) || atomic_exchange(&node->stopped, true))
		return;
	td_advance_stop_generation();
	eventfd_write(node->stop_event.fd, 1);
	errno = saved_errno;
}

bool topicdev_node_ok(const struct topicdev_node *node)
{
	return !td_node_is_inherited(node) && !atomic_load(&node->stopped) &&
	       !(node->stop_on_signal && td_stop_signal_is_received());
}

void td_node_fail(struct topicdev_node *node, int error)
{
	pthread_mutex_lock(&node->lock);
	if (!node->error) {
		node->error = error;
		node->error_message = strdup(topicdev_last_error());
	}
	pthread_mutex_unlock(&node->lock);
	topicdev_node_stop(node);
}

int td_node_get_error(struct topicdev_node *node)
{
	/* A callback may have forked since the caller's check. */
	int error = td_node_check_usable(node);

	if (error)
		return error;
	pthread_mutex_lock(&node->lock);
	if (node->error)
		error = td_fail(-node->error, "%s", node->error_message ?: "a task failed");
	pthread_mutex_unlock(&node->lock);
	return error;
}
