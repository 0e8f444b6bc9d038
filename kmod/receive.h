/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_RECEIVE_H
#define TOPIC_RECEIVE_H

#include "group.h"
#include "submission.h"

int topic_subscriber_fill_read_batch(struct topic_subscriber *sub, size_t room, bool is_first);
int topic_subscriber_take_from_group(struct topic_subscriber *sub);
void topic_subscriber_advance_read_batch(struct topic_subscriber *sub);
void topic_subscriber_take_refusal(struct topic_subscriber *sub, struct topic_refusal *refusal);
void topic_subscriber_sync(struct topic_subscriber *sub);

/* Returns whether @sub has a message to read. A waiter calls topic_endpoint_begin_poll() first. */
static __always_inline bool topic_subscriber_poll(struct topic_subscriber *sub)
{
	/* The group first, because an edge-triggered waiter sleeps without polling again. */
	bool group_has_message = unlikely(sub->membership) && topic_member_poll(sub);

	return topic_revoke_credit(sub) || group_has_message;
}

/* If the result is false after topic_endpoint_begin_poll(), the next message wakes @sub. */
static __always_inline bool topic_subscriber_is_readable(struct topic_subscriber *sub)
{
	/* A reader that was woken for the first message of a burst does not revoke the credit. */
	if (!topic_queue_is_empty(&sub->queue))
		return true;
	return topic_subscriber_poll(sub) ||
	       topic_subscriber_get_ring_state(sub) > TOPIC_STATE_ATTACHED;
}

#endif
