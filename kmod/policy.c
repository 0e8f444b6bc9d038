// SPDX-License-Identifier: GPL-2.0
/* Decides whether a message fits a queue, and applies the queue's policy if it does not. */
#include "policy.h"

/* Enough to keep up with a reader, so that the pool reuses the buffers that are in the cache. */
#define ROUTINE_REAP_BUDGET 16

/* How many pool messages one new message may evict, one by one, to make room for its bytes. */
#define EVICTION_BUDGET 128

/* The share that a reader needs if it releases each frame only after receiving the next. */
#define MIN_FRAME_SHARE 2U

static __always_inline u64 get_byte_limit(const struct topic_queue *queue)
{
	const struct topic_endpoint *ep = queue->owner;

	if (likely(!ep->weak))
		return queue->max_bytes;
	return queue->max_bytes - min(queue->max_bytes, topic_pool_get_overcommit(ep->pool));
}

static noinline u32 get_frame_limit(const struct topic_queue *queue)
{
	const struct topic_endpoint *ep = queue->owner;
	bool is_empty = !topic_queue_get_length(queue);
	u32 limit, min_share;

	if (!(queue->config.flags & TOPIC_SUB_DMABUFS))
		return 0;
	min_share = min(ep->pool->frame_share, MIN_FRAME_SHARE);
	limit = queue->config.max_frames ?: ep->passive ? min_share : ep->pool->frame_share;
	/* A member's frames count against its group, which has accepted them already. */
	if (queue->config.policy == TOPIC_POLICY_BLOCK || !queue->delivery_enabled)
		return limit;
	if (ep->pool->is_last_frame)
		limit = ep->passive ? 0 : min(limit, is_empty ? min_share : 1);
	else if (ep->is_group && is_empty)
		limit = max(limit, queue->member_frame_count + 1);
	return limit - min(limit, queue->member_frame_count);
}

static __always_inline bool can_pin(const struct topic_queue *queue, const struct topic_bin *bin,
				    bool without_backlog)
{
	const struct topic_tickets *tickets = &queue->tickets;
	const struct topic_payer *payer = queue->payer;
	u32 count = tickets->used_count - (without_backlog ? tickets->queued_count : 0);
	u64 bytes = tickets->pinned_bytes - (without_backlog ? tickets->queued_bytes : 0);

	if (count == tickets->capacity)
		return false;
	if (unlikely(payer->limited) && count >= payer->grace_count &&
	    min(count, tickets->bin_counts[bin->index]) >= payer->limits[bin->index])
		return false;
	if (unlikely(bin->holds_frames))
		return min(count, tickets->bin_counts[bin->index]) < get_frame_limit(queue);
	/* One message fits any max_bytes. */
	return !bytes || bytes + bin->size <= get_byte_limit(queue);
}

/* Whether a buffer of @bin fits, now or else @without_backlog. The depth is not considered. */
bool topic_queue_can_pin(const struct topic_queue *queue, const struct topic_bin *bin,
			 bool without_backlog)
{
	return can_pin(queue, bin, without_backlog);
}

/* How many buffers of @bin fit in one of @part_count equal parts of the free space. */
u32 topic_queue_count_pinnable(const struct topic_queue *queue, const struct topic_bin *bin,
			       u32 part_count)
{
	const struct topic_tickets *tickets = &queue->tickets;
	const struct topic_payer *payer = queue->payer;
	u64 bytes = max(get_byte_limit(queue), tickets->pinned_bytes) - tickets->pinned_bytes;
	u32 count = min_t(u64, div_u64(bytes, bin->size), tickets->capacity - tickets->used_count);
	u32 pinned_count = tickets->bin_counts[bin->index];

	if (payer->limited)
		count = min(count, max(payer->limits[bin->index], pinned_count) - pinned_count);
	return count / part_count;
}

static __always_inline bool has_space(const struct topic_queue *queue, const struct topic_bin *bin)
{
	return topic_queue_get_length(queue) < queue->config.depth &&
	       (!bin || can_pin(queue, bin, false));
}

/* If @queue is full, sets ring->blocked, so that the reader calls TOPIC_IOC_SYNC. */
bool topic_queue_check_room(struct topic_queue *queue, const struct topic_bin *bin)
{
	topic_queue_assert_locked(queue);
	if (!queue->delivery_enabled || !queue->armed || has_space(queue, bin))
		return true;
	/* Waiting cannot help, so the queue rejects the frame. */
	if (bin && bin->holds_frames && !get_frame_limit(queue))
		return true;
	if (!queue->blocked) {
		topic_queue_reap_within(queue, ROUTINE_REAP_BUDGET);
		if (has_space(queue, bin))
			return true;
		queue->blocked = true;
		WRITE_ONCE(queue->ring->blocked, 1);
	}
	/* Pairs with the reader's barrier between freeing space and reading ring->blocked. */
	smp_mb();
	topic_queue_reap_within(queue, TOPIC_REAP_BUDGET);
	return has_space(queue, bin);
}

static noinline void trace_evictions(struct topic_queue *queue, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		trace_topic_drop(queue->owner,
				 &topic_queue_get_slot(queue, queue->tail + i)->record,
				 queue->config.policy);
}

/*
 * Needs a turn, and every claimed ticket dequeued. Takes a step for each ticket, unless all are
 * evicted.
 */
static __always_inline void evict(struct topic_queue *queue, u32 count)
{
	struct topic_tickets *tickets = &queue->tickets;
	int budget = TOPIC_REAP_BUDGET;

	if (trace_topic_drop_enabled())
		trace_evictions(queue, count);
	queue->evicted += count;
	WRITE_ONCE(queue->tail, queue->tail + count);

	if (queue->tail == queue->head && tickets->queued_count > 1) {
		topic_tickets_evict_all(tickets);
		topic_tickets_free_evicted(tickets, &budget);
	}
	while (topic_tickets_start_before(tickets, queue->tail))
		topic_tickets_free(tickets, topic_tickets_dequeue(tickets, false));
}

/* Returns whether the queue can take a message of @bin afterwards. */
static __always_inline bool evict_oldest_for(struct topic_queue *queue, const struct topic_bin *bin)
{
	struct topic_tickets *tickets = &queue->tickets;
	u64 old_bytes = tickets->pinned_bytes;
	int budget = EVICTION_BUDGET;

	if (topic_queue_get_length(queue) == queue->config.depth)
		evict(queue, 1);
	while (bin && !can_pin(queue, bin, false)) {
		if (!tickets->queued_count)
			return false;
		/*
		 * A large message is displacing many small ones. It may exceed max_bytes once, and
		 * the next messages evict the rest.
		 */
		if (!budget--)
			return !queue->payer->limited &&
			       (old_bytes <= queue->max_bytes ||
				tickets->pinned_bytes + bin->size <= old_bytes);
		evict(queue, tickets->table[tickets->first_queued].position - queue->tail + 1);
	}
	return true;
}

/* Needs a turn. Evicts nothing if the reader's held buffers alone leave no free space. */
static __always_inline bool evict_for(struct topic_queue *queue, const struct topic_bin *bin)
{
	if (has_space(queue, bin))
		return true;
	if (topic_tickets_start_before(&queue->tickets, queue->tail) ||
	    (bin && !can_pin(queue, bin, true)))
		return false;
	if (queue->config.policy == TOPIC_POLICY_DROP_OLDEST)
		return evict_oldest_for(queue, bin);
	evict(queue, topic_queue_get_length(queue));
	return has_space(queue, bin);
}

/*
 * In a flush's turn, evicts now what the next @count messages would, if only the depth bounds the
 * queue. Returns how many of those messages would be evicted themselves, and counts them.
 */
u32 topic_queue_evict_ahead(struct topic_queue *queue, u32 count)
{
	u32 length = topic_queue_get_length(queue), depth = queue->config.depth;
	u32 survivor_count, skip_count;

	topic_queue_assert_locked(queue);
	if (length + count <= depth || topic_tickets_start_before(&queue->tickets, queue->tail))
		return 0;
	if (queue->config.policy == TOPIC_POLICY_KEEP_LATEST)
		survivor_count = (length + count - 1) % depth + 1;
	else
		survivor_count = depth;
	evict(queue, min(length, length + count - survivor_count));

	skip_count = count - min(count, survivor_count);
	queue->offered += skip_count;
	queue->evicted += skip_count;
	topic_queue_raise_peak(queue, depth);
	return skip_count;
}

static __always_inline void update_peak(struct topic_queue *queue)
{
	if (topic_queue_get_length(queue) > queue->peak)
		topic_queue_raise_peak(queue, topic_queue_get_length(queue));
}

/* The caller has made sure of a slot and a ticket for @item. */
noinline void topic_queue_accept(struct topic_queue *queue, const struct topic_item *item)
{
	u32 ticket = 0;

	if (item->buffer)
		ticket = topic_tickets_issue(&queue->tickets, item->buffer, queue->head);
	topic_queue_push(queue, item, 1, ticket);
	update_peak(queue);
}

static noinline bool try_evict(struct topic_queue *queue, const struct topic_bin *bin)
{
	bool found;

	/* A flush has begun a turn already. */
	if (queue->turn & 1)
		return evict_for(queue, bin);
	topic_queue_begin_turn(queue);
	found = evict_for(queue, bin);
	topic_queue_end_turn(queue);
	return found;
}

/* *@reaped is true if the cursor has no unprocessed claims or releases. */
static __always_inline bool offer_one(struct topic_queue *queue, const struct topic_item *item,
				      const struct topic_bin *bin, bool *reaped)
{
	bool fits = has_space(queue, bin);

	if (!fits && topic_queue_evicts(queue)) {
		fits = try_evict(queue, bin);
	} else if (!fits && unlikely(!*reaped)) {
		topic_queue_reap_within(queue, TOPIC_REAP_BUDGET);
		*reaped = true;
		fits = has_space(queue, bin);
	}
	if (fits) {
		topic_queue_accept(queue, item);
		return true;
	}
	trace_topic_drop(queue->owner, &item->slot.record, TOPIC_POLICY_REJECT_NEWEST);
	topic_queue_count_rejected(queue, 1);
	return false;
}

static __always_inline void offer(struct topic_queue *queue, const struct topic_item *items,
				  u32 count, bool pooled, struct topic_result *result)
{
	u32 delivered = 0, i;
	bool reaped;

	topic_queue_assert_locked(queue);
	if (!queue->delivery_enabled || !queue->armed)
		return;
	if (unlikely(queue->config.flags & TOPIC_SUB_ONE_SHOT)) {
		queue->armed = false;
		count = 1;
	}

	reaped = topic_queue_reap_within(queue, ROUTINE_REAP_BUDGET * count);
	if (!pooled && topic_queue_get_length(queue) + count <= queue->config.depth) {
		topic_queue_push(queue, items, count, 0);
		update_peak(queue);
		delivered = count;
	} else {
		for (i = 0; i < count; i++)
			delivered +=
				offer_one(queue, &items[i],
					  pooled ? topic_item_get_bin(&items[i]) : NULL, &reaped);
	}
	if (!(queue->config.flags & TOPIC_SUB_PASSIVE)) {
		result->delivered += delivered;
		result->rejected += count - delivered;
	}
}

/* Applies the policy to each of @items, of which some are @pooled, and adds to @result. */
void topic_queue_offer(struct topic_queue *queue, const struct topic_item *items, u32 count,
		       bool pooled, struct topic_result *result)
{
	offer(queue, items, count, pooled, result);
}

/* topic_queue_offer(), specialized for one inline message. */
void topic_queue_offer_inline(struct topic_queue *queue, const struct topic_item *item,
			      struct topic_result *result)
{
	offer(queue, item, 1, false, result);
}

/* topic_queue_offer(), with a fast path for one pool message. */
void topic_queue_offer_pooled(struct topic_queue *queue, const struct topic_item *item,
			      struct topic_result *result)
{
	topic_queue_reap_within(queue, ROUTINE_REAP_BUDGET);
	if (topic_queue_has_fast_path(queue, 1) &&
	    can_pin(queue, topic_buffer_get_cost_bin(item->buffer), false)) {
		topic_queue_push(queue, item, 1,
				 topic_tickets_issue(&queue->tickets, item->buffer, queue->head));
		result->delivered += !queue->owner->passive;
	} else {
		topic_queue_offer(queue, item, 1, true, result);
	}
}
