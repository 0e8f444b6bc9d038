/* SPDX-License-Identifier: MIT */
/* A publisher that keeps a reference to each GstBuffer whose dma-bufs subscribers are using. */
#ifndef GSTREAMER_BUFFER_PUBLISHER_H
#define GSTREAMER_BUFFER_PUBLISHER_H

#include <sys/types.h>

#include <gst/gst.h>
#include <topicdev.h>

struct buffer_publisher {
	struct topicdev_publisher *handle;
	GArray *lent_buffers; /* of struct lent_buffer */
	uint64_t frame_count;

	/* Masks of dma-buf indexes. */
	uint64_t registered;
	uint64_t lent;
	uint64_t stale; /* to be unregistered when no longer lent */
	struct {
		ino_t inode; /* identifies the dma-buf, whatever its descriptor is */
		uint64_t last_frame;
	} dmabufs[TOPICDEV_MAX_DMABUFS];
};

struct byte_range {
	size_t offset;
	size_t size;
};

/* Takes ownership of @handle. */
struct buffer_publisher *create_buffer_publisher(struct topicdev_publisher *handle);
void destroy_buffer_publisher(struct buffer_publisher *publisher);

/* Drops the references to the buffers that have become idle. Returns how many are still lent. */
unsigned int reclaim_buffers(struct buffer_publisher *publisher);

/* Unregisters the dma-bufs of upstream's current pool, each as soon as it is idle. */
void forget_dmabufs(struct buffer_publisher *publisher);

/*
 * Publishes @frame with @ranges of @buffer as its planes. Returns 1, a library error, or 0 if the
 * caller must publish a copy instead.
 */
int lend_buffer(struct buffer_publisher *publisher, GstBuffer *buffer,
		const struct byte_range *ranges, struct topicdev_outgoing_frame frame);

#endif
