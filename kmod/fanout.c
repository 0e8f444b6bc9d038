// SPDX-License-Identifier: GPL-2.0
/* Numbers messages, puts them in every queue and in the history, and wakes the readers. */
#include <linux/poll.h>

#include "fanout.h"
#include "history.h"
#include "policy.h"
#include "submission.h"

/* Checks every queue, so that all of those that are full show it in their status. */
static bool blockers_have_space(struct topic_publisher *pub, const struct topic_bin *bin)
{
	struct topic_subscriber *sub;
	bool has_space = true;

	for_each_subscriber(sub, pub->ep.entry)
		if (topic_publisher_waits_for(pub, &sub->queue))
			has_space &= topic_queue_check_room(&sub->queue, bin);
	return has_space;
}

/* After a result of true, the publishers are woken when the result may have changed. */
bool topic_would_block(struct topic_publisher *pub, const struct topic_bin *bin)
{
	struct topic_entry *entry = pub->ep.entry;
	bool blocked;

	spin_lock(&entry->lock);
	if (pub->ep.topic->blocker_count)
		topic_flush(entry);
	blocked = !topic_publisher_get_error(pub) && pub->ep.topic->blocker_count &&
		  !blockers_have_space(pub, bin);
	spin_unlock(&entry->lock);
	return blocked;
}

/* Implements TOPIC_IOC_SKIP_STALLED. */
void topic_skip_stalled(struct topic_publisher *pub)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic_subscriber *sub;

	spin_lock(&entry->lock);
	for_each_subscriber(sub, entry)
		if (sub->queue.blocked)
			sub->queue.last_skipper_id = max(sub->queue.last_skipper_id, pub->ep.id);
	spin_unlock(&entry->lock);
	topic_wake_publishers(entry);
}

/*
 * An epoll stays on the wait queue, so after waking a wait queue the kernel skips further wake-ups
 * until ->poll() is called again. There is no key, as io_uring would take that for the result and
 * not poll. The count is stored afterwards, so that a publisher which is preempted here does not
 * hold back another's wake-up.
 */
static __always_inline void wake_once_per_poll(struct topic_endpoint *ep)
{
	/* Pairs with topic_endpoint_begin_poll(): a waiter that is counted is on the wait queue. */
	long poll_count = atomic_long_read_acquire(&ep->poll_count);

	if (poll_count == READ_ONCE(ep->poll_count_at_wake))
		return;
	/* Exclusive waiters too: no later message of the burst will wake them. */
	wake_up_interruptible_all(&ep->wait);
	WRITE_ONCE(ep->poll_count_at_wake, poll_count);
}

/* Wakes the sleepers that got message @first or a later one. */
static __always_inline void wake_subscribers(struct topic_entry *entry, unsigned long first)
{
	struct topic_subscriber *sub;

	/* Pairs with topic_endpoint_begin_poll(): a waiter sees the message, or is seen here. */
	smp_mb();
	rcu_read_lock();
	list_for_each_entry_rcu(sub, &entry->endpoints[TOPIC_ROLE_SUBSCRIBER], ep.link) {
		/* The barrier above makes this safe without the wait queue's lock. */
		if (waitqueue_active(&sub->ep.wait) &&
		    (long)(READ_ONCE(sub->queue.newest) - first) >= 0)
			wake_once_per_poll(&sub->ep);
	}
	rcu_read_unlock();
}

/* The cursor is read only if the queue seems longer than it has ever been. */
static __always_inline bool has_fast_path(struct topic_queue *queue, u32 count)
{
	if (topic_queue_has_fast_path(queue, count))
		return true;
	topic_queue_reap_claim(queue);
	return topic_queue_has_fast_path(queue, count) && !queue->tickets.queued_count;
}

/*
 * Numbers @items and delivers them queue by queue, so that each head is written once. With
 * @is_history, skips the queues that asked for none.
 */
static __always_inline void deliver(struct topic_publisher *pub, struct topic_item *items,
				    unsigned int count, u64 now, struct topic_result *result,
				    bool is_history)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic *topic = pub->ep.topic;
	struct topic_subscriber *sub;
	bool pooled = false;
	unsigned int i;
	u32 fast_path_count = 0;

	for (i = 0; i < count; i++) {
		struct topic_record *record = &items[i].slot.record;

		record->sequence = topic->sequence++;
		record->publish_time_ns = now;
		record->publisher = pub->ep.id;
		topic->bytes += record->size;
		pooled |= !!items[i].buffer;
		trace_topic_publish(&pub->ep, record);
	}

	for_each_subscriber(sub, entry) {
		if (is_history && !sub->queue.config.history)
			continue;
		if (likely(!pooled && has_fast_path(&sub->queue, count))) {
			topic_queue_push(&sub->queue, items, count, 0);
			fast_path_count += !sub->ep.passive;
		} else if (count > 1) {
			topic_queue_offer(&sub->queue, items, count, pooled, result);
		} else if (pooled) {
			topic_queue_offer_pooled(&sub->queue, items, result);
		} else {
			topic_queue_offer_inline(&sub->queue, items, result);
		}
	}
	result->delivered += fast_path_count * count;

	for (i = 0; (pooled || pub->history) && i < count; i++) {
		if (pub->history)
			topic_history_add(topic, pub->history, &items[i]);
		if (items[i].buffer)
			__topic_pool_return_buffer(pub->ep.pool, items[i].buffer);
	}
}

/* Each message is delivered to all queues or to none. Returns the number published. */
static noinline int deliver_until_blocked(struct topic_publisher *pub, struct topic_item *items,
					  unsigned int count, u64 now, struct topic_result *result)
{
	int i;

	/* Such a publisher counts as a blocker, so that other publishes need no test for it. */
	if (pub->ep.session)
		now = atomic64_read(&pub->ep.session->now_ns);
	for (i = 0; i < count && blockers_have_space(pub, topic_item_get_bin(&items[i])); i++)
		deliver(pub, &items[i], 1, now, result, false);
	return i;
}

static __always_inline int fanout(struct topic_publisher *pub, struct topic_item *items,
				  unsigned int count, struct topic_result *result, bool is_history)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic *topic = pub->ep.topic;
	u64 first, now;
	int ret;

	spin_lock(&entry->lock);
	ret = topic_publisher_get_error(pub);
	if (unlikely(ret)) {
		spin_unlock(&entry->lock);
		return ret;
	}

	topic_flush(entry);
	/* Read under the lock, so that times rise with sequence numbers. */
	now = ktime_get_ns();
	first = topic->sequence;
	if (unlikely(topic->blocker_count) && !is_history)
		count = deliver_until_blocked(pub, items, count, now, result);
	else
		deliver(pub, items, count, now, result, is_history);
	if (likely(count)) {
		result->sequence = topic->sequence - 1;
		topic->last_publish_ns = now;
		pub->last_publish_ns = now;
		pub->published += count;
	}
	spin_unlock(&entry->lock);

	wake_subscribers(entry, first);
	return count;
}

/*
 * Publishes @items in order, adds to @result, and releases the buffers of the published items.
 * Returns the number published, which is less than @count only if a blocking queue is full.
 */
int topic_fanout(struct topic_publisher *pub, struct topic_item *items, unsigned int count,
		 struct topic_result *result)
{
	return fanout(pub, items, count, result, false);
}

/* topic_fanout(), specialized for one item. */
int topic_fanout_one(struct topic_publisher *pub, struct topic_item *item,
		     struct topic_result *result)
{
	return fanout(pub, item, 1, result, false);
}

/* topic_fanout() of one item with TOPIC_PUBLISH_HISTORY. */
int topic_fanout_history(struct topic_publisher *pub, struct topic_item *item,
			 struct topic_result *result)
{
	return fanout(pub, item, 1, result, true);
}

/* Whether a message of the maximum size could be published without waiting. */
bool topic_publisher_is_writable(struct topic_publisher *pub)
{
	return !topic_would_block(pub,
				  topic_uses_pool(pub->ep.topic) ? pub->ep.pool->max_bin : NULL);
}
