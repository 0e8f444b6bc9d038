/* SPDX-License-Identifier: MIT */
/*
 * The state of a node, which every file in this directory uses. Each layer below depends only on
 * the layers above it in this list:
 *
 *   stop_generation, stop_signal, dispatch_stack   process-wide and thread-local state
 *   node, defaults                                 the node's state, stop and endpoint options
 *   task, peers, departures, receiver, inputs      the parts that task types share
 *   subscription, fusion, synchronizer, timer,     the task types
 *   publishers, service_task
 *   turn, dispatch, workers, spin                  the threads that run tasks
 *   lifecycle                                      open and close
 */
#ifndef TOPICDEV_NODE_NODE_H
#define TOPICDEV_NODE_NODE_H

#include <pthread.h>
#include <stdatomic.h>

#include <topicdev/node.h>

#include "core/handle.h"

/* The keys of the node's own descriptors in its epoll set. Every other key belongs to a task. */
#define TD_EPOLL_KEY_STOP 0
#define TD_EPOLL_KEY_PARTICIPANT 1

struct topicdev_node {
	char name[64];
	char *domain;
	bool stop_on_signal;
	bool interruptible;
	struct td_handle epoll;
	struct td_handle stop_event;
	int signal_fd; /* shared by all nodes; -1 without stop_on_signal */
	atomic_bool stopped;
	atomic_bool has_workers;

	struct td_handle
		participant; /* for lockstep sessions; participant.fd is -1 without /dev/topic */
	_Atomic uint64_t session_id; /* 0 outside a session; written under turn_lock */
	pthread_mutex_t turn_lock; /* held during the callbacks of a turn; taken before lock */
	bool clock_changed; /* the tasks have not run since session_id changed; turn_lock */

	pthread_mutex_t lock; /* never held during a callback */
	pthread_cond_t task_destroyed;
	struct topicdev_task *tasks; /* every allocated task, including free_tasks */
	struct topicdev_task *free_tasks;
	uint64_t last_task_serial;
	struct td_owned_publisher *owned_publishers;
	int error; /* the first error that stopped the node */
	char *error_message;

	pthread_mutex_t workers_lock; /* taken before lock */
	pthread_t *workers;
	unsigned int worker_count;
};

/* True in a forked child, where threads that no longer exist may hold the node's locks. */
static inline bool td_node_is_inherited(const struct topicdev_node *node)
{
	return td_handle_is_inherited(&node->epoll);
}

static inline int td_node_check_usable(const struct topicdev_node *node)
{
	return td_node_is_inherited(node) ? td_fail_inherited() : 0;
}

/* Stops @node, and saves @error and the calling thread's error message for the spin functions. */
void td_node_fail(struct topicdev_node *node, int error);

/* Returns the saved error or 0, and copies its message to the calling thread. */
int td_node_get_error(struct topicdev_node *node);

#endif
