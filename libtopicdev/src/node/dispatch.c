// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/error.h"
#include "core/participant.h"
#include "dispatch.h"
#include "task.h"
#include "turn.h"

static bool is_in_session(const struct topicdev_node *node)
{
	return atomic_load_explicit(&node->session_id, memory_order_relaxed);
}

static int fail_wait(const struct topicdev_node *node)
{
	if (errno == EINTR)
		return td_fail_const(EINTR, "a signal interrupted the wait");
	return td_fail(errno, "cannot wait for events of node '%s': %m", node->name);
}

/* Returns the run count. Sets @has_participant_event if the node's lockstep participant is readable. */
static __always_inline int handle_events(struct topicdev_node *node, int max_events, int timeout_ms,
					 bool *has_participant_event)
{
	struct epoll_event events[TD_MAX_EVENTS_PER_WAIT];
	int event_count = epoll_wait(node->epoll.fd, events, max_events, timeout_ms);
	int run_count = 0;

	if (event_count < 0)
		return fail_wait(node);
	for (int i = 0; i < event_count; i++) {
		uint64_t key = events[i].data.u64;

		/* The stop descriptors only end the wait. */
		if (unlikely(key <= TD_EPOLL_KEY_PARTICIPANT))
			*has_participant_event |= key == TD_EPOLL_KEY_PARTICIPANT;
		else if (unlikely(is_in_session(node)))
			run_count += td_task_handle_event_in_session(key, events[i].events);
		else
			run_count += td_task_handle_event(key, events[i].events);
	}
	return run_count;
}

/* @timeout_ms is measured on the session's clock. */
static int dispatch_in_session(struct topicdev_node *node, int timeout_ms)
{
	uint64_t deadline_ns = 0;
	bool has_participant_event = false;
	int run_count = 0;

	if (!timeout_ms)
		run_count = handle_events(node, TD_MAX_EVENTS_PER_WAIT, 0, &has_participant_event);
	while (run_count >= 0) {
		int result = td_node_try_turn(node, timeout_ms, &deadline_ns);

		if (result >= 0 || !timeout_ms)
			return run_count + MAX(result, 0);
		do {
			has_participant_event = false;
			run_count = handle_events(node, TD_MAX_EVENTS_PER_WAIT, -1,
						  &has_participant_event);
		} while (!run_count && !has_participant_event && is_in_session(node) &&
			 topicdev_node_ok(node));
		if (run_count)
			break;
	}
	return run_count;
}

int td_dispatch_events(struct topicdev_node *node, int max_events, int timeout_ms)
{
	bool has_participant_event = false;

	if (likely(!is_in_session(node))) {
		int run_count = handle_events(node, max_events, timeout_ms, &has_participant_event);

		/* The participant stays readable, so the next call handles it. */
		if (likely(!has_participant_event) || run_count)
			return run_count;
	}
	return dispatch_in_session(node, timeout_ms);
}

int td_wait_for_stop(struct topicdev_node *node, int timeout_ms)
{
	struct pollfd descriptors[] = {
		{ .fd = node->stop_event.fd, .events = POLLIN },
		{ .fd = node->signal_fd, .events = POLLIN },
	};

	if (load_relaxed(&td_process_session_id))
		td_participant_notify(node->participant.fd, TOPIC_TURN_RELEASE);
	return poll(descriptors, 2, timeout_ms) < 0 ? fail_wait(node) : 0;
}
