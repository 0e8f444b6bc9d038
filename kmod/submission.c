// SPDX-License-Identifier: GPL-2.0
/*
 * Takes in the messages that a publisher with credit has appended to the submission ring.
 *
 * Those entries are published already: their results were fixed by the credit, and readers may have
 * taken them in place. A flush revokes the credit, counts what each reader has taken, and copies
 * only the rest into its queue. It cannot fail, because the credit has set slots, tickets and
 * buffers aside.
 *
 * The publisher can write the ring at any time. Each size is read once and checked, and each offset
 * is clamped when it is used.
 */
#include <linux/nospec.h>

#include "history.h"
#include "policy.h"
#include "publisher_state.h"
#include "submission.h"

static_assert(sizeof(struct topic_submission) == TOPIC_SUBMISSION_SIZE);

static struct topic_submission *get_submission(const struct topic_grant *grant)
{
	return grant->pages.data;
}

/* A plain store, because user space could starve an atomic operation on its page. */
static void close_grant(struct topic_grant *grant)
{
	union topic_submission_head *head = &get_submission(grant)->head;
	u32 count;

	if (grant->closed)
		return;
	grant->closed = true;
	WRITE_ONCE(head->closed, 1);
	/* Pairs with the publisher's compare-and-swap: that fails, or its count is read here. */
	smp_mb();
	/* Pairs with the same: the entries come before the count. */
	count = smp_load_acquire(&head->count);
	grant->count = min(count, grant->limit);
}

/* How many of the first @count entries the reader claims. */
static u32 get_claimed_count(const struct topic_queue *queue, u32 count)
{
	/* Pairs with the reader's claim: it has copied the entries, and claimed every slot. */
	u32 claim = smp_load_acquire(&queue->cursor->pending_claim);
	u32 claimed = claim - queue->ring->pending.claim_base;

	return claimed <= count ? claimed : 0;
}

/* The result is read under the lock, because a later flush wakes no waiter. */
bool __topic_revoke_credit(struct topic_subscriber *sub)
{
	struct topic_entry *entry = sub->ep.entry;
	struct topic_queue *queue = &sub->queue;
	struct topic_grant *grant;
	bool readable;

	spin_lock(&entry->lock);
	grant = entry->grant;
	if (grant)
		close_grant(grant);
	readable = !topic_queue_is_empty(queue);
	/* The later the flush, the fewer entries the other readers leave to copy. */
	if (grant && !readable && queue->ring->pending.limit &&
	    get_claimed_count(queue, grant->count) != grant->count) {
		__topic_flush(entry);
		readable = !topic_queue_is_empty(queue);
	}
	spin_unlock(&entry->lock);
	return readable;
}

/* Fills grant->sizes, and cuts grant->count at the first entry that breaks the credit. */
static void check_entries(struct topic_grant *grant, struct topic *topic)
{
	const struct topic_submission_entry *entries = get_submission(grant)->entries;
	u32 min_size = topic->min_size, size, index;
	u32 range = min_t(u32, topic->max_size, TOPIC_SUBMISSION_MAX_SIZE) - min_size;
	u32 count = grant->count, bytes = 0;
	unsigned int class;

	for (index = 0; index < count; index++) {
		size = READ_ONCE(entries[index].size);
		if (size - min_size > range)
			break;
		if (size > TOPIC_INLINE_SIZE) {
			class = array_index_nospec(topic_get_size_class(size), TOPIC_SIZE_CLASSES);
			if (!grant->class_counts[class]--)
				break;
		}
		grant->sizes[index] = size;
		bytes += size;
	}
	grant->count = index;
	topic->bytes += bytes;
}

/* Keeps publish times in order and out of the future, whatever the publisher wrote. */
static u64 get_publish_time(const struct topic_grant *grant, u32 index, u64 min_ns, u64 now_ns)
{
	return clamp(READ_ONCE(get_submission(grant)->entries[index].publish_time_ns), min_ns,
		     now_ns);
}

/* Counts the entries that the reader has taken in place, and returns how many they are. */
static u32 accept_pending_claim(struct topic_queue *queue, const struct topic_grant *grant,
				u64 now_ns)
{
	struct topic_pending *pending = &queue->ring->pending;
	u32 claimed = get_claimed_count(queue, grant->count);

	topic_queue_raise_peak(queue, min(READ_ONCE(queue->cursor->peak), queue->config.depth));
	topic_queue_reap_claim(queue);
	if (!claimed || topic_queue_get_length(queue))
		return 0;

	queue->offered += claimed;
	queue->taken += claimed;
	queue->last_taken_ns =
		get_publish_time(grant, claimed - 1, queue->owner->topic->last_publish_ns, now_ns);
	WRITE_ONCE(queue->tail, queue->tail + claimed);
	topic_queue_set_head(queue, queue->tail);
	WRITE_ONCE(pending->accepted, pending->claim_base + claimed);
	return claimed;
}

static void end_flush(struct topic_queue *queue)
{
	if (queue->grant_mode != TOPIC_GRANT_REJECT) {
		WRITE_ONCE(queue->ring->pending.limit, 0);
		topic_queue_end_turn(queue);
	}
	/* Pairs with topic_revoke_credit(). */
	smp_store_release(&queue->grant_mode, TOPIC_GRANT_NONE);
}

/* Returns the index of the first entry that @queue needs a copy of. */
static u32 begin_flush(struct topic_queue *queue, const struct topic_grant *grant, u64 now_ns)
{
	u32 next = grant->count;

	if (queue->grant_mode == TOPIC_GRANT_REJECT) {
		topic_queue_count_rejected(queue, grant->count);
	} else {
		topic_queue_begin_turn(queue);
		next = accept_pending_claim(queue, grant, now_ns);
		if (topic_queue_evicts(queue) && queue->ring->pending.depth)
			next += topic_queue_evict_ahead(queue, grant->count - next);
	}
	queue->flush_next = next;
	if (next == grant->count)
		end_flush(queue);
	return next;
}

/* Copies entry @index to @item. Returns whether the payload is in the pool. */
static __always_inline bool copy_entry(struct topic_grant *grant, struct topic *topic, u32 index,
				       struct topic_item *item, u64 now_ns)
{
	const struct topic_submission *submission = get_submission(grant);
	const struct topic_submission_entry *from = &submission->entries[index];
	u32 offset = min_t(u32, READ_ONCE(from->offset), TOPIC_SUBMISSION_MAX_OFFSET);
	struct topic_record *record = &item->slot.record;
	u32 size = grant->sizes[index];
	struct topic_bin *bin;
	void *payload;

	topic->last_publish_ns = get_publish_time(grant, index, topic->last_publish_ns, now_ns);
	record->sequence = topic->sequence + index;
	record->publish_time_ns = topic->last_publish_ns;
	record->source_time_ns = READ_ONCE(from->source_time_ns);
	record->publisher = grant->owner->ep.id;
	record->size = size;

	if (size <= TOPIC_INLINE_SIZE) {
		payload = topic_item_set_inline(item);
	} else {
		bin = topic_pool_get_bin(topic->pool, size);
		payload = topic_item_set_buffer(item, topic_bin_take_buffer(bin));
	}
	offset = array_index_nospec(offset, TOPIC_SUBMISSION_MAX_OFFSET + 1);
	memcpy(payload, submission->data + offset, size);
	return item->buffer;
}

static void deliver_entries(struct topic_queue *queue, const struct topic_item *items, u32 count,
			    bool pooled)
{
	struct topic_result result = {};
	u64 rejected = queue->rejected;
	u32 i;

	/* The queue's byte limit may have fallen since the credit was granted. */
	if (queue->grant_mode == TOPIC_GRANT_ACCEPT && pooled) {
		for (i = 0; i < count; i++)
			topic_queue_accept(queue, &items[i]);
		return;
	}
	topic_queue_offer(queue, items, count, pooled, &result);
	/* The credit's result reported these entries as delivered. */
	if (topic_queue_evicts(queue)) {
		queue->evicted += queue->rejected - rejected;
		queue->rejected = rejected;
	}
}

/* Copies the @count entries from @first on to the queues that need them, and to the history. */
static void flush_chunk(struct topic_entry *entry, struct topic *topic, u32 first, u32 count,
			u64 now_ns)
{
	struct topic_grant *grant = entry->grant;
	struct topic_history *history = grant->owner->history;
	struct topic_item *items = grant->items;
	struct topic_subscriber *sub;
	bool pooled = false;
	u32 i, skip_count;

	for (i = 0; i < count; i++)
		pooled |= copy_entry(grant, topic, first + i, &items[i], now_ns);

	for_each_subscriber(sub, entry) {
		struct topic_queue *queue = &sub->queue;

		if (queue->grant_mode == TOPIC_GRANT_NONE || queue->flush_next >= first + count)
			continue;
		skip_count = max_t(u32, queue->flush_next, first) - first;
		deliver_entries(queue, items + skip_count, count - skip_count, pooled);
		if (first + count == grant->count)
			end_flush(queue);
	}

	for (i = 0; (pooled || history) && i < count; i++) {
		if (history)
			topic_history_add(topic, history, &items[i]);
		if (items[i].buffer)
			topic_buffer_put(items[i].buffer);
	}
}

/* No wake-up is needed: a waiter revokes the credit before it sleeps, and has no unread entry. */
void __topic_flush(struct topic_entry *entry)
{
	struct topic_grant *grant = entry->grant;
	struct topic_publisher *pub = grant->owner;
	struct topic *topic = pub->ep.topic;
	struct topic_subscriber *sub;
	u32 first, count;
	u64 now_ns;

	close_grant(grant);
	check_entries(grant, topic);
	now_ns = ktime_get_ns();
	count = grant->count;

	first = count - min(count, topic->contract.history);
	for_each_subscriber(sub, entry)
		if (sub->queue.grant_mode != TOPIC_GRANT_NONE)
			first = min(first, begin_flush(&sub->queue, grant, now_ns));
	for (; first < count; first += TOPIC_FLUSH_CHUNK)
		flush_chunk(entry, topic, first, min_t(u32, count - first, TOPIC_FLUSH_CHUNK),
			    now_ns);

	if (count) {
		topic->last_publish_ns =
			get_publish_time(grant, count - 1, topic->last_publish_ns, now_ns);
		topic->sequence += count;
		pub->last_publish_ns = topic->last_publish_ns;
		pub->published += count;
	}
	entry->grant = NULL;
}
