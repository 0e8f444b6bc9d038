// SPDX-License-Identifier: GPL-2.0
/*
 * Subscribers release buffers through their cursor pages, without a system call. These functions
 * process such releases, with a budget for each hold of the entry lock.
 */
#include "reap.h"
#include "submission.h"

/* Takes the entry lock, with no entry pending and all of @sub's claims and releases processed. */
void topic_subscriber_lock_exact(struct topic_subscriber *sub) __acquires(&sub->ep.entry->lock)
{
	struct topic_entry *entry = sub->ep.entry;

	for (;;) {
		spin_lock(&entry->lock);
		topic_flush(entry);
		if (topic_queue_reap_within(&sub->queue, TOPIC_REAP_BUDGET))
			return;
		spin_unlock(&entry->lock);
		cond_resched();
	}
}

/* For a publisher that needs @count free buffers of @bin: at most one budget for each queue. */
void topic_pool_reap_for(struct topic_pool *pool, const struct topic_bin *bin, u32 count)
{
	struct topic_subscriber *sub;

	lockdep_assert_held(&pool->entry->lock);
	for_each_subscriber(sub, pool->entry) {
		if (bin->free_count >= count)
			return;
		if (sub->ep.pool == pool)
			topic_queue_reap_within(&sub->queue, TOPIC_REAP_BUDGET);
	}
}

/* For when there may be no further publish to process the releases. */
void topic_pool_reap_all(struct topic_pool *pool)
{
	struct topic_entry *entry = pool->entry;
	struct topic_subscriber *sub;
	unsigned long deadline = jiffies + TOPIC_POOL_WORK_PERIOD;
	int budget;

	do {
		budget = TOPIC_REAP_BUDGET;
		spin_lock(&entry->lock);
		for_each_subscriber(sub, entry)
			if (sub->ep.pool == pool && !topic_queue_reap(&sub->queue, &budget))
				break;
		spin_unlock(&entry->lock);
		cond_resched();
	} while (budget <= 0 && time_before(jiffies, deadline));
}
