/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_POOL_H
#define TOPIC_POOL_H

#include <linux/jiffies.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "dmabuf.h"
#include "grant.h"
#include "payer.h"
#include "registry.h"

/* How often a pool's work runs while the pool has more than its working set. */
#define TOPIC_POOL_WORK_PERIOD HZ

/**
 * struct topic_buffer - memory for one payload
 * @block: holds it
 * @refs: a publisher, tickets and the history; 0 while it is free
 * @index: in @block
 * @next_free: the index of the next free buffer of @block
 */
struct topic_buffer {
	struct topic_block *block;
	u32 refs;
	u16 index;
	u16 next_free;
};

/**
 * struct topic_block - the unit of allocation: one large buffer, or a page of small ones
 * @bin: its bin
 * @cost_bin: what its buffers count as in a queue. That is @bin, except for a loan of one page that
 *	has a smaller payload: so limits mean the same for loans and copies, at any page size.
 * @pool: its pool
 * @buffers: NULL while the block is only a range of offsets, and must not be mapped
 * @used_count: of @buffers that are not free
 * @first_free: the index of a free buffer, unless all are used
 * @retired: no more buffers are taken from it, and it is freed when the last is released
 * @dmabufs: in the frame bin, those of the message in its buffer, followed by NULLs
 * @fault_count: page faults that are mapping @pages now, which keep it from being freed
 * @idle_since: jiffies, while it is in its bin's idle list
 * @offset: in the pool, in pages; it never changes
 * @link: in a list of its bin, in its pool's retired list, or in none
 * @payer: the subscriber that paid for it, or NULL for the topic
 * @payer_link: in @payer's list, until it is retired
 * @pages: its memory
 */
struct topic_block {
	struct topic_bin *bin;
	struct topic_bin *cost_bin;
	struct topic_pool *pool;
	struct topic_buffer *buffers;
	u16 used_count;
	u16 first_free;
	bool retired;
	struct topic_dmabuf *dmabufs[TOPIC_MAX_PLANES];
	unsigned int fault_count;
	unsigned long idle_since;
	pgoff_t offset;
	struct list_head link;
	struct topic_payer *payer;
	struct list_head payer_link;
	struct topic_pages pages;
};

/**
 * struct topic_bin - the buffers of one size; counts are of buffers
 * @size: a power of two, or the pages that the topic's largest message needs
 * @index: in the pool
 * @buffers_per_block: 1 unless @size is below a page
 * @holds_frames: its buffers are for messages with dma-bufs, which queues bound by count
 * @free_count: in @partial and @idle
 * @used_count: the rest; also read without the lock
 * @working_count: references from publishers and the history
 * @credit_count: kept free, so that a flush of the submission ring needs no allocation
 * @topic_paid_count: in blocks without a payer that are not retired
 * @populated_count: the least @topic_paid_count that trimming leaves
 * @partial: blocks with both used and free buffers
 * @idle: blocks with only free buffers, the most recently used first
 * @unbacked: blocks without memory
 */
struct topic_bin {
	u32 size;
	u16 index;
	u16 buffers_per_block;
	bool holds_frames;
	u32 free_count;
	u32 used_count;
	u32 working_count;
	u32 credit_count;
	u32 topic_paid_count;
	u32 populated_count;
	struct list_head partial;
	struct list_head idle;
	struct list_head unbacked;
};

/**
 * struct topic_pool - the memory of one topic's larger messages; entry lock
 * @entry: has the lock. Each user of the pool holds a reference to the entry.
 * @inode: a reference to the address space of the files that map the pool
 * @grant: NULL until a publisher maps the submission ring; then it never changes
 * @alignment: no buffer is smaller
 * @max_bin: of the largest message
 * @frame_bin: the last of @bins
 * @bin_count: of @bins, which reach the largest loan
 * @frame_share: how many frames a queue without a max_frames may pin; set for each frame
 * @is_last_frame: that frame has its publisher's last idle dma-bufs
 * @sole_payer: in a client's pool, a reference to the payer of every block; otherwise NULL
 * @ended: no more buffers are lent; also read without the lock
 * @ceiling: 0 if only quotas bound the pool
 * @loan_reserve: of @ceiling, kept for publishers
 * @committed_bytes: of @ceiling, kept for the history and for ordinary subscribers' max_bytes
 * @weak_bytes: the sum of weak subscribers' max_bytes
 * @lent_bytes: of the buffers that publishers have
 * @allocated_bytes: of the blocks that have or are getting memory, less those in @retired
 * @end: in pages, of the offsets that are in use
 * @retired: retired blocks with no used buffer, which are to be freed
 * @blocks: by their last page
 * @work: frees idle memory
 * @populate_lock: so that a populate which fails undoes only its own work
 * @charge: to the topic's owner, for the blocks without a payer
 * @ref: from the topic while it lives, its endpoints, and mappings
 * @bins: by size
 */
struct topic_pool {
	struct topic_entry *entry;
	struct inode *inode;
	struct topic_grant *grant;
	u32 alignment;
	struct topic_bin *max_bin;
	struct topic_bin *frame_bin;
	unsigned int bin_count;
	u32 frame_share;
	bool is_last_frame;
	struct topic_payer *sole_payer;
	bool ended;
	u64 ceiling;
	u64 loan_reserve;
	u64 committed_bytes;
	u64 weak_bytes;
	u64 lent_bytes;
	u64 allocated_bytes;
	pgoff_t end;
	struct list_head retired;
	struct xarray blocks;
	struct delayed_work work;
	struct mutex populate_lock; /* see above */
	struct topic_charge charge;
	struct kref ref;
	struct topic_bin bins[];
};

#define for_each_bin(bin, pool) \
	for (bin = (pool)->bins; bin < (pool)->bins + (pool)->bin_count; bin++)

struct topic_pool *topic_pool_create(struct topic_entry *entry, struct inode *inode,
				     const struct topic_contract *contract, u32 max_size,
				     work_func_t work);
void topic_pool_put(struct topic_pool *pool);
void topic_pool_schedule_work(struct topic_pool *pool);
void topic_pool_uncharge_block(struct topic_pool *pool, struct topic_payer *payer, u64 bytes);
void topic_pool_free_memory(struct topic_block *block, struct topic_buffer *buffers);
int topic_pool_create_grant(struct topic_pool *pool, struct topic_account *account);

/* These need the entry lock. */
bool topic_pool_commit(struct topic_pool *pool, u64 bytes, bool weak);
void topic_pool_uncommit(struct topic_pool *pool, u64 bytes, bool weak);
u64 topic_pool_get_overcommit(const struct topic_pool *pool);
void topic_block_activate(struct topic_block *block, struct topic_buffer *buffers,
			  struct topic_payer *payer);
void topic_block_retire(struct topic_block *block);
void topic_block_discard(struct topic_block *block);
void topic_block_put_dmabufs(struct topic_block *block);

static inline struct topic_pool *topic_pool_get(struct topic_pool *pool)
{
	kref_get(&pool->ref);
	return pool;
}

/* The bytes that a history of @length messages can pin. */
static inline u64 topic_pool_get_history_bytes(const struct topic_pool *pool, u32 length)
{
	return (u64)length * pool->max_bin->size;
}

/* A loan is whole pages, so that a driver can fill it. */
static inline u32 topic_get_loan_size(u32 size)
{
	return size ? PAGE_ALIGN(size) : PAGE_SIZE;
}

static inline unsigned int topic_get_bin_index(u32 size)
{
	return fls((size - 1) >> TOPIC_MIN_BUFFER_SHIFT);
}

/* @size is above 0, and at most that of the largest loan. */
static inline struct topic_bin *topic_pool_get_bin(struct topic_pool *pool, u32 size)
{
	return &pool->bins[topic_get_bin_index(max(size, pool->alignment))];
}

static inline u32 topic_bin_get_block_size(const struct topic_bin *bin)
{
	return bin->size * bin->buffers_per_block;
}

static inline struct topic_bin *topic_buffer_get_bin(const struct topic_buffer *buffer)
{
	return buffer->block->bin;
}

static inline struct topic_bin *topic_buffer_get_cost_bin(const struct topic_buffer *buffer)
{
	return buffer->block->cost_bin;
}

static inline u64 topic_buffer_get_offset(const struct topic_buffer *buffer)
{
	const struct topic_block *block = buffer->block;

	return ((u64)block->offset << PAGE_SHIFT) + buffer->index * block->bin->size;
}

static inline void *topic_buffer_get_data(const struct topic_buffer *buffer)
{
	return buffer->block->pages.data + buffer->index * buffer->block->bin->size;
}

/* The bin whose size @item costs in a queue; NULL for a payload in the slot. */
static inline struct topic_bin *topic_item_get_bin(const struct topic_item *item)
{
	return item->buffer ? topic_buffer_get_cost_bin(item->buffer) : NULL;
}

/* Returns the address for a payload in the pool. */
static inline void *topic_item_set_buffer(struct topic_item *item, struct topic_buffer *buffer)
{
	item->slot.reference =
		(struct topic_reference){ .offset = topic_buffer_get_offset(buffer) };
	item->buffer = buffer;
	return topic_buffer_get_data(buffer);
}

/* The rest need the entry lock. This returns a buffer with one reference; @block has one free. */
static __always_inline struct topic_buffer *topic_block_take_buffer(struct topic_block *block)
{
	struct topic_buffer *buffer = &block->buffers[block->first_free];
	struct topic_bin *bin = block->bin;

	lockdep_assert_held(&block->pool->entry->lock);
	bin->free_count--;
	WRITE_ONCE(bin->used_count, bin->used_count + 1);
	block->cost_bin = bin;
	block->first_free = buffer->next_free;
	if (++block->used_count == bin->buffers_per_block)
		list_del_init(&block->link);
	else if (block->used_count == 1)
		list_move(&block->link, &bin->partial);
	buffer->refs = 1;
	return buffer;
}

/* Fills partly used blocks first, so that the others can be freed. @bin has a free buffer. */
static __always_inline struct topic_buffer *topic_bin_take_buffer(struct topic_bin *bin)
{
	struct list_head *list = list_empty(&bin->partial) ? &bin->idle : &bin->partial;

	return topic_block_take_buffer(list_first_entry(list, struct topic_block, link));
}

static __always_inline void topic_buffer_put(struct topic_buffer *buffer)
{
	struct topic_block *block = buffer->block;
	struct topic_bin *bin = block->bin;

	lockdep_assert_held(&block->pool->entry->lock);
	if (--buffer->refs)
		return;
	if (unlikely(bin->holds_frames))
		topic_block_put_dmabufs(block);
	WRITE_ONCE(bin->used_count, bin->used_count - 1);
	block->used_count--;
	if (unlikely(block->retired)) {
		if (!block->used_count)
			topic_block_discard(block);
		return;
	}

	bin->free_count++;
	buffer->next_free = block->first_free;
	block->first_free = buffer->index;
	if (!block->used_count) {
		block->idle_since = jiffies;
		list_move(&block->link, &bin->idle);
	} else if (list_empty(&block->link)) {
		list_add(&block->link, &bin->partial);
	}
}

static inline void __topic_pool_return_buffer(struct topic_pool *pool, struct topic_buffer *buffer)
{
	struct topic_bin *bin = topic_buffer_get_bin(buffer);

	pool->lent_bytes -= bin->size;
	bin->working_count--;
	topic_buffer_put(buffer);
}

#endif
