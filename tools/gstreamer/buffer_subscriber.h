/* SPDX-License-Identifier: MIT */
/* A subscriber whose messages become GstBuffers. It stays open until the last of them is freed. */
#ifndef GSTREAMER_BUFFER_SUBSCRIBER_H
#define GSTREAMER_BUFFER_SUBSCRIBER_H

#include <stdatomic.h>

#include <gst/gst.h>
#include <topicdev.h>

struct buffer_subscriber {
	struct topicdev_subscriber *handle;
	GstAllocator *dmabuf_allocator;
	atomic_uint held_count; /* messages that GstBuffers refer to */
};

/* Takes ownership of @handle. */
struct buffer_subscriber *create_buffer_subscriber(struct topicdev_subscriber *handle);

/* Ends the subscription, releases the queued messages and drops the caller's reference. */
void close_buffer_subscriber(struct buffer_subscriber *subscriber);

/*
 * Gives @buffer read-only memory: the planes of @message or, if it has none, the @size bytes at @data
 * in its payload. The message is released when that memory is freed.
 */
void attach_message(struct buffer_subscriber *subscriber, GstBuffer *buffer,
		    const struct topicdev_message *message, const void *data, size_t size);

#endif
