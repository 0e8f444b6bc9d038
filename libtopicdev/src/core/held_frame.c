// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "bulk_array.h"
#include "deadline.h"
#include "held_frame.h"

/* In td_held_frame.readers, after a bit for each plane: the payload is a view of the first plane. */
#define VIEW_READER TOPIC_MAX_PLANES

_Static_assert(sizeof(((struct td_message_ends *)0)->suffix) <= (TD_VIEW_MARGIN_PAGES - 1) * 4096,
	       "a margin must hold a partial page and a suffix");

static int fail_frame(const struct td_message_slot *slot, int code, const char *cause)
{
	return td_fail(code == ENOMEM || code == EMFILE ? code : EIO,
		       "cannot receive frame %" PRIu64 " of '%s': %s%s%s", slot->public.sequence,
		       slot->subscriber->address.name, cause, code ? ": " : "",
		       code ? strerror(code) : "");
}

static struct td_dmabuf *get_reader_dmabuf(const struct td_held_frame *frame, unsigned int reader)
{
	return frame->dmabufs[reader == VIEW_READER ? 0 : reader];
}

/* Readers of the same buffer share one cache synchronization. */
static bool is_being_read(const struct td_held_frame *frame, const struct td_dmabuf *dmabuf)
{
	for (unsigned int reader = 0; reader <= VIEW_READER; reader++)
		if (frame->readers & 1U << reader && get_reader_dmabuf(frame, reader) == dmabuf)
			return true;
	return false;
}

static int begin_read(struct td_held_frame *frame, unsigned int reader)
{
	struct td_dmabuf *dmabuf = get_reader_dmabuf(frame, reader);
	int ret = is_being_read(frame, dmabuf) ? 0 : td_dmabuf_begin_read(dmabuf);

	if (!ret)
		frame->readers |= 1U << reader;
	return ret;
}

static void end_read(struct td_held_frame *frame, unsigned int reader)
{
	struct td_dmabuf *dmabuf = get_reader_dmabuf(frame, reader);

	if (!(frame->readers & 1U << reader))
		return;
	frame->readers &= ~(1U << reader);
	if (!is_being_read(frame, dmabuf))
		td_dmabuf_end_read(dmabuf);
	if (reader == VIEW_READER)
		td_dmabuf_release_view(dmabuf);
}

static void end_all_reads(struct td_held_frame *frame)
{
	for (unsigned int reader = 0; frame->readers; reader++)
		end_read(frame, reader);
}

static int map_plane(struct td_held_frame *frame, unsigned int index, const void **data)
{
	const char *base;
	int ret = td_dmabuf_map(frame->dmabufs[index], &base);

	ret = ret ?: begin_read(frame, index);
	*data = ret ? NULL : base + frame->public.planes[index].offset;
	return ret;
}

void td_close_frame(struct td_message_slot *slot)
{
	struct td_held_frame *frame = &slot->frame;

	end_all_reads(frame);
	while (frame->public.plane_count)
		td_dmabuf_put(frame->dmabufs[--frame->public.plane_count]);
}

void td_free_frame_copy(struct td_message_slot *slot)
{
	free(slot->frame.copy);
	slot->frame.copy = NULL;
	slot->frame.copy_capacity = 0;
}

static int open_planes(struct td_message_slot *slot)
{
	struct td_held_frame *frame = &slot->frame;
	struct topic_frame description;
	const struct td_frame_source source = { .frame = &description,
						.publisher = slot->public.publisher,
						.subscriber_fd = slot->subscriber->handle.fd,
						.ticket = slot->ticket,
						.plane_count = slot->reference.plane_count };
	bool is_valid = true;
	int ret;

	/* The topic's publishers can write to the pool, so validate a copy. */
	memcpy(&description, (const char *)slot->public.data + TOPIC_FRAME_OFFSET,
	       sizeof(description));
	for (uint32_t i = 0; i < source.plane_count; i++)
		if (description.planes[i].index >= TOPIC_MAX_DMABUFS)
			return fail_frame(slot, 0, "a plane's index is out of range");
	ret = td_dmabuf_cache_get(&slot->subscriber->dmabuf_cache, &source, frame->dmabufs);
	if (ret)
		return fail_frame(slot, -ret, "no descriptor could be opened for its dma-buf");

	frame->layout = description.layout;
	frame->public = (struct topicdev_frame){ .plane_count = source.plane_count,
						 .metadata_size = slot->public.size };
	for (uint32_t i = 0; i < source.plane_count; i++) {
		const struct topic_plane *plane = &description.planes[i];
		const struct td_dmabuf *dmabuf = frame->dmabufs[i];

		frame->public.planes[i] = (struct topicdev_plane){ .id = dmabuf->id,
								   .offset = plane->offset,
								   .size = plane->size,
								   .buffer_size = dmabuf->size,
								   .fd = dmabuf->handle.fd,
								   .index = plane->index };
		is_valid &= plane->offset <= dmabuf->size &&
			    plane->size <= dmabuf->size - plane->offset;
	}
	if (is_valid)
		return 0;
	td_close_frame(slot);
	return fail_frame(slot, 0, "a plane exceeds its dma-buf");
}

static uint64_t sum_plane_sizes(const struct topicdev_frame *frame)
{
	uint64_t size = 0;

	for (unsigned int i = 0; i < frame->plane_count; i++)
		size += frame->planes[i].size;
	return size;
}

static int reserve_copy(struct td_message_slot *slot, size_t size)
{
	size_t page_size = getpagesize(), capacity = roundup(MAX(size, 1), page_size);

	if (capacity <= slot->frame.copy_capacity)
		return 0;
	td_free_frame_copy(slot);
	slot->frame.copy = aligned_alloc(page_size, capacity);
	if (!slot->frame.copy)
		return -ENOMEM;
	slot->frame.copy_capacity = capacity;
	return 0;
}

/* Makes the payload a copy of @prefix and the planes. Leaves @suffix_size bytes for the caller. */
static int copy_planes(struct td_message_slot *slot, const void *prefix, size_t prefix_size,
		       size_t suffix_size)
{
	struct td_held_frame *frame = &slot->frame;
	uint64_t size = prefix_size + sum_plane_sizes(&frame->public) + suffix_size;
	size_t offset = prefix_size;
	int ret;

	if (size > INT32_MAX)
		return fail_frame(slot, 0, "its payload would exceed 2 GiB");
	ret = reserve_copy(slot, size);
	for (unsigned int i = 0; !ret && i < frame->public.plane_count; i++) {
		const void *data;

		ret = map_plane(frame, i, &data);
		if (!ret)
			memcpy(frame->copy + offset, data, frame->public.planes[i].size);
		offset += frame->public.planes[i].size;
	}
	end_all_reads(frame);
	if (ret)
		return fail_frame(slot, -ret, "its planes cannot be read by the CPU");
	memcpy(frame->copy, prefix, prefix_size);
	slot->public.data = frame->copy;
	slot->public.size = size;
	return 0;
}

/* Whether the planes are one range at the start of one buffer. */
static bool is_contiguous(const struct td_held_frame *frame)
{
	uint64_t offset = 0;

	for (unsigned int i = 0; i < frame->public.plane_count; i++) {
		if (frame->dmabufs[i] != frame->dmabufs[0] ||
		    frame->public.planes[i].offset != offset)
			return false;
		offset += frame->public.planes[i].size;
	}
	return true;
}

/* The planes start at a page boundary in a view, which determines the payload's alignment. */
static bool is_view_aligned(const struct td_message_slot *slot, size_t prefix_size)
{
	if (slot->subscriber->conversion == TD_CONVERSION_ACTIVE ||
	    slot->subscriber->frame_options.allows_unaligned)
		return true;
	return !(prefix_size % TOPIC_RECORD_ALIGN) && !(slot->frame.layout & TD_LAYOUT_OVERALIGNED);
}

/* Makes the payload a view of the planes' whole pages. Returns false if they must be copied. */
static bool map_between_ends(struct td_message_slot *slot, const struct td_message_ends *ends,
			     uint64_t array_size)
{
	struct td_held_frame *frame = &slot->frame;
	size_t tail_size = array_size % getpagesize(), view_size = array_size - tail_size;
	const char *mapping = NULL;
	char *view;

	if (!view_size || array_size > INT32_MAX || !is_contiguous(frame) ||
	    !is_view_aligned(slot, ends->prefix_size) ||
	    (tail_size && td_dmabuf_map(frame->dmabufs[0], &mapping)))
		return false;
	view = td_dmabuf_acquire_view(frame->dmabufs[0], view_size);
	if (!view)
		return false;
	if (begin_read(frame, VIEW_READER)) {
		td_dmabuf_release_view(frame->dmabufs[0]);
		return false;
	}
	memcpy(view - ends->prefix_size, ends->prefix, ends->prefix_size);
	if (mapping)
		memcpy(view + view_size, mapping + view_size, tail_size);
	memcpy(view + array_size, ends->suffix, ends->suffix_size);
	slot->public.data = view - ends->prefix_size;
	slot->public.size = ends->prefix_size + array_size + ends->suffix_size;
	return true;
}

static __attribute__((noinline)) int complete_bulk_array(struct td_message_slot *slot)
{
	struct td_held_frame *frame = &slot->frame;
	uint64_t array_size = sum_plane_sizes(&frame->public);
	struct td_message_ends ends;

	if (!td_split_metadata(frame->layout, slot->public.data, slot->public.size, array_size,
			       &ends))
		return fail_frame(slot, 0, "its layout does not match its metadata");
	if (!map_between_ends(slot, &ends, array_size)) {
		int ret = copy_planes(slot, ends.prefix, ends.prefix_size, ends.suffix_size);

		if (ret)
			return ret;
		memcpy(frame->copy + ends.prefix_size + array_size, ends.suffix, ends.suffix_size);
	}
	frame->public.payload = TOPICDEV_FRAME_COMPLETE;
	return 0;
}

int td_open_frame(struct td_message_slot *slot)
{
	const struct td_held_frame *frame = &slot->frame;
	int ret = frame->public.plane_count ? 0 : open_planes(slot);

	if (ret || !frame->layout || frame->public.payload != TOPICDEV_FRAME_METADATA ||
	    slot->subscriber->frame_options.handles_dmabufs)
		return ret;
	return complete_bulk_array(slot);
}

int td_append_planes(struct td_message_slot *slot)
{
	struct topicdev_frame *frame = &slot->frame.public;
	int ret;

	if (frame->payload != TOPICDEV_FRAME_METADATA)
		return 0;
	/* A conversion may have changed the size. */
	frame->metadata_size = slot->public.size;
	if (!slot->subscriber->frame_options.appends_planes)
		return 0;
	ret = copy_planes(slot, slot->public.data, slot->public.size, 0);
	if (!ret)
		frame->payload = TOPICDEV_FRAME_APPENDED;
	return ret;
}

static struct td_held_frame *get_held_frame(const struct topicdev_message *message)
{
	struct td_message_slot *slot = (struct td_message_slot *)message;

	return message->in_pool && load_relaxed(&slot->busy) == TD_SLOT_FRAME ? &slot->frame : NULL;
}

const struct topicdev_frame *topicdev_get_frame(const struct topicdev_message *message)
{
	const struct td_held_frame *frame = get_held_frame(message);

	return frame ? &frame->public : NULL;
}

int topicdev_wait_for_planes(const struct topicdev_message *message, int64_t timeout_ns)
{
	const struct td_held_frame *frame = get_held_frame(message);
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	int ret = 0;

	for (unsigned int i = 0; frame && !ret && i < frame->public.plane_count; i++) {
		struct pollfd entry = { .fd = td_handle_get_fd(&frame->dmabufs[i]->handle),
					.events = POLLIN };

		ret = MIN(entry.fd, 0);
		while (!ret && poll(&entry, 1, 0) <= 0)
			ret = td_wait_for_fd(entry.fd, POLLIN, timeout_ns, deadline_ns,
					     "the fences of a frame");
	}
	return ret;
}

int topicdev_map_plane(const struct topicdev_message *message, unsigned int plane_index,
		       const void **data)
{
	struct td_held_frame *frame = get_held_frame(message);
	int ret;

	*data = NULL;
	if (!frame || plane_index >= frame->public.plane_count)
		return td_fail(EINVAL, "the message has %u planes, so it has no plane %u",
			       frame ? frame->public.plane_count : 0, plane_index);
	if (td_handle_is_inherited(&frame->dmabufs[plane_index]->handle))
		return td_fail_inherited();
	ret = map_plane(frame, plane_index, data);
	return ret ? td_fail(-ret, "cannot map plane %u for the CPU: %s", plane_index,
			     strerror(-ret)) :
		     0;
}

void topicdev_unmap_plane(const struct topicdev_message *message, unsigned int plane_index)
{
	struct td_held_frame *frame = get_held_frame(message);

	if (frame && plane_index < frame->public.plane_count)
		end_read(frame, plane_index);
}
