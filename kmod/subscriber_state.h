/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SUBSCRIBER_STATE_H
#define TOPIC_SUBSCRIBER_STATE_H

#include "lockstep_state.h"
#include "queue.h"

/**
 * struct topic_subscriber - the reading end
 * @ep: its topic and pool change when it reattaches
 * @queue: its messages
 * @membership: NULL unless it takes its messages from a queue group
 * @client: NULL unless it calls a service
 * @member_count: of a group; registry lock, like the next
 * @active_member_count: the members that are attached and enabled. With none, it is disabled.
 * @next_ordinal: of a group, the first that no member has received or counted as lost; entry lock
 * @read_lock: guards the queue's read batch
 * @depth_is_stated: so the depth is honoured or refused
 * @follows: it is reattaching, so the messages that it missed count as lost; registry lock
 * @is_from_listener: the next topic gets a new subscriber, so this one does not wait for it after a
 *	refusal; registry lock
 * @committed_bytes: what the pool's ceiling keeps for it; entry lock
 * @charged_bytes: to its account, for itself and all that it allocates
 * @refusal_pending: @refusal is not reported yet; entry lock
 * @refusal: the last one; both locks
 * @listener_link: in a listener's lists, until it is accepted
 * @schema: of the required type, or NULL
 * @participant: its part in lockstep sessions
 * @required_contract: the fields that a topic must have
 */
struct topic_subscriber {
	struct topic_endpoint ep;
	struct topic_queue queue;
	struct topic_membership *membership;
	struct topic_client *client;
	unsigned int member_count;
	unsigned int active_member_count;
	u64 next_ordinal;
	struct mutex read_lock; /* see above */
	bool depth_is_stated;
	bool follows;
	bool is_from_listener;
	u64 committed_bytes;
	u64 charged_bytes;
	bool refusal_pending;
	struct topic_refusal refusal;
	struct list_head listener_link;
	struct topic_schema *schema;
	struct topic_participant participant;
	struct topic_contract required_contract;
};

#define for_each_subscriber(sub, entry) \
	list_for_each_entry(sub, &(entry)->endpoints[TOPIC_ROLE_SUBSCRIBER], ep.link)

static inline struct topic_subscriber *to_subscriber(struct topic_endpoint *ep)
{
	return container_of(ep, struct topic_subscriber, ep);
}

/* Whether the topic's messages are offered to @sub's own queue. */
static inline bool topic_subscriber_gets_fanout(const struct topic_subscriber *sub)
{
	return !sub->membership && !sub->client;
}

/* Charges @bytes to @sub's account until @sub is destroyed. */
static inline int topic_subscriber_charge(struct topic_subscriber *sub, u64 bytes)
{
	int ret = topic_account_charge(sub->ep.caller.account, bytes, TOPIC_PRIORITY_BASE);

	if (!ret)
		sub->charged_bytes += bytes;
	return ret;
}

/* Shows the reader @state, or an unreported refusal in its place. Needs the entry lock. */
static inline void topic_subscriber_set_ring_state(struct topic_subscriber *sub,
						   enum topic_state state)
{
	if (sub->refusal_pending)
		state = TOPIC_STATE_REFUSED;
	else if (state == TOPIC_STATE_REFUSED)
		state = TOPIC_STATE_WAITING;
	/* Pairs with the acquires of the state: the last message is visible before @state. */
	smp_store_release(&sub->queue.ring->state, state);
}

/* Above TOPIC_STATE_ATTACHED, a read does not wait. */
static inline enum topic_state topic_subscriber_get_ring_state(const struct topic_subscriber *sub)
{
	/* Pairs with topic_subscriber_set_ring_state(). */
	return smp_load_acquire(&sub->queue.ring->state);
}

#endif
