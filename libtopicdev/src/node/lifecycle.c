// SPDX-License-Identifier: MIT
/* Opening and closing a node. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "core/participant.h"
#include "publishers.h"
#include "stop_signal.h"
#include "task.h"
#include "workers.h"

/* @fd is level-triggered and never read, so it wakes every thread in epoll_wait(). */
static int add_stop_descriptor(struct topicdev_node *node, int fd)
{
	return epoll_ctl(node->epoll.fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN });
}

static int open_participant(struct topicdev_node *node)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = TD_EPOLL_KEY_PARTICIPANT };
	struct topic_turn turn = {};

	td_participant_open(&node->participant, node->name, node->domain);
	if (node->participant.fd < 0)
		return 0;
	/* If a session has begun, no task may run outside its turns or on the real clock. */
	if (!td_participant_update(node->participant.fd, 0, 0, &turn))
		atomic_store(&node->session_id, turn.clock.session_id);
	return epoll_ctl(node->epoll.fd, EPOLL_CTL_ADD, node->participant.fd, &event);
}

static int open_descriptors(struct topicdev_node *node)
{
	td_lock_handles();
	td_handle_add_and_unlock(&node->epoll, epoll_create1(EPOLL_CLOEXEC));
	if (node->epoll.fd >= 0) {
		td_lock_handles();
		td_handle_add_and_unlock(&node->stop_event, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	}
	if (node->stop_event.fd < 0 || add_stop_descriptor(node, node->stop_event.fd) ||
	    open_participant(node))
		return td_fail(errno, "cannot open node '%s': %m", node->name);
	if (!node->stop_on_signal)
		return 0;

	node->signal_fd = td_stop_signal_get();
	if (node->signal_fd < 0)
		return node->signal_fd;
	if (add_stop_descriptor(node, node->signal_fd))
		return td_fail(errno, "cannot enable stop_on_signal for node '%s': %m", node->name);
	return 0;
}

static void init_locks(struct topicdev_node *node)
{
	pthread_mutexattr_t attributes;

	/* Real-time workers share node->lock with normal threads: avoid priority inversion. */
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&node->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_init(&node->workers_lock, NULL);
	pthread_mutex_init(&node->turn_lock, NULL);
	pthread_cond_init(&node->task_destroyed, NULL);
}

int topicdev_node_open(struct topicdev_node **handle, const char *name,
		       const struct topicdev_node_options *options)
{
	static const struct topicdev_node_options defaults;
	struct topicdev_node *node;
	int error;

	*handle = NULL;
	options = options ?: &defaults;
	error = td_check_reserved(options->reserved);
	if (error)
		return error;
	if (!name || !*name)
		return td_fail(EINVAL, "the node name must not be empty");
	if (strlen(name) >= sizeof(node->name))
		return td_fail(ENAMETOOLONG, "the node name must be at most %zu bytes, not %zu",
			       sizeof(node->name) - 1, strlen(name));

	node = calloc(1, sizeof(*node));
	if (node && options->domain)
		node->domain = strdup(options->domain);
	if (!node || (options->domain && !node->domain)) {
		free(node);
		return td_fail(ENOMEM, "cannot open node '%s': out of memory", name);
	}
	memcpy(node->name, name, strlen(name) + 1);
	node->stop_on_signal = options->stop_on_signal;
	node->interruptible = options->interruptible;
	node->stop_event.fd = -1;
	node->participant.fd = -1;
	node->signal_fd = -1;
	init_locks(node);

	error = open_descriptors(node);
	if (error)
		topicdev_node_close(node);
	else
		*handle = node;
	return error;
}

void topicdev_node_close(struct topicdev_node *node)
{
	if (!node)
		return;

	if (!td_node_is_inherited(node)) {
		topicdev_node_stop(node);
		td_node_join_workers(node);
	}
	td_node_free_tasks(node);
	td_node_close_owned_publishers(node);
	if (!td_node_is_inherited(node)) {
		if (node->signal_fd >= 0)
			td_stop_signal_put();
		td_handle_close(&node->participant);
		td_handle_close(&node->stop_event);
		td_handle_close(&node->epoll);
		pthread_cond_destroy(&node->task_destroyed);
		pthread_mutex_destroy(&node->workers_lock);
		pthread_mutex_destroy(&node->turn_lock);
		pthread_mutex_destroy(&node->lock);
	}
	free(node->workers);
	free(node->error_message);
	free(node->domain);
	free(node);
}
