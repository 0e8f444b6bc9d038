// SPDX-License-Identifier: MIT
#include <gst/allocators/allocators.h>

#include "buffer_subscriber.h"

/* Each GstMemory of the message has a reference. */
struct held_message {
	struct buffer_subscriber *subscriber;
	const struct topicdev_message *message;
};

struct buffer_subscriber *create_buffer_subscriber(struct topicdev_subscriber *handle)
{
	struct buffer_subscriber *subscriber = g_atomic_rc_box_new0(struct buffer_subscriber);

	subscriber->handle = handle;
	subscriber->dmabuf_allocator = gst_dmabuf_allocator_new();
	return subscriber;
}

static void clear_subscriber(void *data)
{
	struct buffer_subscriber *subscriber = data;

	topicdev_subscriber_close(subscriber->handle);
	gst_object_unref(subscriber->dmabuf_allocator);
}

void close_buffer_subscriber(struct buffer_subscriber *subscriber)
{
	const struct topicdev_message *message;

	topicdev_subscriber_shutdown(subscriber->handle);
	while (topicdev_receive(subscriber->handle, &message, 0) > 0)
		topicdev_release(message);
	g_atomic_rc_box_release_full(subscriber, clear_subscriber);
}

static void clear_held_message(void *data)
{
	struct held_message *held = data;

	topicdev_release(held->message);
	held->subscriber->held_count--;
	g_atomic_rc_box_release_full(held->subscriber, clear_subscriber);
}

static void unref_held_message(void *held)
{
	g_atomic_rc_box_release_full(held, clear_held_message);
}

static GstMemory *wrap_plane(struct held_message *held, const struct topicdev_plane *plane)
{
	GstMemory *memory = gst_dmabuf_allocator_alloc_with_flags(
		held->subscriber->dmabuf_allocator, plane->fd, plane->buffer_size,
		GST_FD_MEMORY_FLAG_DONT_CLOSE | GST_FD_MEMORY_FLAG_KEEP_MAPPED);

	gst_memory_resize(memory, (gssize)plane->offset, plane->size);
	/* An element that works in place then gets a copy, which other subscribers do not see. */
	GST_MINI_OBJECT_FLAG_SET(memory, GST_MEMORY_FLAG_READONLY);
	gst_mini_object_set_qdata(GST_MINI_OBJECT(memory),
				  g_quark_from_static_string("topicdev-message"),
				  g_atomic_rc_box_acquire(held), unref_held_message);
	return memory;
}

void attach_message(struct buffer_subscriber *subscriber, GstBuffer *buffer,
		    const struct topicdev_message *message, const void *data, size_t size)
{
	const struct topicdev_frame *frame = topicdev_get_frame(message);
	struct held_message *held = g_atomic_rc_box_new(struct held_message);

	*held = (struct held_message){ g_atomic_rc_box_acquire(subscriber), message };
	subscriber->held_count++;
	for (unsigned int i = 0; frame && i < frame->plane_count; i++)
		gst_buffer_append_memory(buffer, wrap_plane(held, &frame->planes[i]));
	if (!frame && size)
		gst_buffer_append_memory(
			buffer, gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, (void *)data, size,
						       0, size, g_atomic_rc_box_acquire(held),
						       unref_held_message));
	unref_held_message(held);
}
