/* SPDX-License-Identifier: MIT */
/*
 * A task is a set of descriptors in the node's edge-triggered epoll set, and the callbacks for
 * them. A thread that receives an event claims the task with one atomic operation and runs it. If
 * another thread holds the claim, the event is recorded in the task's state for that thread. A task
 * with remaining work moves to the tail of epoll's ready list, which gives round-robin scheduling
 * and keeps the node's descriptor readable.
 *
 * A thread may still hold an event of a task that has been removed. Therefore a struct
 * topicdev_task is reused, but not freed before its node, and every task type tolerates a spurious
 * run.
 */
#ifndef TOPICDEV_NODE_TASK_H
#define TOPICDEV_NODE_TASK_H

#include <topicdev/fusion.h>
#include <topicdev/service.h>

#include "node.h"

/* Bits of topicdev_task.state. The first four are the events since the last run. */
#define TD_TASK_READABLE (1U << 0)
#define TD_TASK_PEERS_CHANGED (1U << 1)
#define TD_TASK_TIMER_EXPIRED (1U << 2)
/* A lockstep session has begun or ended. Stored times are invalid, and the timer is disarmed. */
#define TD_TASK_CLOCK_CHANGED (1U << 3)
#define TD_TASK_CLAIMED (1U << 4)
#define TD_TASK_REMOVED (1U << 5)

/* An expiry time in the past. timerfd_settime() would treat 0 as "disarm". */
#define TD_EXPIRE_NOW 1

struct td_task_type {
	size_t data_size;
	/* Returns true if work may remain. */
	bool (*run)(struct topicdev_task *task, unsigned int events);
	/* Optional. Also called after a failed initialisation. */
	void (*release)(struct topicdev_task *task);
};

struct topicdev_task {
	atomic_uint state;
	_Atomic uint64_t skip_count; /* of a fusion */
	struct topicdev_node *node;
	_Atomic uint64_t
		session_expiry_ns; /* replaces the timer in a lockstep session; 0 for none */
	atomic_bool has_more_work; /* the result of the last run */
	atomic_bool waits_for_turns; /* all of its descriptors take part in lockstep sessions */

	/* Protected by node->lock */
	struct topicdev_task *next;
	struct topicdev_task *next_free;
	struct topicdev_publisher *publisher;
	struct topicdev_client *client;
	unsigned int destroy_count;
	uint64_t serial; /* orders the tasks by creation */

	/* Owned by the thread that holds the claim */
	const struct td_task_type *type;
	void *data; /* type->data_size bytes, initially zero */
	struct topicdev_callbacks callbacks;
	struct topicdev_subscriber *subscriber;
	struct {
		int fd;
		uint32_t events;
	} descriptors[TOPICDEV_MAX_INPUTS + 1];
	unsigned int descriptor_count;
	struct td_handle timer; /* timer.fd is -1 if the task has no timer */
	unsigned int stop_generation; /* td_stop_generation at the start of the current run */
	bool finished;
};

/* The caller holds the claim on the new task until td_task_activate(). */
int td_task_create(struct topicdev_node *node, const struct td_task_type *type,
		   const struct topicdev_callbacks *callbacks, struct topicdev_task **task);

/* A negative @fd is an error code, which is returned unchanged. */
int td_task_add_descriptor(struct topicdev_task *task, int fd, uint32_t events);

/* Makes a change of the peers of the added descriptor @fd run the task, if it does not already. */
void td_task_watch_peers(struct topicdev_task *task, int fd);

int td_task_create_timer(struct topicdev_task *task);

/* The time of the node's lockstep session, or else td_get_local_time_ns(). */
uint64_t td_task_get_time_ns(const struct topicdev_task *task);

/*
 * Updates *@session_id, which identifies the clock of a stored deadline, and returns whether it has
 * changed. Another worker can change the node's clock during a run. So call this before reading a
 * time to store, and after reading a time to compare.
 */
bool td_task_update_clock(const struct topicdev_task *task, uint64_t *session_id);

/* The same instant on the clock of publish times. */
uint64_t td_task_get_publish_time_ns(const struct topicdev_task *task);

/* @expiry_ns is a time of td_task_get_time_ns(). */
void td_task_arm_timer(struct topicdev_task *task, uint64_t expiry_ns);

/*
 * Makes @task runnable if @init_error is 0, and otherwise destroys it. @task is NULL if
 * td_task_create() failed. Sets *@handle unless @handle is NULL, and returns @init_error.
 */
int td_task_activate(struct topicdev_task *task, int init_error, struct topicdev_task **handle);

/* Prevents all further callbacks except on_removed. */
void td_task_finish(struct topicdev_task *task);

/* Finishes @task, and passes @error to on_error. Without on_error, it stops the node. */
void td_task_fail(struct topicdev_task *task, int error);

/* Passes @error to on_error. Without on_error, it prints the error message. The task continues. */
void td_task_report_error(struct topicdev_task *task, int error);

/* Prints the calling thread's error message on standard error. */
void td_task_print_error(const struct topicdev_task *task);

/* Handles one event from the node's epoll set. Returns true if the task ran. */
bool td_task_handle_event(uint64_t epoll_key, uint32_t epoll_events);

/* The same in a lockstep session, where most events are left to the node's next turn. */
bool td_task_handle_event_in_session(uint64_t epoll_key, uint32_t epoll_events);

/* Runs @task with the TD_TASK_* @events until it has no more work. Returns true if it ran. */
bool td_task_run_to_completion(struct topicdev_task *task, unsigned int events);

void td_node_free_tasks(struct topicdev_node *node);

/* True while the task's callbacks may be called. */
static inline bool td_task_is_active(const struct topicdev_task *task)
{
	return !task->finished &&
	       !(atomic_load_explicit(&task->state, memory_order_relaxed) & TD_TASK_REMOVED);
}

#endif
