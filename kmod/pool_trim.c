// SPDX-License-Identifier: GPL-2.0
/* Takes blocks out of service, and frees their memory. */
#include <linux/fs.h>
#include <linux/slab.h>

#include "pool_trim.h"
#include "submission.h"

/* Removes the last range of offsets if it has no memory. Returns whether it did. */
static bool shorten_pool(struct topic_pool *pool)
{
	struct topic_block *block = NULL;

	spin_lock(&pool->entry->lock);
	if (pool->end)
		block = xa_load(&pool->blocks, pool->end - 1);
	/* A block without buffers is in a list only while it is unbacked. */
	if (block && !block->buffers && !list_empty(&block->link)) {
		xa_erase(&pool->blocks, pool->end - 1);
		list_del(&block->link);
		pool->end = block->offset;
	} else {
		block = NULL;
	}
	spin_unlock(&pool->entry->lock);
	kfree(block);
	return block;
}

/* Returns whether it found a block to free. */
static bool free_retired_block(struct topic_pool *pool)
{
	struct topic_entry *entry = pool->entry;
	struct topic_buffer *buffers = NULL;
	struct topic_block *block;

	spin_lock(&entry->lock);
	list_for_each_entry(block, &pool->retired, link) {
		/* The fault would map the pages after they are unmapped, and permanently. */
		if (block->fault_count)
			continue;
		list_del_init(&block->link);
		swap(buffers, block->buffers);
		break;
	}
	spin_unlock(&entry->lock);
	if (!buffers)
		return false;

	unmap_mapping_range(pool->inode->i_mapping,
			    TOPIC_MMAP_POOL + ((loff_t)block->offset << PAGE_SHIFT),
			    topic_bin_get_block_size(block->bin), 1);
	topic_pool_free_memory(block, buffers);

	spin_lock(&entry->lock);
	list_add(&block->link, &block->bin->unbacked);
	spin_unlock(&entry->lock);
	return true;
}

/* Unmapping waits for the locks of other processes, so publishers leave this to the work. */
void topic_pool_free_retired(struct topic_pool *pool)
{
	while (free_retired_block(pool))
		cond_resched();
	while (shorten_pool(pool))
		cond_resched();
}

/* Retires the largest idle block that is not of @except. Returns whether it found one. */
bool topic_pool_retire_any(struct topic_pool *pool, const struct topic_bin *except)
{
	struct topic_bin *bin = pool->bins + pool->bin_count;
	bool found = false;

	spin_lock(&pool->entry->lock);
	topic_flush(pool->entry);
	while (!found && bin-- != pool->bins) {
		found = bin != except && !list_empty(&bin->idle);
		if (found)
			topic_block_retire(list_last_entry(&bin->idle, struct topic_block, link));
	}
	spin_unlock(&pool->entry->lock);
	return found;
}

static bool must_keep(const struct topic_block *block)
{
	const struct topic_bin *bin = block->bin;

	if (block->pool->ended)
		return false;
	/* The first test preserves the buffers of an outstanding grant. */
	return bin->free_count < bin->credit_count + bin->buffers_per_block ||
	       (!block->payer &&
		bin->topic_paid_count < bin->populated_count + bin->buffers_per_block);
}

/* Retires the blocks of @bin that have been idle for @min_idle_time jiffies, and are not needed. */
void topic_pool_retire_idle(struct topic_pool *pool, struct topic_bin *bin,
			    unsigned long min_idle_time)
{
	struct topic_block *block;
	u32 remaining;

	spin_lock(&pool->entry->lock);
	for (remaining = bin->free_count / bin->buffers_per_block;
	     remaining && !list_empty(&bin->idle); remaining--) {
		block = list_last_entry(&bin->idle, struct topic_block, link);
		if (!pool->ended && jiffies - block->idle_since < min_idle_time)
			break;
		if (must_keep(block)) {
			block->idle_since = jiffies;
			list_move(&block->link, &bin->idle);
		} else {
			topic_block_retire(block);
		}
		spin_unlock(&pool->entry->lock);
		cond_resched();
		spin_lock(&pool->entry->lock);
	}
	spin_unlock(&pool->entry->lock);
}

/* For a subscriber that has left @pool. Its blocks are freed once no other queue pins them. */
void topic_pool_detach_payer(struct topic_pool *pool, struct topic_payer *payer)
{
	struct topic_entry *entry = pool->entry;

	spin_lock(&entry->lock);
	WRITE_ONCE(payer->detached, true);
	while (!list_empty(&payer->blocks)) {
		topic_flush(entry);
		topic_block_retire(
			list_first_entry(&payer->blocks, struct topic_block, payer_link));
		spin_unlock(&entry->lock);
		cond_resched();
		spin_lock(&entry->lock);
	}
	spin_unlock(&entry->lock);
	topic_pool_free_retired(pool);
}

/* Frees all that is idle in a pool whose topic has ended. Its work frees the rest as it drains. */
void topic_pool_trim_ended(struct topic_pool *pool)
{
	struct topic_bin *bin;
	bool has_memory;

	for_each_bin(bin, pool)
		topic_pool_retire_idle(pool, bin, 0);
	topic_pool_free_retired(pool);

	spin_lock(&pool->entry->lock);
	has_memory = pool->allocated_bytes || !list_empty(&pool->retired);
	spin_unlock(&pool->entry->lock);
	if (has_memory)
		topic_pool_schedule_work(pool);
}
