// SPDX-License-Identifier: GPL-2.0
/* A pool's periodic work: frees idle memory, and lifts the limits of queues that can pay again. */
#include "funding.h"
#include "pool_alloc.h"
#include "pool_trim.h"
#include "pool_work.h"
#include "reap.h"
#include "submission.h"

/* How long a block stays idle before it is freed. */
#define MAX_IDLE_TIME (3 * HZ)

/* A pool with no more blocks than this, beyond its populated ones, needs no further work. */
#define WORKING_SET_BLOCKS 2

/* Stops keeping buffers for a publisher that has asked for no credit for a whole period. */
static void expire_credit(struct topic_pool *pool)
{
	struct topic_bin *bin;

	spin_lock(&pool->entry->lock);
	if (pool->grant && !pool->grant->renewed) {
		for_each_bin(bin, pool) {
			if (bin->credit_count)
				topic_flush(pool->entry);
			bin->credit_count = 0;
		}
	}
	if (pool->grant)
		pool->grant->renewed = false;
	spin_unlock(&pool->entry->lock);
}

/**
 * struct debt - the buffers that a limited subscriber must be charged for
 * @id: the subscriber
 * @payer: a reference
 * @bin: the bin whose charge failed
 * @missing_count: buffers that it pins beyond those it has paid for, plus one for the next message
 * @advance_count: buffers to add beyond those, so that a growing backlog is seldom limited
 */
struct debt {
	u64 id;
	struct topic_payer *payer;
	struct topic_bin *bin;
	u32 missing_count;
	u32 advance_count;
};

static void describe_debt(struct debt *debt, struct topic_subscriber *sub)
{
	struct topic_queue *queue = &sub->queue;
	struct topic_bin *bin = &sub->ep.pool->bins[queue->payer->failed_bin];
	u32 pinned_count = queue->tickets.bin_counts[bin->index];
	u32 funded_count = queue->payer->funded_counts[bin->index];

	topic_update_priority(queue, bin);
	debt->id = sub->ep.id;
	debt->payer = topic_payer_get(queue->payer);
	debt->bin = bin;
	debt->missing_count = pinned_count - min(pinned_count, funded_count) + 1;
	debt->advance_count =
		min(pinned_count, queue->tickets.capacity - queue->tickets.used_count);
}

/* Advances @debt to the next limited subscriber. Returns false if there is none. */
static bool find_next_debt(struct topic_pool *pool, struct debt *debt)
{
	struct topic_subscriber *sub;
	bool found = false;

	spin_lock(&pool->entry->lock);
	for_each_subscriber(sub, pool->entry) {
		found = sub->ep.pool == pool && !pool->ended && sub->ep.id > debt->id &&
			sub->queue.payer->limited;
		if (found) {
			describe_debt(debt, sub);
			break;
		}
	}
	spin_unlock(&pool->entry->lock);
	return found;
}

/* Unlike a publisher, the work can wait for reclaim. Returns whether it added all. */
static bool pay_for_buffers(struct topic_pool *pool, const struct debt *debt, u32 count)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;

	while (count && !READ_ONCE(debt->payer->detached) &&
	       !topic_pool_add_block(pool, debt->bin, debt->payer, gfp, NULL))
		count -= min_t(u32, count, debt->bin->buffers_per_block);
	return !count;
}

/* The payer may be charged for idle blocks of sizes that are no longer published. */
static void trim_other_bins(struct topic_pool *pool, const struct debt *debt)
{
	struct topic_bin *bin;
	bool funded;

	for_each_bin(bin, pool) {
		spin_lock(&pool->entry->lock);
		funded = debt->payer->funded_counts[bin->index];
		spin_unlock(&pool->entry->lock);
		if (funded && bin != debt->bin)
			topic_pool_retire_idle(pool, bin, 0);
	}
	topic_pool_free_retired(pool);
}

/* Blocks for only part of a debt would stay idle, be freed and be allocated again without end. */
static bool can_pay_debt(struct topic_pool *pool, const struct debt *debt)
{
	struct topic_payer *payer = debt->payer;
	u64 bytes =
		(u64)roundup(debt->missing_count, debt->bin->buffers_per_block) * debt->bin->size;
	enum topic_priority priority;
	u64 reserved_bytes;

	spin_lock(&pool->entry->lock);
	reserved_bytes = payer->reserved_bytes - min(payer->reserved_bytes, payer->funded_bytes);
	priority = payer->priority;
	spin_unlock(&pool->entry->lock);
	return topic_account_has_room(payer->account, bytes - min(bytes, reserved_bytes), bytes,
				      priority);
}

/* Returns whether the limit is lifted. */
static bool pay_debt(struct topic_pool *pool, const struct debt *debt)
{
	if (!can_pay_debt(pool, debt))
		trim_other_bins(pool, debt);
	if (!can_pay_debt(pool, debt) || !pay_for_buffers(pool, debt, debt->missing_count))
		return false;

	spin_lock(&pool->entry->lock);
	topic_flush(pool->entry);
	debt->payer->limited = false;
	debt->payer->priority = TOPIC_PRIORITY_BACKLOG;
	spin_unlock(&pool->entry->lock);
	topic_wake_publishers(pool->entry);

	if (!pool->ceiling)
		pay_for_buffers(pool, debt, debt->advance_count);
	return true;
}

/* Returns whether a queue is still limited. */
static bool retry_limited_payers(struct topic_pool *pool)
{
	bool still_limited = false;
	struct debt debt = {};

	while (find_next_debt(pool, &debt)) {
		still_limited |= !pay_debt(pool, &debt);
		topic_payer_put(debt.payer);
		cond_resched();
	}
	return still_limited;
}

static bool has_surplus(struct topic_pool *pool)
{
	u64 topic_paid_bytes = 0;
	struct topic_bin *bin;
	u32 block_count = 0;
	bool surplus;

	spin_lock(&pool->entry->lock);
	for_each_bin(bin, pool) {
		topic_paid_bytes += (u64)bin->topic_paid_count * bin->size;
		block_count +=
			(bin->topic_paid_count - min(bin->topic_paid_count, bin->populated_count)) /
			bin->buffers_per_block;
	}
	surplus = block_count > WORKING_SET_BLOCKS || !list_empty(&pool->retired) ||
		  pool->allocated_bytes > (pool->ended ? 0 : topic_paid_bytes);
	spin_unlock(&pool->entry->lock);
	return surplus;
}

void topic_pool_run_work(struct work_struct *work)
{
	struct topic_pool *pool = container_of(to_delayed_work(work), struct topic_pool, work);
	struct topic_bin *bin;

	if (has_surplus(pool)) {
		expire_credit(pool);
		topic_pool_reap_all(pool);
		for_each_bin(bin, pool)
			topic_pool_retire_idle(pool, bin, MAX_IDLE_TIME);
		topic_pool_free_retired(pool);
	}
	if (retry_limited_payers(pool) || has_surplus(pool))
		topic_pool_schedule_work(pool);
}
