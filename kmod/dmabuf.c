// SPDX-License-Identifier: GPL-2.0
/*
 * The dma-bufs that a publisher has registered. The module only holds references to them, and never
 * maps or attaches one. It accepts no other kind of file, since that could hold a reference cycle.
 */
#include <linux/dma-buf.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "dmabuf.h"

/* MODULE_IMPORT_NS() takes a token before Linux 6.13, and a string since. */
MODULE_INFO(import_ns, "DMA_BUF");

void topic_dmabuf_table_init(struct topic_dmabuf_table *table, wait_queue_head_t *wait)
{
	mutex_init(&table->lock);
	table->wait = wait;
}

/* Does not sleep, because fput() defers the release. */
static void free_dmabuf(struct topic_dmabuf *dmabuf)
{
	if (IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		dma_buf_put(dmabuf->dma_buf);
	kfree(dmabuf);
}

/* A dma-buf also wakes its wait queue whenever it is polled and has no fence. */
static int relay_fence(wait_queue_entry_t *relay, unsigned int mode, int flags, void *key)
{
	struct topic_dmabuf *dmabuf = container_of(relay, struct topic_dmabuf, relay);

	if (atomic_xchg(&dmabuf->awaits_fences, 0))
		wake_up_interruptible_all(dmabuf->table->wait);
	return 0;
}

static int insert_dmabuf(struct topic_dmabuf_table *table, struct topic_entry *entry,
			 struct topic_dmabuf *dmabuf)
{
	lockdep_assert_held(&table->lock);
	if (table->registered == U64_MAX)
		return -ENOSPC;
	dmabuf->index = __ffs64(~table->registered);
	dmabuf->table = table;
	init_waitqueue_func_entry(&dmabuf->relay, relay_fence);
	add_wait_queue(&dmabuf->dma_buf->poll, &dmabuf->relay);

	spin_lock(&entry->lock);
	table->dmabufs[dmabuf->index] = dmabuf;
	table->registered |= BIT_ULL(dmabuf->index);
	spin_unlock(&entry->lock);
	return dmabuf->index;
}

/* Returns the index. */
int topic_dmabuf_register(struct topic_dmabuf_table *table, struct topic_entry *entry, int fd)
{
	static atomic64_t last_id;
	struct topic_dmabuf *dmabuf;
	int ret;

	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER))
		return -EOPNOTSUPP;
	dmabuf = kzalloc(sizeof(*dmabuf), GFP_KERNEL_ACCOUNT);
	if (!dmabuf)
		return -ENOMEM;
	dmabuf->id = atomic64_inc_return(&last_id);
	dmabuf->dma_buf = dma_buf_get(fd);
	if (IS_ERR(dmabuf->dma_buf)) {
		ret = PTR_ERR(dmabuf->dma_buf);
		kfree(dmabuf);
		return ret;
	}

	mutex_lock(&table->lock);
	ret = insert_dmabuf(table, entry, dmabuf);
	mutex_unlock(&table->lock);
	if (ret < 0)
		free_dmabuf(dmabuf);
	return ret;
}

int topic_dmabuf_unregister(struct topic_dmabuf_table *table, struct topic_entry *entry,
			    unsigned long index)
{
	struct topic_dmabuf *dmabuf;
	u64 others;

	if (index >= TOPIC_MAX_DMABUFS)
		return -ENOENT;
	index = array_index_nospec(index, TOPIC_MAX_DMABUFS);
	others = ~BIT_ULL(index);

	mutex_lock(&table->lock);
	dmabuf = table->dmabufs[index];
	if (dmabuf) {
		topic_wait_for_poll_callbacks(dmabuf->dma_buf);
		remove_wait_queue(&dmabuf->dma_buf->poll, &dmabuf->relay);
		spin_lock(&entry->lock);
		table->dmabufs[index] = NULL;
		table->registered &= others;
		table->busy &= others;
		WRITE_ONCE(table->lent, table->lent & others);
		dmabuf->table = NULL;
		if (!dmabuf->use_count)
			free_dmabuf(dmabuf);
		spin_unlock(&entry->lock);
	}
	mutex_unlock(&table->lock);
	return dmabuf ? 0 : -ENOENT;
}

/* For a registered @dmabuf. */
void topic_dmabuf_get(struct topic_dmabuf *dmabuf)
{
	dmabuf->use_count++;
	dmabuf->table->busy |= BIT_ULL(dmabuf->index);
}

void topic_dmabuf_put(struct topic_dmabuf *dmabuf)
{
	struct topic_dmabuf_table *table = dmabuf->table;

	if (--dmabuf->use_count)
		return;
	if (!table) {
		free_dmabuf(dmabuf);
		return;
	}
	table->busy &= ~BIT_ULL(dmabuf->index);
	/* The one wake-up under the entry lock: any code that frees a buffer can get here. */
	if (table->lent & BIT_ULL(dmabuf->index))
		wake_up_interruptible_all(table->wait);
}

/* A dma-buf is writable when the fences of all its readers and writers have signalled. */
static bool is_writable(struct topic_dmabuf *dmabuf)
{
	poll_table table = { ._key = EPOLLOUT };

	return vfs_poll(dmabuf->dma_buf->file, &table) & EPOLLOUT;
}

/* After a result of false, the publisher is woken when the fences have signalled. */
static bool have_fences_signalled(struct topic_dmabuf *dmabuf)
{
	if (is_writable(dmabuf))
		return true;
	/* The lock of the dma-buf's wait queue orders this before the second poll. */
	atomic_set(&dmabuf->awaits_fences, 1);
	return is_writable(dmabuf);
}

/*
 * Returns the lent dma-bufs that no queue and no device uses. With @reclaim they stop being lent.
 */
u64 topic_dmabuf_find_idle(struct topic_dmabuf_table *table, struct topic_entry *entry,
			   bool reclaim)
{
	u64 idle, unchecked;

	mutex_lock(&table->lock);
	spin_lock(&entry->lock);
	idle = table->lent & ~table->busy;
	spin_unlock(&entry->lock);

	for (unchecked = idle; unchecked; unchecked &= unchecked - 1)
		if (!have_fences_signalled(table->dmabufs[__ffs64(unchecked)]))
			idle &= ~BIT_ULL(__ffs64(unchecked));

	spin_lock(&entry->lock);
	/* Another thread may have published one again. */
	idle &= ~table->busy;
	if (reclaim)
		WRITE_ONCE(table->lent, table->lent & ~idle);
	spin_unlock(&entry->lock);
	mutex_unlock(&table->lock);
	return idle;
}
