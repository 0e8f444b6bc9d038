// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/stat.h>

#include <gst/allocators/allocators.h>

#include "buffer_publisher.h"

#define BIT(index) (1ULL << (index))

struct lent_buffer {
	GstBuffer *buffer;
	uint64_t indexes; /* of its dma-bufs that are not yet idle */
};

static void clear_lent_buffer(void *entry)
{
	gst_buffer_unref(((struct lent_buffer *)entry)->buffer);
}

struct buffer_publisher *create_buffer_publisher(struct topicdev_publisher *handle)
{
	struct buffer_publisher *publisher = g_new0(struct buffer_publisher, 1);

	publisher->handle = handle;
	publisher->lent_buffers = g_array_new(false, false, sizeof(struct lent_buffer));
	g_array_set_clear_func(publisher->lent_buffers, clear_lent_buffer);
	return publisher;
}

void destroy_buffer_publisher(struct buffer_publisher *publisher)
{
	topicdev_publisher_close(publisher->handle);
	g_array_unref(publisher->lent_buffers);
	g_free(publisher);
}

static void unregister_dmabufs(struct buffer_publisher *publisher, uint64_t indexes)
{
	publisher->registered &= ~indexes;
	publisher->stale &= ~indexes;
	for (; indexes; indexes &= indexes - 1)
		topicdev_unregister_dmabuf(publisher->handle, __builtin_ctzll(indexes));
}

unsigned int reclaim_buffers(struct buffer_publisher *publisher)
{
	GArray *buffers = publisher->lent_buffers;
	uint64_t idle;

	if (publisher->lent && topicdev_reclaim_dmabufs(publisher->handle, &idle, 0) > 0) {
		publisher->lent &= ~idle;
		for (unsigned int i = buffers->len; i--;) {
			struct lent_buffer *entry = &g_array_index(buffers, struct lent_buffer, i);

			entry->indexes &= ~idle;
			if (!entry->indexes)
				g_array_remove_index(buffers, i);
		}
	}
	unregister_dmabufs(publisher, publisher->stale & ~publisher->lent);
	return buffers->len;
}

void forget_dmabufs(struct buffer_publisher *publisher)
{
	publisher->stale = publisher->registered;
	reclaim_buffers(publisher);
}

static void unregister_oldest_dmabuf(struct buffer_publisher *publisher)
{
	uint64_t oldest_frame = publisher->frame_count, oldest = 0;

	for (int index = 0; index < TOPICDEV_MAX_DMABUFS; index++) {
		if (publisher->lent & BIT(index) ||
		    publisher->dmabufs[index].last_frame >= oldest_frame)
			continue;
		oldest_frame = publisher->dmabufs[index].last_frame;
		oldest = BIT(index);
	}
	unregister_dmabufs(publisher, oldest);
}

/* Registers the dma-buf if necessary. The result is negative on failure. */
static int get_dmabuf_index(struct buffer_publisher *publisher, int fd)
{
	struct stat status;
	int index;

	if (fstat(fd, &status))
		return -1;
	for (index = 0; index < TOPICDEV_MAX_DMABUFS; index++)
		if (publisher->registered & BIT(index) &&
		    publisher->dmabufs[index].inode == status.st_ino)
			break;
	if (index == TOPICDEV_MAX_DMABUFS) {
		if (publisher->registered == UINT64_MAX)
			unregister_oldest_dmabuf(publisher);
		index = topicdev_register_dmabuf(publisher->handle, fd);
		if (index < 0)
			return index;
	}
	publisher->registered |= BIT(index);
	publisher->stale &= ~BIT(index);
	publisher->dmabufs[index].inode = status.st_ino;
	publisher->dmabufs[index].last_frame = publisher->frame_count;
	return index;
}

/* Returns false unless @range lies in a single dma-buf that can be registered. */
static bool find_plane(struct buffer_publisher *publisher, GstBuffer *buffer,
		       struct byte_range range, struct topicdev_outgoing_plane *plane)
{
	unsigned int memory_index, memory_count;
	GstMemory *memory;
	size_t skipped;
	int index;

	if (!range.size || range.offset + range.size > gst_buffer_get_size(buffer) ||
	    !gst_buffer_find_memory(buffer, range.offset, range.size, &memory_index, &memory_count,
				    &skipped) ||
	    memory_count != 1)
		return false;
	memory = gst_buffer_peek_memory(buffer, memory_index);
	if (!gst_is_dmabuf_memory(memory))
		return false;
	index = get_dmabuf_index(publisher, gst_dmabuf_memory_get_fd(memory));
	*plane = (struct topicdev_outgoing_plane){ index, memory->offset + skipped, range.size };
	return index >= 0;
}

/*
 * Returns whether a subscriber that has the lent frames would lose this one, although upstream has
 * buffers to spare. The kernel knows only those that have arrived so far: it gives a queue half of
 * them by default, and the last idle one only if the queue is empty.
 */
static bool would_exceed_share(const struct buffer_publisher *publisher, uint64_t indexes,
			       bool is_new)
{
	int dmabufs_per_frame = __builtin_popcountll(indexes);
	unsigned int frame_count = __builtin_popcountll(publisher->registered) / dmabufs_per_frame;
	unsigned int lent_count = publisher->lent_buffers->len;
	uint64_t idle = publisher->registered & ~publisher->lent & ~indexes;

	return lent_count && (__builtin_popcountll(idle) < dmabufs_per_frame ||
			      (is_new && frame_count / 2 <= lent_count));
}

int lend_buffer(struct buffer_publisher *publisher, GstBuffer *buffer,
		const struct byte_range *ranges, struct topicdev_outgoing_frame frame)
{
	struct topicdev_outgoing_plane planes[TOPICDEV_MAX_PLANES];
	uint64_t known_indexes = publisher->registered;
	struct lent_buffer entry = { .buffer = buffer };
	int ret;

	publisher->frame_count++;
	for (size_t i = 0; i < frame.plane_count; i++) {
		if (!find_plane(publisher, buffer, ranges[i], &planes[i]))
			return 0;
		entry.indexes |= BIT(planes[i].index);
	}
	if (!entry.indexes ||
	    would_exceed_share(publisher, entry.indexes, entry.indexes & ~known_indexes))
		return 0;

	frame.planes = planes;
	ret = topicdev_publish_frame(publisher->handle, &frame, 0, NULL);
	if (ret == -EOPNOTSUPP)
		return 0;
	if (ret < 0)
		return ret;
	gst_buffer_ref(buffer);
	g_array_append_val(publisher->lent_buffers, entry);
	publisher->lent |= entry.indexes;
	return 1;
}
