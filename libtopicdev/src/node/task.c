// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "base/error.h"
#include "core/participant.h"
#include "dispatch_stack.h"
#include "period.h"
#include "stop_generation.h"
#include "task.h"

/* An epoll key is the task's address, with this bit set for the task's timer. */
#define EPOLL_KEY_TIMER 1UL

/* A free task stays claimed, so that a stale event cannot run it. */
#define STATE_FREE (TD_TASK_CLAIMED | TD_TASK_REMOVED)

static struct topicdev_task *alloc_task(struct topicdev_node *node)
{
	struct topicdev_task *task;

	pthread_mutex_lock(&node->lock);
	task = node->free_tasks;
	if (task) {
		node->free_tasks = task->next_free;
	} else {
		task = calloc(1, sizeof(*task));
		if (task) {
			atomic_init(&task->state, STATE_FREE);
			task->node = node;
			task->next = node->tasks;
			node->tasks = task;
		}
	}
	if (task)
		task->serial = ++node->last_task_serial;
	pthread_mutex_unlock(&node->lock);
	return task;
}

int td_task_create(struct topicdev_node *node, const struct td_task_type *type,
		   const struct topicdev_callbacks *callbacks, struct topicdev_task **result)
{
	int error = td_node_check_usable(node);
	struct topicdev_task *task;
	void *data;

	*result = NULL;
	if (error)
		return error;
	if (!callbacks)
		return td_fail(EINVAL, "cannot add a task to node '%s': callbacks is NULL",
			       node->name);
	error = td_check_reserved(callbacks->reserved);
	if (error)
		return error;
	data = calloc(1, type->data_size);
	task = data ? alloc_task(node) : NULL;
	if (!task) {
		free(data);
		return td_fail(ENOMEM, "cannot add a task to node '%s': out of memory", node->name);
	}

	task->type = type;
	task->data = data;
	task->callbacks = *callbacks;
	task->subscriber = NULL;
	task->descriptor_count = 0;
	task->timer.fd = -1;
	task->finished = false;
	task->skip_count = 0;
	*result = task;
	return 0;
}

static int update_epoll_entry(struct topicdev_task *task, int operation, unsigned int index)
{
	int fd = task->descriptors[index].fd;
	struct epoll_event event = {
		.events = task->descriptors[index].events | EPOLLET,
		.data.u64 = (uintptr_t)task | (fd == task->timer.fd ? EPOLL_KEY_TIMER : 0),
	};

	return epoll_ctl(task->node->epoll.fd, operation, fd, &event);
}

/* EPOLL_CTL_MOD generates a new event for each descriptor that is ready. */
static void update_epoll_entries(struct topicdev_task *task, int operation)
{
	for (unsigned int i = 0; i < task->descriptor_count; i++)
		update_epoll_entry(task, operation, i);
}

int td_task_add_descriptor(struct topicdev_task *task, int fd, uint32_t events)
{
	if (fd < 0)
		return fd;
	task->descriptors[task->descriptor_count].fd = fd;
	task->descriptors[task->descriptor_count].events = events;
	if (!update_epoll_entry(task, EPOLL_CTL_ADD, task->descriptor_count)) {
		task->descriptor_count++;
		return 0;
	}
	if (errno == EEXIST)
		return td_fail(EEXIST, "node '%s' already has a task for this endpoint",
			       task->node->name);
	return td_fail(errno, "cannot add a descriptor to the epoll set of node '%s': %m",
		       task->node->name);
}

void td_task_watch_peers(struct topicdev_task *task, int fd)
{
	for (unsigned int i = 0; i < task->descriptor_count; i++) {
		if (task->descriptors[i].fd != fd || task->descriptors[i].events & EPOLLPRI)
			continue;
		task->descriptors[i].events |= EPOLLPRI;
		update_epoll_entry(task, EPOLL_CTL_MOD, i);
	}
}

int td_task_create_timer(struct topicdev_task *task)
{
	td_lock_handles();
	td_handle_add_and_unlock(&task->timer, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
	if (task->timer.fd < 0)
		return td_fail(errno, "cannot create a timer for node '%s': %m", task->node->name);
	return td_task_add_descriptor(task, task->timer.fd, EPOLLIN);
}

static uint64_t get_session_id(const struct topicdev_task *task)
{
	return atomic_load_explicit(&task->node->session_id, memory_order_relaxed);
}

/* Returns 0 outside a session. */
static uint64_t get_session_time_ns(const struct topicdev_task *task)
{
	uint64_t session_id = get_session_id(task);
	struct topic_session_clock clock;

	return unlikely(session_id) && td_read_session_clock(session_id, &clock) ? clock.now_ns : 0;
}

uint64_t td_task_get_time_ns(const struct topicdev_task *task)
{
	return get_session_time_ns(task) ?: td_get_local_time_ns();
}

bool td_task_update_clock(const struct topicdev_task *task, uint64_t *session_id)
{
	uint64_t old_id = *session_id;

	*session_id = get_session_id(task);
	return *session_id != old_id;
}

uint64_t td_task_get_publish_time_ns(const struct topicdev_task *task)
{
	return get_session_time_ns(task) ?: td_get_host_time_ns();
}

void td_task_arm_timer(struct topicdev_task *task, uint64_t expiry_ns)
{
	struct itimerspec setting = { .it_value = td_ns_to_timespec(expiry_ns) };

	if (unlikely(get_session_id(task)))
		atomic_store(&task->session_expiry_ns, expiry_ns);
	else
		timerfd_settime(task->timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/*
 * Gives the turns of the task's subscribers to @participant_fd, or with -1 back to the subscribers.
 * Returns false if the task has a descriptor that takes no turns, such as a server.
 */
static bool set_turn_owner(struct topicdev_task *task, int participant_fd)
{
	bool all_take_turns = true;

	for (unsigned int i = 0; i < task->descriptor_count && task->node->participant.fd >= 0; i++)
		if (task->descriptors[i].fd != task->timer.fd)
			all_take_turns &=
				!ioctl(task->descriptors[i].fd, TOPIC_IOC_SET_NODE, participant_fd);
	return all_take_turns;
}

/* The caller holds the claim, which stays set while the task is on the free list. */
static void destroy_task(struct topicdev_task *task)
{
	struct topicdev_node *node = task->node;
	bool inherited = td_node_is_inherited(node);

	if (!inherited) {
		/* Taking the lock also waits for td_task_activate() to finish. */
		pthread_mutex_lock(&node->lock);
		update_epoll_entries(task, EPOLL_CTL_DEL);
		task->publisher = NULL;
		task->client = NULL;
		pthread_mutex_unlock(&node->lock);
		set_turn_owner(task, -1);
		atomic_store(&task->session_expiry_ns, 0);
		td_handle_close(&task->timer);
	}
	/* on_removed may release kept messages, so it runs before the subscriber is closed. */
	if (task->callbacks.on_removed)
		task->callbacks.on_removed(task->callbacks.user);
	if (task->type->release)
		task->type->release(task);
	free(task->data);

	if (!inherited) {
		pthread_mutex_lock(&node->lock);
		task->destroy_count++;
		task->next_free = node->free_tasks;
		node->free_tasks = task;
		pthread_cond_broadcast(&node->task_destroyed);
		pthread_mutex_unlock(&node->lock);
	}
}

int td_task_activate(struct topicdev_task *task, int init_error, struct topicdev_task **handle)
{
	struct topicdev_node *node;

	if (handle)
		*handle = init_error ? NULL : task;
	if (!task)
		return init_error;
	if (init_error) {
		task->callbacks.on_removed = NULL;
		destroy_task(task);
		return init_error;
	}

	/* Clearing the state discards the events of the initialisation, so generate them again. */
	node = task->node;
	pthread_mutex_lock(&node->lock);
	/* The request comes first, so that a session always has the node or a subscriber to wait for. */
	if (task->descriptor_count)
		td_participant_notify(node->participant.fd, TOPIC_TURN_REQUEST);
	task->waits_for_turns = set_turn_owner(task, node->participant.fd);
	atomic_store(&task->state, 0);
	/* Another thread may have run the requested turn without this task. */
	if (task->descriptor_count && get_session_id(task))
		td_participant_notify(node->participant.fd, TOPIC_TURN_REQUEST);
	update_epoll_entries(task, EPOLL_CTL_MOD);
	pthread_mutex_unlock(&node->lock);
	return 0;
}

void td_task_finish(struct topicdev_task *task)
{
	task->finished = true;
	td_advance_stop_generation();
}

void td_task_fail(struct topicdev_task *task, int error)
{
	if (!td_task_is_active(task))
		return;
	td_task_finish(task);
	if (task->callbacks.on_error)
		task->callbacks.on_error(error, task->callbacks.user);
	else
		td_node_fail(task->node, error);
}

void td_task_print_error(const struct topicdev_task *task)
{
	fprintf(stderr, "topicdev: node '%s': %s\n", task->node->name, topicdev_last_error());
}

void td_task_report_error(struct topicdev_task *task, int error)
{
	if (!td_task_is_active(task))
		return;
	if (task->callbacks.on_error)
		task->callbacks.on_error(error, task->callbacks.user);
	else
		td_task_print_error(task);
}

static bool run_task(struct topicdev_task *task, unsigned int events)
{
	/* Read before the checks, so that a stop just after them still ends this run. */
	task->stop_generation = atomic_load(&td_stop_generation);
	if (!td_task_is_active(task) || !topicdev_node_ok(task->node))
		return false;
	if (task->type->run(task, events)) {
		atomic_store_explicit(&task->has_more_work, true, memory_order_relaxed);
		update_epoll_entries(task, EPOLL_CTL_MOD);
	}
	return true;
}

static __always_inline bool claim_and_run(struct topicdev_task *task, unsigned int events)
{
	unsigned int expected_state;
	bool ran = false;

	if (atomic_fetch_or(&task->state, events | TD_TASK_CLAIMED) & TD_TASK_CLAIMED)
		return false;

	/* The loop repeats only after an idle worker added an event, so it starves no other task. */
	do {
		events = atomic_fetch_and(&task->state, TD_TASK_CLAIMED | TD_TASK_REMOVED);
		if (events & TD_TASK_REMOVED) {
			destroy_task(task);
			break;
		}
		ran |= run_task(task, events);
		expected_state = TD_TASK_CLAIMED;
	} while (!atomic_compare_exchange_strong(&task->state, &expected_state, 0));
	return ran;
}

static struct topicdev_task *get_task_of_key(uint64_t epoll_key)
{
	return (void *)(uintptr_t)(epoll_key & ~(uint64_t)EPOLL_KEY_TIMER);
}

bool td_task_handle_event(uint64_t epoll_key, uint32_t epoll_events)
{
	unsigned int events =
		epoll_key & EPOLL_KEY_TIMER ? TD_TASK_TIMER_EXPIRED : TD_TASK_READABLE;

	if (epoll_events & EPOLLPRI)
		events |= TD_TASK_PEERS_CHANGED;
	return claim_and_run(get_task_of_key(epoll_key), events);
}

bool td_task_handle_event_in_session(uint64_t epoll_key, uint32_t epoll_events)
{
	struct topicdev_task *task = get_task_of_key(epoll_key);
	bool has_publisher;

	if (epoll_key & EPOLL_KEY_TIMER || task->waits_for_turns)
		return false;
	/* A publisher task has only peer events, which a turn reports in a fixed order. */
	pthread_mutex_lock(&task->node->lock);
	has_publisher = task->publisher && !(epoll_events & EPOLLIN);
	pthread_mutex_unlock(&task->node->lock);
	if (!has_publisher)
		return td_task_handle_event(epoll_key, epoll_events);
	td_participant_notify(task->node->participant.fd, TOPIC_TURN_REQUEST);
	return false;
}

bool td_task_run_to_completion(struct topicdev_task *task, unsigned int events)
{
	bool ran = false;

	do {
		task->has_more_work = false;
		ran |= claim_and_run(task, events);
		events = TD_TASK_READABLE;
		/* Outside a session, a task that always has work must not starve the others. */
	} while (task->has_more_work && get_session_id(task) && task->waits_for_turns);
	return ran;
}

/* The caller holds node->lock. */
static void wait_until_destroyed(struct topicdev_task *task)
{
	unsigned int destroy_count = task->destroy_count;

	while (task->destroy_count == destroy_count)
		pthread_cond_wait(&task->node->task_destroyed, &task->node->lock);
}

void topicdev_task_remove(struct topicdev_task *task)
{
	unsigned int previous_state;
	struct topicdev_node *node;
	bool may_wait;

	if (!task)
		return;
	node = task->node;
	/* Two callbacks that remove each other's tasks would deadlock if they waited. */
	may_wait = !td_is_dispatching_any_node() && !td_node_is_inherited(node);

	if (may_wait)
		pthread_mutex_lock(&node->lock);
	previous_state = atomic_fetch_or(&task->state, STATE_FREE);
	if ((previous_state & STATE_FREE) == TD_TASK_CLAIMED) {
		/* The task is running. The thread that holds the claim will destroy it. */
		td_advance_stop_generation();
		if (may_wait)
			wait_until_destroyed(task);
	}
	if (may_wait)
		pthread_mutex_unlock(&node->lock);

	if (!(previous_state & TD_TASK_CLAIMED))
		destroy_task(task);
}

void td_node_free_tasks(struct topicdev_node *node)
{
	struct topicdev_task *task;

	/* Remove every task before freeing any, because on_removed may remove another task. */
	for (task = node->tasks; task; task = task->next)
		topicdev_task_remove(task);
	while (node->tasks) {
		task = node->tasks;
		node->tasks = task->next;
		free(task);
	}
}

struct topicdev_subscriber *topicdev_task_subscriber(const struct topicdev_task *task)
{
	return task->subscriber;
}
