/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PUBLISHER_STATE_H
#define TOPIC_PUBLISHER_STATE_H

#include "queue.h"

#define TOPIC_CREATE_WAIT_FLAGS (TOPIC_CREATE_WAIT_REJECTING | TOPIC_CREATE_WAIT_ACTIVE)

/**
 * struct topic_publisher - the writing end
 * @ep: its topic and pool never change once it is attached
 * @wait_flags: its TOPIC_CREATE_WAIT_*
 * @history: NULL if the topic keeps none; valid only while the publisher is attached
 * @published: entry lock
 * @last_publish_ns: entry lock
 * @overflowed: messages that a driver's staging ring dropped
 * @stage: kept from the last batch. A call takes it out with xchg().
 * @loan_ids: a bit for each outstanding loan
 * @loans: their buffers. A call takes one out with xchg(), so that only one can commit it.
 * @server: NULL unless its topic is a service
 * @dmabufs: the ones that it has registered
 * @charge: to the user who opened it
 */
struct topic_publisher {
	struct topic_endpoint ep;
	u32 wait_flags;
	struct topic_history *history;
	u64 published;
	u64 last_publish_ns;
	atomic64_t overflowed;
	struct topic_stage *stage;
	DECLARE_BITMAP(loan_ids, TOPIC_MAX_LOANS);
	struct topic_buffer *loans[TOPIC_MAX_LOANS];
	struct topic_server *server;
	struct topic_dmabuf_table dmabufs;
	struct topic_charge charge;
};

static inline struct topic_publisher *to_publisher(struct topic_endpoint *ep)
{
	return container_of(ep, struct topic_publisher, ep);
}

/* Returns the error of a publish by @pub, or 0. The result is stable only under the entry lock. */
static inline int topic_publisher_get_error(const struct topic_publisher *pub)
{
	if (unlikely(READ_ONCE(pub->ep.state) != TOPIC_STATE_ATTACHED))
		return -EPIPE;
	return likely(READ_ONCE(pub->ep.enabled)) ? 0 : -ENOTCONN;
}

/* Whether @pub waits while @queue is full. Needs the entry lock. */
static inline bool topic_publisher_waits_for(const struct topic_publisher *pub,
					     const struct topic_queue *queue)
{
	if (queue->config.policy == TOPIC_POLICY_BLOCK)
		return true;
	if (likely(!pub->wait_flags))
		return false;
	if (pub->wait_flags & TOPIC_CREATE_WAIT_ACTIVE && !queue->owner->passive)
		return true;
	return pub->wait_flags & TOPIC_CREATE_WAIT_REJECTING &&
	       queue->config.policy == TOPIC_POLICY_REJECT_NEWEST &&
	       pub->ep.id > queue->last_skipper_id;
}

#endif
