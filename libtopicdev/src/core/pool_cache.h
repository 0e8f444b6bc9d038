/* SPDX-License-Identifier: MIT */
/* A server's mappings of its clients' pools. Any thread may use the cache. */
#ifndef TD_POOL_CACHE_H
#define TD_POOL_CACHE_H

#include <pthread.h>

#include <linux/topic.h>

#include "pool.h"

struct td_cached_pool;

struct td_pool_cache {
	pthread_mutex_t lock;
	struct td_cached_pool *pools; /* the most recently used one first */
};

/*
 * Maps the @size bytes at @offset in the pool of the client that made @request, and sets *@data to
 * them. If *@pool is NULL, it receives a reference to the pool, also after some failures.
 */
int td_map_client_pool(struct td_pool_cache *cache, int server_fd,
		       const struct topic_request *request, struct td_cached_pool **pool,
		       uint64_t offset, size_t size, void **data);

void td_put_client_pool(struct td_cached_pool *pool);

/* @mapped is as for td_pool_free(). */
void td_free_pool_cache(struct td_pool_cache *cache, bool mapped);

#endif
