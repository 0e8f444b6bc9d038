// SPDX-License-Identifier: MIT
/*
 * A node in a lockstep session. One thread at a time runs all tasks, in the order of their creation,
 * and each until it has no more work. Thus neither the workers nor epoll's order affect the result.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/error.h"
#include "core/participant.h"
#include "task.h"
#include "turn.h"

#define NS_PER_MS 1000000ULL
#define CLAIM_POLL_INTERVAL_NS 100000

static int compare_tasks(const void *a, const void *b)
{
	uint64_t a_serial = (*(struct topicdev_task *const *)a)->serial;
	uint64_t b_serial = (*(struct topicdev_task *const *)b)->serial;

	return (a_serial > b_serial) - (a_serial < b_serial);
}

/* Callbacks may add and remove tasks, so a turn iterates over a copy. Returns the task count. */
static size_t list_tasks(struct topicdev_node *node, struct topicdev_task ***tasks)
{
	size_t count = 0;

	pthread_mutex_lock(&node->lock);
	for (struct topicdev_task *task = node->tasks; task; task = task->next)
		count++;
	*tasks = calloc(count + 1, sizeof(struct topicdev_task *));
	count = 0;
	for (struct topicdev_task *task = node->tasks; task && *tasks; task = task->next)
		if (!(atomic_load(&task->state) & TD_TASK_REMOVED))
			(*tasks)[count++] = task;
	if (count)
		qsort(*tasks, count, sizeof(struct topicdev_task *), compare_tasks);
	pthread_mutex_unlock(&node->lock);
	if (!*tasks)
		td_node_fail(node, td_fail_no_memory());
	return count;
}

/* Returns the earliest expiry of a timer, or @deadline_ns if that is earlier. 0 means none. */
static uint64_t get_next_expiry(struct topicdev_node *node, uint64_t deadline_ns)
{
	pthread_mutex_lock(&node->lock);
	for (struct topicdev_task *task = node->tasks; task; task = task->next) {
		uint64_t expiry_ns = atomic_load(&task->session_expiry_ns);

		if (expiry_ns && (!deadline_ns || expiry_ns < deadline_ns))
			deadline_ns = expiry_ns;
	}
	pthread_mutex_unlock(&node->lock);
	return deadline_ns;
}

/* Returns the number of tasks that had a reason to run. */
static int run_tasks(struct topicdev_node *node, const struct topic_turn *turn)
{
	unsigned int common_events = TD_TASK_READABLE | TD_TASK_PEERS_CHANGED;
	struct topicdev_task **tasks;
	size_t count = list_tasks(node, &tasks);
	int run_count = 0;

	for (size_t i = 0; i < count; i++) {
		struct topicdev_task *task = tasks[i];
		uint64_t expiry_ns = atomic_load(&task->session_expiry_ns);
		unsigned int events = common_events;

		if (node->clock_changed)
			events |= TD_TASK_CLOCK_CHANGED | TD_TASK_TIMER_EXPIRED;
		else if (expiry_ns && expiry_ns <= turn->clock.now_ns)
			events |= TD_TASK_TIMER_EXPIRED;
		if (events & TD_TASK_TIMER_EXPIRED)
			atomic_store(&task->session_expiry_ns, 0);
		if (td_task_run_to_completion(task, events))
			run_count +=
				events != common_events || turn->result & TOPIC_TURN_HAS_EVENTS;
	}
	node->clock_changed = false;
	free(tasks);
	return run_count;
}

/* A callback that began before the session must not overlap the first turn. */
static void wait_for_other_workers(struct topicdev_node *node)
{
	struct topicdev_task **tasks;
	size_t count = list_tasks(node, &tasks);

	for (size_t i = 0; i < count; i++)
		while ((atomic_load(&tasks[i]->state) & (TD_TASK_CLAIMED | TD_TASK_REMOVED)) ==
		       TD_TASK_CLAIMED)
			nanosleep(&(struct timespec){ .tv_nsec = CLAIM_POLL_INTERVAL_NS }, NULL);
	free(tasks);
}

/* Updates @turn. Returns false if the node is in no session. */
static bool declare_node(struct topicdev_node *node, int timeout_ms, uint64_t *deadline_ns,
			 struct topic_turn *turn)
{
	uint32_t flags = TOPIC_TURN_DECLARE | TOPIC_TURN_ACQUIRE |
			 (timeout_ms ? TOPIC_TURN_RELEASE | TOPIC_TURN_WAITING : TOPIC_TURN_POLL);

	for (;;) {
		uint64_t session_id = atomic_load(&node->session_id);

		if (timeout_ms > 0 && !*deadline_ns && session_id &&
		    td_read_session_clock(session_id, &turn->clock))
			*deadline_ns = turn->clock.now_ns + timeout_ms * NS_PER_MS;
		turn->clock.session_id = session_id;
		if (td_participant_update(node->participant.fd, flags,
					  get_next_expiry(node, *deadline_ns), turn))
			turn->clock = (struct topic_session_clock){};
		if (turn->clock.session_id == session_id)
			return session_id;

		atomic_store(&node->session_id, turn->clock.session_id);
		node->clock_changed = true;
		*deadline_ns = 0;
		if (!turn->clock.session_id)
			return false;
		/* Without a timeout, the caller may hold a lock that those callbacks need. */
		if (timeout_ms)
			wait_for_other_workers(node);
		flags |= TOPIC_TURN_REQUEST;
	}
}

static int run_turn(struct topicdev_node *node, struct topic_turn *turn)
{
	uint64_t outer_session_id = td_node_turn_session_id;
	uint32_t flags = TOPIC_TURN_DECLARE;
	int run_count;

	td_node_turn_session_id = turn->clock.session_id;
	run_count = run_tasks(node, turn);
	td_node_turn_session_id = outer_session_id;

	/* A thread that will wait in the library again keeps its turn until then. */
	if (turn->result & TOPIC_TURN_POLLED)
		flags |= TOPIC_TURN_RELEASE;
	if (topicdev_node_ok(node) &&
	    !td_participant_update(node->participant.fd, flags, get_next_expiry(node, 0), turn) &&
	    turn->clock.session_id != atomic_load(&node->session_id)) {
		/* That call has consumed the notification of the session's end. */
		atomic_store(&node->session_id, turn->clock.session_id);
		node->clock_changed = true;
		if (turn->clock.session_id)
			td_participant_notify(node->participant.fd, TOPIC_TURN_REQUEST);
		else
			run_count += run_tasks(node, turn);
	}
	return run_count;
}

int td_node_try_turn(struct topicdev_node *node, int timeout_ms, uint64_t *deadline_ns)
{
	struct topic_turn turn = {};
	int result = 0;

	if (timeout_ms)
		pthread_mutex_lock(&node->turn_lock);
	else if (pthread_mutex_trylock(&node->turn_lock))
		return -EAGAIN;

	if (topicdev_node_ok(node)) {
		if (!declare_node(node, timeout_ms, deadline_ns, &turn))
			result = node->clock_changed ? run_tasks(node, &turn) : 0;
		else
			result = turn.result & TOPIC_TURN_HELD ? run_turn(node, &turn) : -EAGAIN;
	}
	if (!topicdev_node_ok(node)) {
		td_participant_notify(node->participant.fd, TD_TURN_STOP_NODE);
		result = MAX(result, 0);
	}
	pthread_mutex_unlock(&node->turn_lock);
	return result;
}
