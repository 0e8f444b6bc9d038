// SPDX-License-Identifier: GPL-2.0
/* Lends a pool's buffers to publishers, and grows the pool when none is free. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "funding.h"
#include "pool_alloc.h"
#include "pool_trim.h"
#include "reap.h"
#include "submission.h"

/* The counterpart of topic_pool_uncharge_block(). */
static int charge_block(struct topic_pool *pool, struct topic_bin *bin, struct topic_payer *payer)
{
	u32 bytes = topic_bin_get_block_size(bin);
	enum topic_priority priority;
	int ret;

	if (!payer)
		return topic_charge_more(&pool->charge, bytes);

	spin_lock(&pool->entry->lock);
	priority = payer->priority;
	spin_unlock(&pool->entry->lock);
	ret = topic_account_add_backlog(payer->account, bytes, priority);
	if (ret)
		return ret;

	spin_lock(&pool->entry->lock);
	ret = topic_payer_set_usage(payer, payer->reserved_bytes, payer->funded_bytes + bytes,
				    priority);
	spin_unlock(&pool->entry->lock);
	if (ret)
		topic_account_sub_backlog(payer->account, bytes);
	return ret;
}

/* Returns a block of @bin that has a range of offsets and no memory, and is in no list. */
static struct topic_block *get_unbacked_block(struct topic_pool *pool, struct topic_bin *bin)
{
	unsigned int page_count = topic_bin_get_block_size(bin) >> PAGE_SHIFT;
	struct topic_block *block;

	spin_lock(&pool->entry->lock);
	block = list_first_entry_or_null(&bin->unbacked, struct topic_block, link);
	if (block)
		list_del_init(&block->link);
	spin_unlock(&pool->entry->lock);
	if (block)
		return block;

	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return NULL;
	block->bin = bin;
	block->pool = pool;
	INIT_LIST_HEAD(&block->link);
	spin_lock(&pool->entry->lock);
	block->offset = pool->end;
	pool->end += page_count;
	spin_unlock(&pool->entry->lock);

	if (xa_insert(&pool->blocks, block->offset + page_count - 1, block, GFP_KERNEL)) {
		kfree(block);
		return NULL;
	}
	return block;
}

/* Allocates @block's pages in the cgroup of @payer, and returns the descriptors of its buffers. */
static struct topic_buffer *alloc_memory(struct topic_block *block, struct topic_payer *payer,
					 gfp_t gfp)
{
	struct mem_cgroup *old_memcg = set_active_memcg(payer ? payer->account->memcg : NULL);
	struct topic_buffer *buffers;

	buffers = kmalloc_array(block->bin->buffers_per_block, sizeof(*buffers), gfp);
	if (buffers &&
	    topic_pages_alloc(&block->pages, topic_bin_get_block_size(block->bin), gfp)) {
		kfree(buffers);
		buffers = NULL;
	}
	set_active_memcg(old_memcg);
	return buffers;
}

static bool exceeds_ceiling(struct topic_pool *pool, u64 extra_bytes)
{
	bool exceeds;

	spin_lock(&pool->entry->lock);
	exceeds = pool->ceiling && pool->allocated_bytes + extra_bytes > pool->ceiling;
	spin_unlock(&pool->entry->lock);
	return exceeds;
}

/* Counts a block of @bin as allocated, at the expense of other bins' idle blocks if need be. */
static void reserve_block_bytes(struct topic_pool *pool, struct topic_bin *bin)
{
	bool retired = false;

	spin_lock(&pool->entry->lock);
	pool->allocated_bytes += topic_bin_get_block_size(bin);
	spin_unlock(&pool->entry->lock);

	/* The work must not make itself run again, or two debts could alternate indefinitely. */
	if (current_work() == &pool->work.work)
		return;
	while (pool->ceiling && exceeds_ceiling(pool, 0) && topic_pool_retire_any(pool, bin))
		retired = true;
	if (retired)
		mod_delayed_work(system_long_wq, &pool->work, 0);
}

/*
 * Adds a block to @bin at the expense of @payer or, if that is NULL, of the topic. Takes one of its
 * buffers if @buffer is not NULL.
 */
int topic_pool_add_block(struct topic_pool *pool, struct topic_bin *bin, struct topic_payer *payer,
			 gfp_t gfp, struct topic_buffer **buffer)
{
	struct topic_buffer *buffers = NULL;
	struct topic_block *block;
	int ret = charge_block(pool, bin, payer);

	if (ret)
		return ret;
	reserve_block_bytes(pool, bin);
	block = get_unbacked_block(pool, bin);
	if (block)
		buffers = alloc_memory(block, payer, gfp);

	spin_lock(&pool->entry->lock);
	if (buffers) {
		topic_block_activate(block, buffers, payer);
		if (buffer)
			*buffer = topic_block_take_buffer(block);
		/* The buffers were added in this hold of the lock, so no credit depends on them. */
		if (payer && payer->detached)
			topic_block_retire(block);
	} else {
		pool->allocated_bytes -= topic_bin_get_block_size(bin);
		if (block)
			list_add(&block->link, &bin->unbacked);
	}
	spin_unlock(&pool->entry->lock);

	if (!buffers)
		topic_pool_uncharge_block(pool, payer, topic_bin_get_block_size(bin));
	topic_pool_schedule_work(pool);
	return buffers ? 0 : -ENOMEM;
}

/* Limits @payer if it cannot pay for a @buffer that a message needs. */
static int add_subscriber_block(struct topic_pool *pool, struct topic_bin *bin,
				struct topic_payer *payer, struct topic_buffer **buffer)
{
	int ret = topic_pool_add_block(pool, bin, payer, topic_get_best_effort_gfp(), buffer);

	if (!ret || !buffer || fatal_signal_pending(current))
		return ret;

	spin_lock(&pool->entry->lock);
	topic_flush(pool->entry);
	topic_limit_payer(pool, payer, bin);
	spin_unlock(&pool->entry->lock);
	mod_delayed_work(system_long_wq, &pool->work, 0);
	return ret;
}

/* Adds a block at the expense of the pool's owner: its topic, or its client. */
static int add_owner_block(struct topic_pool *pool, struct topic_bin *bin,
			   struct topic_buffer **buffer)
{
	/* A server must not start the OOM killer in the cgroup of its client. */
	gfp_t gfp =
		GFP_KERNEL_ACCOUNT | __GFP_NOWARN | (pool->sole_payer ? __GFP_RETRY_MAYFAIL : 0);
	int ret = topic_pool_add_block(pool, bin, pool->sole_payer, gfp, buffer);

	if (ret != -EDQUOT)
		return ret;
	/* Retired blocks are charged until they are freed. */
	do {
		topic_pool_free_retired(pool);
		ret = topic_pool_add_block(pool, bin, pool->sole_payer, gfp, buffer);
	} while (ret == -EDQUOT && topic_pool_retire_any(pool, bin));
	return ret;
}

/* Adds a block to @bin and charges the subscriber or topic that needs the block. */
static int grow_bin(struct topic_pool *pool, struct topic_bin *bin, struct topic_buffer **buffer)
{
	unsigned int attempts = READ_ONCE(pool->entry->endpoint_count[TOPIC_ROLE_SUBSCRIBER]);
	struct topic_payer *payer;
	int ret;

	/* Each failure limits one payer. The bound holds while the pool's work lifts limits. */
	while (!pool->sole_payer && attempts--) {
		spin_lock(&pool->entry->lock);
		payer = topic_choose_payer(pool, bin);
		spin_unlock(&pool->entry->lock);
		if (!payer)
			break;
		ret = add_subscriber_block(pool, bin, payer, buffer);
		topic_payer_put(payer);
		if (!ret || !buffer || fatal_signal_pending(current))
			return ret;
	}
	/* Without @buffer the block only serves credit, and publishing works without that. */
	if (!buffer)
		return topic_pool_add_block(pool, bin, NULL, topic_get_best_effort_gfp(), NULL);
	return add_owner_block(pool, bin, buffer);
}

static bool lacks_credit_buffers(struct topic_pool *pool, struct topic_bin *bin)
{
	bool lacks;

	spin_lock(&pool->entry->lock);
	lacks = !pool->ended && bin->free_count < bin->credit_count;
	spin_unlock(&pool->entry->lock);
	return lacks;
}

/* Tries to grow @bin to credit_count free buffers, within the ceiling. */
void topic_pool_fill_credit(struct topic_pool *pool, struct topic_bin *bin)
{
	u32 block_size = topic_bin_get_block_size(bin);
	u32 attempts = DIV_ROUND_UP(TOPIC_SUBMISSION_SIZE, block_size);

	while (attempts-- && lacks_credit_buffers(pool, bin) && !exceeds_ceiling(pool, block_size))
		if (grow_bin(pool, bin, NULL))
			return;
}

static int check_loan(const struct topic_pool *pool, u32 bytes, bool replaces_loan)
{
	if (pool->ended)
		return -EPIPE;
	if (pool->ceiling && !replaces_loan &&
	    pool->committed_bytes + pool->lent_bytes + bytes > pool->ceiling)
		return -ENOBUFS;
	return 0;
}

/*
 * Lends a publisher a buffer of @bin. One that @replaces_loan, a larger buffer that is about to be
 * returned, is not refused for the ceiling.
 */
struct topic_buffer *topic_pool_lend_from(struct topic_pool *pool, struct topic_bin *bin,
					  bool replaces_loan)
{
	struct topic_entry *entry = pool->entry;
	struct topic_buffer *buffer = NULL;
	int ret;

	spin_lock(&entry->lock);
	topic_flush(entry);
	ret = check_loan(pool, bin->size, replaces_loan);
	if (likely(!ret)) {
		pool->lent_bytes += bin->size;
		bin->working_count++;
		if (!bin->free_count)
			topic_pool_reap_for(pool, bin, 1);
		if (bin->free_count)
			buffer = topic_bin_take_buffer(bin);
	}
	spin_unlock(&entry->lock);
	if (likely(buffer) || ret)
		return buffer ?: ERR_PTR(ret);

	ret = grow_bin(pool, bin, &buffer);
	if (!ret)
		return buffer;
	spin_lock(&entry->lock);
	pool->lent_bytes -= bin->size;
	bin->working_count--;
	spin_unlock(&entry->lock);
	return ERR_PTR(ret);
}

void topic_pool_return_buffer(struct topic_pool *pool, struct topic_buffer *buffer)
{
	spin_lock(&pool->entry->lock);
	__topic_pool_return_buffer(pool, buffer);
	spin_unlock(&pool->entry->lock);
}

/* Returns how many blocks @bin lacks for @count buffers that are free, and that the topic keeps. */
static u32 count_missing_blocks(struct topic_pool *pool, struct topic_bin *bin, u32 count)
{
	u32 present_count;

	spin_lock(&pool->entry->lock);
	present_count = min3(count, bin->free_count, bin->topic_paid_count);
	spin_unlock(&pool->entry->lock);
	return DIV_ROUND_UP(count - present_count, bin->buffers_per_block);
}

static int add_populated_block(struct topic_pool *pool, struct topic_bin *bin)
{
	int ret;

	if (fatal_signal_pending(current))
		return -EINTR;
	ret = add_owner_block(pool, bin, NULL);
	if (ret)
		return ret;
	if (READ_ONCE(pool->ended))
		return -EPIPE;
	return exceeds_ceiling(pool, 0) ? -ENOSPC : 0;
}

static void set_populated_count(struct topic_pool *pool, struct topic_bin *bin, u32 count)
{
	spin_lock(&pool->entry->lock);
	bin->populated_count = count;
	spin_unlock(&pool->entry->lock);
}

/* Allocates @count free buffers for messages of @size, and exempts them from trimming. */
int topic_pool_populate(struct topic_pool *pool, u32 size, u32 count)
{
	struct topic_bin *bin = topic_pool_get_bin(pool, size);
	u32 old_count, missing_count;
	int ret = 0;

	if ((u64)count * bin->size > (pool->ceiling ?: topic_get_quota()))
		return -ENOSPC;
	if (mutex_lock_killable(&pool->populate_lock))
		return -EINTR;

	/* A subscriber's blocks are freed when it leaves, so replace them now. */
	old_count = bin->populated_count;
	set_populated_count(pool, bin, max(old_count, count));
	topic_pool_reap_all(pool);
	topic_pool_retire_idle(pool, bin, 0);
	topic_pool_free_retired(pool);

	for (missing_count = count_missing_blocks(pool, bin, count); missing_count && !ret;
	     missing_count--)
		ret = add_populated_block(pool, bin);
	if (ret) {
		set_populated_count(pool, bin, old_count);
		topic_pool_retire_idle(pool, bin, 0);
		topic_pool_free_retired(pool);
	}
	mutex_unlock(&pool->populate_lock);
	return ret;
}
