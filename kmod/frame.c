// SPDX-License-Identifier: GPL-2.0
/*
 * A frame is a message with dma-bufs. Its payload lies in a block of the pool's frame bin, and that
 * block holds the dma-bufs until its buffer is free. Tickets, policies and cleanup after a death
 * therefore work as for any pool message.
 */
#include <linux/dma-buf.h>
#include <linux/file.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "frame.h"
#include "group.h"
#include "pool_alloc.h"
#include "publish.h"
#include "reap.h"

static_assert(TOPIC_FRAME_OFFSET + sizeof(struct topic_frame) <= PAGE_SIZE);

static void reap_frames(struct topic_pool *pool)
{
	/* No count of free buffers is enough, so that each queue is visited. */
	topic_pool_reap_for(pool, pool->frame_bin, U32_MAX);
}

/* Sets whether readers enter the kernel to release a frame, and processes the earlier releases. */
static void set_frame_waiter(struct topic_pool *pool, bool has_waiter)
{
	struct topic_subscriber *sub;

	lockdep_assert_held(&pool->entry->lock);
	for_each_subscriber(sub, pool->entry)
		if (sub->ep.pool == pool && sub->queue.ring->frame_waiter != has_waiter)
			WRITE_ONCE(sub->queue.ring->frame_waiter, has_waiter);
	/* Pairs with the reader's barrier between a release and reading ring->frame_waiter. */
	smp_mb();
	reap_frames(pool);
}

static bool has_frame_waiter(struct topic_entry *entry)
{
	struct topic_endpoint *ep;

	for_each_endpoint(ep, entry, TOPIC_ROLE_PUBLISHER) {
		/* A waiter takes the entry lock after it has joined the wait queue. */
		if (to_publisher(ep)->dmabufs.lent && waitqueue_active(&ep->wait))
			return true;
	}
	return false;
}

/*
 * Chooses the default shares for a frame that has the dma-bufs in @mask. Half of the frames absorb
 * a reader's jitter. The last idle frame goes only to empty queues, so that a backlog never
 * leaves the publisher without a frame to fill.
 */
static void choose_frame_shares(struct topic_pool *pool, const struct topic_dmabuf_table *table,
				u64 mask)
{
	u32 frame_count = hweight64(table->registered) / hweight64(mask);
	bool is_last = hweight64(table->registered & ~table->busy) < hweight64(mask);

	/* With a single frame, a queue pins the same memory however many messages it has. */
	pool->frame_share =
		frame_count == 1 ? TOPIC_DEFAULT_MAX_HELD : DIV_ROUND_UP(frame_count, 2);
	pool->is_last_frame = frame_count > 1 && is_last;
}

static void count_member_frames(struct topic_pool *pool)
{
	struct topic_subscriber *sub;

	for_each_subscriber(sub, pool->entry)
		if (sub->ep.is_group)
			sub->queue.member_frame_count = 0;
	for_each_subscriber(sub, pool->entry)
		if (sub->membership && sub->membership->group && sub->ep.pool == pool)
			sub->membership->group->queue.member_frame_count +=
				sub->queue.tickets.bin_counts[pool->frame_bin->index];
}

/*
 * Makes @block hold the dma-bufs of @args->frame, which it completes. Sets @mask to their indexes.
 */
static int attach_planes(struct topic_publisher *pub, struct topic_publish_frame *args,
			 struct topic_block *block, u64 *mask)
{
	struct topic_dmabuf_table *table = &pub->dmabufs;
	struct topic_dmabuf *dmabuf = NULL;
	struct topic_plane *plane;
	u32 i;

	lockdep_assert_held(&pub->ep.entry->lock);
	*mask = 0;
	for (i = 0; i < args->plane_count; i++) {
		plane = &args->frame.planes[i];
		if (plane->index >= TOPIC_MAX_DMABUFS)
			return -ENOENT;
		dmabuf = table->dmabufs[array_index_nospec(plane->index, TOPIC_MAX_DMABUFS)];
		if (!dmabuf)
			return -ENOENT;
		if (plane->offset > dmabuf->dma_buf->size ||
		    plane->size > dmabuf->dma_buf->size - plane->offset)
			return -ERANGE;
		topic_dmabuf_get(dmabuf);
		block->dmabufs[i] = dmabuf;
		plane->id = dmabuf->id;
		*mask |= BIT_ULL(plane->index);
	}
	args->frame.registered = table->registered;
	reap_frames(pub->ep.pool);
	count_member_frames(pub->ep.pool);
	choose_frame_shares(pub->ep.pool, table, *mask);
	return 0;
}

static int check_args(const struct topic *topic, const struct topic_publish_frame *args)
{
	const struct topic_plane *planes = args->frame.planes;

	if (args->flags & ~TOPIC_PUBLISH_NOWAIT || args->message.loan || !args->plane_count)
		return -EINVAL;
	if (args->plane_count > TOPIC_MAX_PLANES)
		return -ERANGE;
	if (memchr_inv(planes + args->plane_count, 0,
		       (TOPIC_MAX_PLANES - args->plane_count) * sizeof(*planes)))
		return -EINVAL;
	if (args->message.size > TOPIC_FRAME_OFFSET ||
	    !topic_size_is_legal(topic, args->message.size))
		return -EMSGSIZE;
	/* A history would keep the publisher's buffers from it indefinitely. */
	return topic->contract.history ? -EOPNOTSUPP : 0;
}

static int stage_frame(struct topic_publisher *pub, struct topic_publish_frame *args,
		       struct topic_item *item, u64 *mask)
{
	void *payload = topic_buffer_get_data(item->buffer);
	int ret;

	if (copy_from_user(payload, u64_to_user_ptr(args->message.data), args->message.size))
		return -EFAULT;
	spin_lock(&pub->ep.entry->lock);
	ret = attach_planes(pub, args, item->buffer->block, mask);
	spin_unlock(&pub->ep.entry->lock);
	if (ret)
		return ret;
	memcpy(payload + TOPIC_FRAME_OFFSET, &args->frame, sizeof(args->frame));
	item->slot.reference.plane_count = args->plane_count;
	item->slot.record.size = args->message.size;
	item->slot.record.source_time_ns = args->message.source_time_ns;
	return 0;
}

static void mark_lent(struct topic_publisher *pub, u64 mask)
{
	struct topic_dmabuf_table *table = &pub->dmabufs;
	struct topic_entry *entry = pub->ep.entry;
	bool is_idle;

	spin_lock(&entry->lock);
	WRITE_ONCE(table->lent, table->lent | (mask & table->registered));
	set_frame_waiter(pub->ep.pool, has_frame_waiter(entry));
	is_idle = mask & ~table->busy;
	spin_unlock(&entry->lock);
	if (is_idle)
		wake_up_interruptible_all(&pub->ep.wait);
}

/* Sets the outputs of @args. */
int topic_frame_publish(struct topic_publisher *pub, struct topic_publish_frame *args, bool nowait)
{
	struct topic_pool *pool = pub->ep.pool;
	struct topic_buffer *buffer;
	struct topic_item item = {};
	u64 mask;
	int ret = check_args(pub->ep.topic, args);

	if (ret)
		return ret;
	buffer = topic_pool_lend_from(pool, pool->frame_bin, false);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	topic_item_set_buffer(&item, buffer);
	args->result = (struct topic_result){};
	ret = stage_frame(pub, args, &item, &mask) ?:
		      topic_publish_item(pub, &item, nowait, args->deadline_ns, &args->result);
	if (ret)
		topic_pool_return_buffer(pool, buffer);
	else
		mark_lent(pub, mask);
	return ret;
}

static void request_releases(struct topic_publisher *pub)
{
	spin_lock(&pub->ep.entry->lock);
	set_frame_waiter(pub->ep.pool, true);
	spin_unlock(&pub->ep.entry->lock);
}

/* Returns whether a dma-buf can be reclaimed. If not, the publisher is woken when one can be. */
bool topic_frame_poll(struct topic_publisher *pub)
{
	request_releases(pub);
	return topic_dmabuf_find_idle(&pub->dmabufs, pub->ep.entry, false);
}

u64 topic_frame_reclaim(struct topic_publisher *pub)
{
	spin_lock(&pub->ep.entry->lock);
	reap_frames(pub->ep.pool);
	spin_unlock(&pub->ep.entry->lock);
	return topic_dmabuf_find_idle(&pub->dmabufs, pub->ep.entry, true);
}

int topic_frame_unregister(struct topic_publisher *pub, unsigned long index)
{
	int ret = topic_dmabuf_unregister(&pub->dmabufs, pub->ep.entry, index);

	/* There may be no further publish to process the release that frees the dma-buf. */
	if (!ret)
		request_releases(pub);
	return ret;
}

/* Returns a reference to the file of a plane of a message that @sub holds, or NULL. */
static struct file *get_plane_file(struct topic_subscriber *sub, u32 number, u32 plane)
{
	const struct topic_tickets *tickets = &sub->queue.tickets;
	const struct topic_ticket *ticket;
	struct topic_dmabuf *dmabuf;

	if (number > tickets->created_count || plane >= TOPIC_MAX_PLANES)
		return NULL;
	ticket = &tickets->table[array_index_nospec(number, tickets->created_count + 1)];
	if (ticket->next != TOPIC_TICKET_HELD || !ticket->buffer)
		return NULL;
	dmabuf = ticket->buffer->block->dmabufs[array_index_nospec(plane, TOPIC_MAX_PLANES)];
	return dmabuf ? get_file(dmabuf->dma_buf->file) : NULL;
}

/* Returns a new descriptor. */
int topic_frame_open_plane(struct topic_subscriber *sub, const struct topic_open_plane *args)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;

	if (fd < 0)
		return fd;
	topic_subscriber_lock_exact(sub);
	file = get_plane_file(sub, args->ticket, args->plane);
	spin_unlock(&sub->ep.entry->lock);
	if (!file) {
		put_unused_fd(fd);
		return -ENOENT;
	}
	fd_install(fd, file);
	return fd;
}
