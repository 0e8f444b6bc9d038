// SPDX-License-Identifier: MIT
/*
 * Receiving in a lockstep session. A thread keeps its turn when a receive returns, so whatever it
 * publishes in response belongs to that turn. The turn ends when the thread waits again.
 */
#include <sched.h>

#include "base/error.h"
#include "participant.h"
#include "receive_turn.h"
#include "wait.h"

#define TRY_FLAGS (TOPIC_TURN_DECLARE | TOPIC_TURN_ACQUIRE)
#define WAIT_FLAGS (TRY_FLAGS | TOPIC_TURN_RELEASE | TOPIC_TURN_WAITING | TOPIC_TURN_SLEEP)

/* Returns -ERESTART if the subscriber's session is not the one that it has last seen. */
static int update_turn(struct topicdev_subscriber *subscriber, uint32_t flags, uint64_t deadline_ns,
		       struct topic_turn *turn)
{
	int ret;

	turn->clock.session_id = subscriber->session_id;
	ret = td_participant_update(subscriber->handle.fd, flags, deadline_ns, turn);
	if (ret)
		return td_fail_wait(subscriber, -ret);
	if (turn->clock.session_id && turn->clock.session_id == subscriber->session_id)
		return 0;
	subscriber->session_id = turn->clock.session_id;
	return -ERESTART;
}

/* Another thread may be waiting for the reader to drain a subscriber that is shut down. */
static bool needs_turns(const struct topicdev_subscriber *subscriber)
{
	return !subscriber->has_ended &&
	       load_acquire(&subscriber->ring->state) != TOPIC_STATE_SHUT_DOWN;
}

static int take_or_leave(struct topicdev_subscriber *subscriber,
			 const struct topicdev_message **message, td_take_function *take)
{
	int ret = take(subscriber, message);

	if (!ret) {
		subscriber->has_ended = true;
		td_participant_notify(subscriber->handle.fd, TOPIC_TURN_LEAVE);
	}
	return ret;
}

/* A subscriber that callbacks read needs no turns of its own. */
static int take_in_node_turn(struct topicdev_subscriber *subscriber,
			     const struct topicdev_message **message, td_take_function *take)
{
	if (subscriber->node_session_id != td_node_turn_session_id) {
		subscriber->node_session_id = td_node_turn_session_id;
		td_participant_notify(subscriber->handle.fd, TOPIC_TURN_LEAVE);
	}
	return take(subscriber, message);
}

/* A thread that has begun its turn without waiting has an event loop, and ends it here. */
static int fail_empty(struct topicdev_subscriber *subscriber, const struct topic_turn *turn)
{
	if (turn->result & TOPIC_TURN_HELD && turn->result & TOPIC_TURN_POLLED)
		td_participant_notify(subscriber->handle.fd, TOPIC_TURN_RELEASE);
	else if (!(turn->result & TOPIC_TURN_HELD))
		sched_yield();
	return td_fail_const(EAGAIN, "no message is queued");
}

int td_receive_in_turn(struct topicdev_subscriber *subscriber,
		       const struct topicdev_message **message, int64_t timeout_ns,
		       td_take_function *take)
{
	struct topic_turn turn = {};
	uint64_t deadline_ns = 0;
	int ret;

	if (td_node_turn_session_id && !timeout_ns)
		return take_in_node_turn(subscriber, message, take);
	subscriber->node_session_id = 0;
	if (!needs_turns(subscriber))
		return take_or_leave(subscriber, message, take);

	ret = update_turn(subscriber, timeout_ns ? TRY_FLAGS : TRY_FLAGS | TOPIC_TURN_POLL, 0,
			  &turn);
	if (timeout_ns > 0)
		deadline_ns = turn.clock.now_ns + timeout_ns;
	while (!ret) {
		if (turn.result & TOPIC_TURN_HELD || !needs_turns(subscriber)) {
			ret = take_or_leave(subscriber, message, take);
			if (ret != -EAGAIN)
				return ret;
			if (deadline_ns && turn.clock.now_ns >= deadline_ns)
				return td_fail_wait(subscriber, ETIMEDOUT);
		}
		if (!timeout_ns)
			return fail_empty(subscriber, &turn);
		ret = update_turn(subscriber, WAIT_FLAGS, deadline_ns, &turn);
	}
	return ret;
}
