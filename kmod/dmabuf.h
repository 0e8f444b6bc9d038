/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_DMABUF_H
#define TOPIC_DMABUF_H

#include <linux/mutex.h>
#include <linux/topic.h>
#include <linux/wait.h>

#include "registry.h"

/**
 * struct topic_dmabuf - one registration of a dma-buf
 * @dma_buf: a reference
 * @id: unique while the module is loaded
 * @table: NULL once it is unregistered; entry lock, and also the table's lock to write it
 * @index: in @table
 * @use_count: of the planes of messages that refer to it; entry lock
 * @awaits_fences: a wake-up of @dma_buf's wait queue is to be passed on to the publisher
 * @relay: on that wait queue while it is registered
 *
 * It is freed when it is neither registered nor in use.
 */
struct topic_dmabuf {
	struct dma_buf *dma_buf;
	u64 id;
	struct topic_dmabuf_table *table;
	u32 index;
	u32 use_count;
	atomic_t awaits_fences;
	wait_queue_entry_t relay;
};

/**
 * struct topic_dmabuf_table - a publisher's dma-bufs, and masks of their indexes; entry lock
 * @lock: also needed to change @registered and @dmabufs, so its holder can sleep on a dma-buf
 * @wait: the publisher's
 * @registered: the indexes in use
 * @busy: those with a use_count
 * @lent: those that were published and are not reclaimed yet; also read without a lock
 * @dmabufs: by index
 */
struct topic_dmabuf_table {
	struct mutex lock; /* see above */
	wait_queue_head_t *wait;
	u64 registered;
	u64 busy;
	u64 lent;
	struct topic_dmabuf *dmabufs[TOPIC_MAX_DMABUFS];
};

void topic_dmabuf_table_init(struct topic_dmabuf_table *table, wait_queue_head_t *wait);
int topic_dmabuf_register(struct topic_dmabuf_table *table, struct topic_entry *entry, int fd);
int topic_dmabuf_unregister(struct topic_dmabuf_table *table, struct topic_entry *entry,
			    unsigned long index);
u64 topic_dmabuf_find_idle(struct topic_dmabuf_table *table, struct topic_entry *entry,
			   bool reclaim);

/* These need the entry lock. */
void topic_dmabuf_get(struct topic_dmabuf *dmabuf);
void topic_dmabuf_put(struct topic_dmabuf *dmabuf);

#endif
