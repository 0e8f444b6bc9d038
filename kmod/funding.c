// SPDX-License-Identifier: GPL-2.0
/*
 * Decides who pays when a pool must grow.
 *
 * The topic pays for its working set. A pool grows beyond that only because queues pin its buffers,
 * so the queue that pins most beyond what it has paid for pays for the new block. If it cannot, it
 * is limited: it counts as full until the pool's work has made it pay for all that it pins. The
 * topic then replaces the buffers that it pins, once.
 */
#include "funding.h"
#include "subscriber_state.h"

/* A limited queue may still hold one message and have the next one queued. */
#define GRACE_COUNT 2

/* When this many queues of one account are limited in a pool, only as many keep that grace. */
#define MAX_LIMITED_QUEUES 4

/* A queue that pins fewer blocks than this can absorb a burst, even beside a stalled queue. */
#define BURST_BLOCK_COUNT 8

/* Sets the priority at which @queue's payer asks for a block of @bin. */
void topic_update_priority(struct topic_queue *queue, const struct topic_bin *bin)
{
	u32 pinned_count = queue->tickets.bin_counts[bin->index];
	struct topic_payer *payer = queue->payer;

	if (payer->reserved_bytes)
		payer->priority = TOPIC_PRIORITY_BASE;
	else if (pinned_count < BURST_BLOCK_COUNT * bin->buffers_per_block)
		payer->priority = TOPIC_PRIORITY_BURST;
	else
		payer->priority = TOPIC_PRIORITY_BACKLOG;
}

/* Returns a reference, or NULL if the topic pays. */
struct topic_payer *topic_choose_payer(struct topic_pool *pool, const struct topic_bin *bin)
{
	struct topic_queue *chosen = NULL;
	struct topic_payer *payer;
	s64 deficit, max_deficit = S64_MIN;
	struct topic_subscriber *sub;
	u32 pinned_count;

	lockdep_assert_held(&pool->entry->lock);
	/* The working set has one buffer more than is in use, for the last message published. */
	if (bin->topic_paid_count <= bin->working_count + bin->credit_count)
		return NULL;

	for_each_subscriber(sub, pool->entry) {
		payer = sub->queue.payer;
		pinned_count = sub->queue.tickets.bin_counts[bin->index];
		if (sub->ep.pool != pool || payer->limited || !pinned_count)
			continue;
		deficit = (s64)pinned_count - payer->funded_counts[bin->index];
		if (deficit > max_deficit) {
			max_deficit = deficit;
			chosen = &sub->queue;
		}
	}
	if (!chosen)
		return NULL;
	topic_update_priority(chosen, bin);
	return topic_payer_get(chosen->payer);
}

static void limit_queue(struct topic_queue *queue, const struct topic_bin *bin, u8 grace_count)
{
	struct topic_payer *payer = queue->payer;
	unsigned int i;

	for (i = 0; i < TOPIC_BIN_COUNT; i++)
		payer->limits[i] = min(payer->funded_counts[i], queue->tickets.bin_counts[i]);
	payer->limited = true;
	payer->failed_bin = bin->index;
	payer->grace_count = grace_count;
}

static bool shares_account(const struct topic_subscriber *sub, const struct topic_pool *pool,
			   const struct topic_payer *payer)
{
	return sub->ep.pool == pool && sub->queue.payer->account == payer->account;
}

static bool is_within_grace(const struct topic_queue *queue)
{
	return queue->tickets.used_count < GRACE_COUNT &&
	       (!queue->payer->limited || queue->payer->grace_count);
}

/* For a @payer that could not pay for a block of @bin. */
void topic_limit_payer(struct topic_pool *pool, struct topic_payer *payer,
		       const struct topic_bin *bin)
{
	unsigned int limited_count = 0, exempt_count = 0;
	struct topic_subscriber *sub;

	lockdep_assert_held(&pool->entry->lock);
	for_each_subscriber(sub, pool->entry) {
		if (!shares_account(sub, pool, payer))
			continue;
		if (sub->queue.payer == payer)
			limit_queue(&sub->queue, bin, GRACE_COUNT);
		limited_count += sub->queue.payer->limited;
	}
	if (limited_count < MAX_LIMITED_QUEUES)
		return;

	/* Otherwise one process could make the topic pay for the grace of any number of queues. */
	for_each_subscriber(sub, pool->entry)
		if (shares_account(sub, pool, payer) &&
		    (!is_within_grace(&sub->queue) || ++exempt_count > MAX_LIMITED_QUEUES))
			limit_queue(&sub->queue, bin, 0);
}

/* A new queue gets no grace either, if the other queues of its account have lost theirs. */
void topic_inherit_limit(struct topic_pool *pool, struct topic_payer *payer)
{
	struct topic_subscriber *sub;

	lockdep_assert_held(&pool->entry->lock);
	for_each_subscriber(sub, pool->entry) {
		if (shares_account(sub, pool, payer) && sub->queue.payer->limited &&
		    !sub->queue.payer->grace_count) {
			payer->limited = true;
			payer->failed_bin = sub->queue.payer->failed_bin;
			return;
		}
	}
}
