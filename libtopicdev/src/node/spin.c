// SPDX-License-Identifier: MIT
/* Dispatching a node in the calling thread. */
#include <errno.h>
#include <limits.h>

#include "base/error.h"
#include "core/participant.h"
#include "dispatch.h"
#include "dispatch_stack.h"
#include "workers.h"

#define NS_PER_MS 1000000

static int check_can_spin(const struct topicdev_node *node)
{
	if (td_is_dispatching_node(node))
		return td_fail(EDEADLK, "cannot spin node '%s' from its own callback", node->name);
	return td_node_check_usable(node);
}

static int dispatch_or_wait(struct topicdev_node *node, int timeout_ms)
{
	struct td_dispatch_frame frame;
	int result;

	td_push_dispatch_frame(&frame, node);
	if (atomic_load(&node->has_workers))
		result = td_wait_for_stop(node, timeout_ms);
	else
		result = td_dispatch_events(node, TD_MAX_EVENTS_PER_WAIT, timeout_ms);
	td_pop_dispatch_frame(&frame);
	return result;
}

static int round_up_to_ms(int64_t timeout_ns)
{
	if (timeout_ns <= 0)
		return timeout_ns ? -1 : 0;
	if (timeout_ns / NS_PER_MS >= INT_MAX)
		return INT_MAX;
	return (int)((timeout_ns - 1) / NS_PER_MS + 1);
}

int topicdev_node_spin_once(struct topicdev_node *node, int64_t timeout_ns)
{
	int result = check_can_spin(node);

	if (result)
		return result;
	result = dispatch_or_wait(node, round_up_to_ms(timeout_ns));
	if (topicdev_node_ok(node))
		return result;
	td_participant_notify(node->participant.fd, TD_TURN_STOP_NODE);
	return td_node_get_error(node) ?: (result > 0 ? result : 0);
}

int topicdev_node_spin(struct topicdev_node *node)
{
	int result = check_can_spin(node);

	if (result)
		return result;
	while (topicdev_node_ok(node) &&
	       (result >= 0 || (result == -EINTR && !node->interruptible)))
		result = dispatch_or_wait(node, -1);
	if (topicdev_node_ok(node))
		return result;
	td_participant_notify(node->participant.fd, TD_TURN_STOP_NODE);
	if (!td_node_is_inherited(node))
		td_node_join_workers(node);
	return td_node_get_error(node);
}
