// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "core/participant.h"
#include "dispatch.h"
#include "dispatch_stack.h"
#include "publishers.h"
#include "workers.h"

#define MAX_CPUS 8192
/* The time that callbacks have to return after a stop, before the publishers are shut down. */
#define GRACE_PERIOD_S 2

static void *run_worker(void *argument)
{
	struct topicdev_node *node = argument;
	struct td_dispatch_frame frame;
	bool all_started;

	/* start_workers() holds the lock, so no callback runs unless every worker was created. */
	pthread_mutex_lock(&node->lock);
	all_started = atomic_load(&node->has_workers);
	pthread_mutex_unlock(&node->lock);
	if (!all_started)
		return NULL;

	td_push_dispatch_frame(&frame, node);
	while (topicdev_node_ok(node)) {
		/* Take one event at a time, so that idle workers receive the other events. */
		int result = td_dispatch_events(node, 1, -1);

		if (result < 0 && result != -EINTR)
			td_node_fail(node, result);
	}
	td_pop_dispatch_frame(&frame);
	td_participant_notify(node->participant.fd, TD_TURN_STOP_NODE | TOPIC_TURN_RELEASE);
	return NULL;
}

static int validate_workers(const struct topicdev_workers *workers)
{
	if (workers->count > TOPICDEV_MAX_WORKERS)
		return td_fail(EINVAL, "the worker count must be at most %d, not %u",
			       TOPICDEV_MAX_WORKERS, workers->count);
	if (workers->priority < 0 || workers->priority > sched_get_priority_max(SCHED_FIFO))
		return td_fail(EINVAL, "the worker priority must be 1 to %d, not %d",
			       sched_get_priority_max(SCHED_FIFO), workers->priority);
	for (size_t i = 0; i < workers->cpu_count; i++)
		if (workers->cpus[i] >= MAX_CPUS)
			return td_fail(EINVAL, "cpus[%zu] must be less than %d, not %u", i,
				       MAX_CPUS, workers->cpus[i]);
	return td_check_reserved(workers->reserved);
}

/* Returns 0 or a positive errno, like the pthread functions. */
static int set_thread_attributes(pthread_attr_t *attributes, const struct topicdev_workers *workers)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = {};

	if (workers->priority) {
		struct sched_param parameters = { .sched_priority = workers->priority };

		pthread_attr_setinheritsched(attributes, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(attributes, SCHED_FIFO);
		pthread_attr_setschedparam(attributes, &parameters);
	}

	for (size_t i = 0; i < workers->cpu_count; i++)
		CPU_SET_S(workers->cpus[i], sizeof(cpus), cpus);
	return workers->cpu_count ? pthread_attr_setaffinity_np(attributes, sizeof(cpus), cpus) : 0;
}

/* New threads inherit this mask. ASan overwrites one from pthread_attr_setsigmask_np(). */
static void block_signals(sigset_t *previous_mask)
{
	sigset_t mask;

	/* If a fault signal is blocked, the kernel kills the process without its crash handler. */
	sigfillset(&mask);
	sigdelset(&mask, SIGSEGV);
	sigdelset(&mask, SIGBUS);
	sigdelset(&mask, SIGFPE);
	sigdelset(&mask, SIGILL);
	pthread_sigmask(SIG_SETMASK, &mask, previous_mask);
}

static int fail_start(const struct topicdev_node *node, const struct topicdev_workers *workers,
		      int code)
{
	if (code == EPERM && workers->priority)
		return td_fail(code, "priority %d requires CAP_SYS_NICE or RLIMIT_RTPRIO >= %d",
			       workers->priority, workers->priority);
	if (code == EINVAL && workers->cpu_count)
		return td_fail(code, "none of the processors in cpus is available to node '%s'",
			       node->name);
	errno = code;
	return td_fail(code, "cannot start a worker for node '%s': %m", node->name);
}

static int start_workers(struct topicdev_node *node, const struct topicdev_workers *workers)
{
	unsigned int count = workers->count ?: 1, started_count = 0;
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attributes;
	sigset_t previous_mask;
	char thread_name[16];
	int code;

	snprintf(thread_name, sizeof(thread_name), "%.15s", node->name);
	pthread_attr_init(&attributes);
	code = threads ? set_thread_attributes(&attributes, workers) : ENOMEM;

	block_signals(&previous_mask);
	pthread_mutex_lock(&node->lock);
	while (!code && started_count < count) {
		code = pthread_create(&threads[started_count], &attributes, run_worker, node);
		if (!code)
			pthread_setname_np(threads[started_count++], thread_name);
	}
	atomic_store(&node->has_workers, !code);
	pthread_mutex_unlock(&node->lock);
	pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
	pthread_attr_destroy(&attributes);

	if (code) {
		while (started_count)
			pthread_join(threads[--started_count], NULL);
		free(threads);
		return fail_start(node, workers, code);
	}
	node->workers = threads;
	node->worker_count = started_count;
	return 0;
}

static int check_not_started(struct topicdev_node *node)
{
	if (atomic_load(&node->has_workers))
		return td_fail(EALREADY, "node '%s' already has workers", node->name);
	return 0;
}

int topicdev_node_start(struct topicdev_node *node, const struct topicdev_workers *workers)
{
	static const struct topicdev_workers defaults;
	int error;

	workers = workers ?: &defaults;
	/* Check before locking too: a worker would deadlock with td_node_join_workers(). */
	error = td_node_check_usable(node) ?: validate_workers(workers) ?: check_not_started(node);
	if (error)
		return error;
	pthread_mutex_lock(&node->workers_lock);
	error = check_not_started(node) ?: start_workers(node, workers);
	pthread_mutex_unlock(&node->workers_lock);
	return error;
}

void td_node_join_workers(struct topicdev_node *node)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += GRACE_PERIOD_S;

	pthread_mutex_lock(&node->workers_lock);
	while (node->worker_count) {
		pthread_t worker = node->workers[--node->worker_count];

		/* Workers block signals, so only a shutdown can end a blocked publish. */
		if (pthread_timedjoin_np(worker, NULL, &deadline)) {
			td_node_shut_down_publishers(node);
			pthread_join(worker, NULL);
		}
	}
	pthread_mutex_unlock(&node->workers_lock);
}
