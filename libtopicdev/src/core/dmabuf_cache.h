/* SPDX-License-Identifier: MIT */
/*
 * The dma-bufs that a subscriber has opened. An open descriptor keeps its buffer allocated, so the
 * cache drops each buffer that cannot appear in a frame again.
 */
#ifndef TD_DMABUF_CACHE_H
#define TD_DMABUF_CACHE_H

#include <pthread.h>

#include <linux/topic.h>

#include "atomic.h"
#include "dmabuf.h"

struct td_dmabuf_cache {
	pthread_mutex_t lock; /* topicdev_subscriber_peers() uses the cache from any thread */
	struct td_dmabuf *first;
	uint64_t next_check_ns; /* used only by the receiving thread */
	const struct topic_address *address; /* of the topic */
};

/* A held frame. */
struct td_frame_source {
	const struct topic_frame *frame; /* a private copy, whose indexes are in range */
	uint64_t publisher;
	int subscriber_fd;
	uint32_t ticket;
	uint32_t plane_count;
};

/*
 * Sets each of @dmabufs to a new reference to the buffer of that plane. After a failure, the caller
 * has no references. Sets no error message.
 */
int td_dmabuf_cache_get(struct td_dmabuf_cache *cache, const struct td_frame_source *source,
			struct td_dmabuf **dmabufs);

/* Drops the buffers of publishers that have left. Thread-safe. */
void td_dmabuf_cache_drop_departed(struct td_dmabuf_cache *cache);

/*
 * Drops the buffers of publishers that have stopped sending frames. Returns when it must be called
 * again, on the clock of deadlines, or 0 if the cache is empty.
 */
uint64_t td_dmabuf_cache_expire(struct td_dmabuf_cache *cache);

void td_dmabuf_cache_clear(struct td_dmabuf_cache *cache);
/* Takes no lock, which a forked child may have inherited in the locked state. */
void td_dmabuf_cache_destroy(struct td_dmabuf_cache *cache);

static inline bool td_dmabuf_cache_is_empty(const struct td_dmabuf_cache *cache)
{
	return !load_relaxed(&cache->first);
}

#endif
