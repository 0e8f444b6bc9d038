// SPDX-License-Identifier: GPL-2.0
/*
 * A topic's pool: one sparse range of offsets that both ends map, made of blocks in bins by size.
 *
 * A block keeps its offset and size, but an idle block's memory is freed, so fragmentation cannot
 * fail a loan. Freed pages return to the kernel, and new pages are zeroed.
 */
#include <linux/fs.h>
#include <linux/slab.h>

#include "pool.h"

static void init_bins(struct topic_pool *pool, u32 max_loan_size)
{
	struct topic_bin *bin;

	for_each_bin(bin, pool) {
		bin->index = bin - pool->bins;
		bin->holds_frames = bin == pool->frame_bin;
		if (bin->holds_frames)
			bin->size = PAGE_SIZE;
		else
			bin->size = min(1U << (TOPIC_MIN_BUFFER_SHIFT + bin->index), max_loan_size);
		bin->buffers_per_block = max_t(u32, PAGE_SIZE / bin->size, 1);
		INIT_LIST_HEAD(&bin->partial);
		INIT_LIST_HEAD(&bin->idle);
		INIT_LIST_HEAD(&bin->unbacked);
	}
}

/* @work is the function of &topic_pool.work. */
struct topic_pool *topic_pool_create(struct topic_entry *entry, struct inode *inode,
				     const struct topic_contract *contract, u32 max_size,
				     work_func_t work)
{
	u64 limit = contract->ceiling ?: topic_get_quota();
	u32 max_loan_size = topic_get_loan_size(max_size);
	unsigned int bin_count = topic_get_bin_index(max_loan_size) + 2;
	struct topic_pool *pool;
	size_t size = struct_size(pool, bins, bin_count);
	int ret = -ENOSPC;

	pool = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	pool->entry = entry;
	pool->alignment = contract->alignment ?: 1;
	pool->bin_count = bin_count;
	pool->frame_bin = &pool->bins[bin_count - 1];
	init_bins(pool, max_loan_size);
	pool->max_bin = topic_pool_get_bin(pool, max_size);
	pool->ceiling = contract->ceiling;
	pool->loan_reserve = (u64)contract->loans * max_loan_size;
	INIT_LIST_HEAD(&pool->retired);
	xa_init(&pool->blocks);
	INIT_DELAYED_WORK(&pool->work, work);
	mutex_init(&pool->populate_lock);
	kref_init(&pool->ref);

	/* A stated size must be honoured for the whole history. */
	if (!contract->max_size ||
	    pool->loan_reserve + topic_pool_get_history_bytes(pool, contract->history) <= limit)
		ret = topic_charge(&pool->charge, KUIDT_INIT(contract->owner),
				   TOPIC_RESOURCE_MEMORY, size);
	if (ret) {
		kfree(pool);
		return ERR_PTR(ret);
	}
	ihold(inode);
	pool->inode = inode;
	return pool;
}

/* Rounded, so that the work of all pools shares one timer interrupt. */
void topic_pool_schedule_work(struct topic_pool *pool)
{
	queue_delayed_work(system_long_wq, &pool->work,
			   round_jiffies_relative(TOPIC_POOL_WORK_PERIOD));
}

/* Removes the charge for a block of @bytes from @payer or, if that is NULL, from the topic. */
void topic_pool_uncharge_block(struct topic_pool *pool, struct topic_payer *payer, u64 bytes)
{
	if (!payer) {
		topic_charge_less(&pool->charge, bytes);
		return;
	}
	topic_account_sub_backlog(payer->account, bytes);
	spin_lock(&pool->entry->lock);
	topic_payer_set_usage(payer, payer->reserved_bytes, payer->funded_bytes - bytes,
			      TOPIC_PRIORITY_BASE);
	spin_unlock(&pool->entry->lock);
}

/* Frees the memory and the @buffers of a block that is unmapped and unreachable. */
void topic_pool_free_memory(struct topic_block *block, struct topic_buffer *buffers)
{
	topic_pages_free(&block->pages);
	kfree(buffers);
	topic_pool_uncharge_block(block->pool, block->payer, topic_bin_get_block_size(block->bin));
	topic_payer_put(block->payer);
}

static void free_grant(struct topic_grant *grant)
{
	if (!grant)
		return;
	topic_pages_free(&grant->pages);
	topic_account_uncharge(grant->account, TOPIC_GRANT_BYTES);
	topic_account_put(grant->account);
	kfree(grant);
}

/* Allocates @pool's submission ring, if it has none, and charges @account. */
int topic_pool_create_grant(struct topic_pool *pool, struct topic_account *account)
{
	struct topic_grant *grant;
	int ret;

	if (READ_ONCE(pool->grant))
		return 0;
	grant = kzalloc(sizeof(*grant), topic_get_best_effort_gfp());
	if (!grant)
		return -ENOMEM;
	ret = topic_account_charge(account, TOPIC_GRANT_BYTES, TOPIC_PRIORITY_BACKLOG);
	if (ret) {
		kfree(grant);
		return ret;
	}
	grant->account = topic_account_get(account);

	/* Publishing works without the ring, so it is not worth an OOM kill. */
	ret = topic_pages_alloc(&grant->pages, TOPIC_SUBMISSION_SIZE, topic_get_best_effort_gfp());
	spin_lock(&pool->entry->lock);
	if (!ret && !pool->grant) {
		WRITE_ONCE(pool->grant, grant);
		grant = NULL;
	}
	spin_unlock(&pool->entry->lock);
	free_grant(grant);
	return ret;
}

void topic_block_put_dmabufs(struct topic_block *block)
{
	unsigned int i;

	lockdep_assert_held(&block->pool->entry->lock);
	for (i = 0; i < TOPIC_MAX_PLANES && block->dmabufs[i]; i++) {
		topic_dmabuf_put(block->dmabufs[i]);
		block->dmabufs[i] = NULL;
	}
}

/* Every subscriber has left, so each block with a payer is retired. */
static void release_pool(struct kref *ref)
{
	struct topic_pool *pool = container_of(ref, struct topic_pool, ref);
	struct topic_block *block;
	unsigned long index;

	cancel_delayed_work_sync(&pool->work);
	xa_for_each(&pool->blocks, index, block) {
		/* A subscriber held this frame when it reattached. */
		if (block->dmabufs[0]) {
			spin_lock(&pool->entry->lock);
			topic_block_put_dmabufs(block);
			spin_unlock(&pool->entry->lock);
		}
		if (block->buffers)
			topic_pool_free_memory(block, block->buffers);
		kfree(block);
		cond_resched();
	}
	xa_destroy(&pool->blocks);
	free_grant(pool->grant);
	topic_payer_put(pool->sole_payer);
	mutex_destroy(&pool->populate_lock);
	topic_uncharge(&pool->charge);
	iput(pool->inode);
	kfree(pool);
}

void topic_pool_put(struct topic_pool *pool)
{
	if (pool)
		kref_put(&pool->ref, release_pool);
}

static u64 get_committed_bytes(const struct topic_pool *pool, bool with_weak)
{
	lockdep_assert_held(&pool->entry->lock);
	return pool->committed_bytes + max(pool->loan_reserve, pool->lent_bytes) +
	       (with_weak ? pool->weak_bytes : 0);
}

/* The bytes by which later ordinary subscribers reduce weak subscribers' max_bytes. */
u64 topic_pool_get_overcommit(const struct topic_pool *pool)
{
	return pool->ceiling ? max(get_committed_bytes(pool, true), pool->ceiling) - pool->ceiling :
			       0;
}

/*
 * Commits @bytes of the ceiling. A @weak commitment must fit in the uncommitted bytes, but
 * never excludes a later ordinary one, so that monitoring does not affect a system.
 */
bool topic_pool_commit(struct topic_pool *pool, u64 bytes, bool weak)
{
	if (pool->ceiling && get_committed_bytes(pool, weak) + bytes > pool->ceiling)
		return false;
	*(weak ? &pool->weak_bytes : &pool->committed_bytes) += bytes;
	return true;
}

void topic_pool_uncommit(struct topic_pool *pool, u64 bytes, bool weak)
{
	lockdep_assert_held(&pool->entry->lock);
	*(weak ? &pool->weak_bytes : &pool->committed_bytes) -= bytes;
}

static u32 *get_paid_count(struct topic_block *block)
{
	struct topic_bin *bin = block->bin;

	return block->payer ? &block->payer->funded_counts[bin->index] : &bin->topic_paid_count;
}

/* Puts a block that has its pages into service, with @buffers as the descriptors. */
void topic_block_activate(struct topic_block *block, struct topic_buffer *buffers,
			  struct topic_payer *payer)
{
	struct topic_bin *bin = block->bin;
	unsigned int i;

	lockdep_assert_held(&block->pool->entry->lock);
	for (i = 0; i < bin->buffers_per_block; i++)
		buffers[i] =
			(struct topic_buffer){ .block = block, .index = i, .next_free = i + 1 };
	block->buffers = buffers;
	block->first_free = 0;
	block->retired = false;
	block->idle_since = jiffies;
	block->payer = payer;
	if (payer)
		list_add(&block->payer_link, &topic_payer_get(payer)->blocks);
	*get_paid_count(block) += bin->buffers_per_block;
	bin->free_count += bin->buffers_per_block;
	list_add(&block->link, &bin->idle);
}

/* For a retired block with no used buffer. The pool's work is scheduled while it has a payer. */
void topic_block_discard(struct topic_block *block)
{
	block->pool->allocated_bytes -= topic_bin_get_block_size(block->bin);
	list_add_tail(&block->link, &block->pool->retired);
}

/* The caller has made sure that no credit depends on the block's free buffers. */
void topic_block_retire(struct topic_block *block)
{
	struct topic_bin *bin = block->bin;

	lockdep_assert_held(&block->pool->entry->lock);
	block->retired = true;
	if (block->payer)
		list_del(&block->payer_link);
	*get_paid_count(block) -= bin->buffers_per_block;
	bin->free_count -= bin->buffers_per_block - block->used_count;
	list_del_init(&block->link);
	if (!block->used_count)
		topic_block_discard(block);
}
