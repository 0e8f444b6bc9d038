// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/mman.h>

#include "atomic.h"
#include "device.h"
#include "pool_cache.h"

/* A server is not told which client has left, so the cache keeps only this many unused pools. */
#define MAX_UNUSED_POOLS 64

struct td_cached_pool {
	uint64_t client;
	struct td_pool pool;
	unsigned int reference_count; /* atomic; it rises only under the cache's lock */
	struct td_cached_pool *next;
};

static void free_first_pool(struct td_cached_pool **link, bool mapped)
{
	struct td_cached_pool *pool = *link;

	*link = pool->next;
	td_pool_free(&pool->pool, mapped);
	free(pool);
}

static void evict_unused_pools(struct td_pool_cache *cache)
{
	unsigned int unused_count = 0;

	for (struct td_cached_pool **link = &cache->pools; *link;) {
		/* Pairs with td_put_client_pool(). */
		if (!load_acquire(&(*link)->reference_count) && ++unused_count >= MAX_UNUSED_POOLS)
			free_first_pool(link, true);
		else
			link = &(*link)->next;
	}
}

static struct td_cached_pool *get_pool(struct td_pool_cache *cache, uint64_t client)
{
	struct td_cached_pool **link = &cache->pools, *pool;

	while (*link && (*link)->client != client)
		link = &(*link)->next;
	pool = *link;
	if (pool) {
		*link = pool->next;
	} else {
		evict_unused_pools(cache);
		pool = calloc(1, sizeof(*pool));
		if (!pool)
			return NULL;
		pool->client = client;
		pool->pool.protection = PROT_READ | PROT_WRITE;
	}
	pool->next = cache->pools;
	cache->pools = pool;
	__atomic_fetch_add(&pool->reference_count, 1, __ATOMIC_RELAXED);
	return pool;
}

static int extend_mapping(struct td_pool *pool, int server_fd, uint64_t request_id, uint64_t end)
{
	struct td_handle handle = {};
	int ret = td_handle_open(&handle, server_fd, TOPIC_IOC_OPEN_POOL, &request_id);

	if (ret)
		return td_fail_ioctl(-ret, "open the client's pool", NULL);
	ret = td_pool_extend_mapping(pool, handle.fd, end);
	td_handle_close(&handle);
	return ret;
}

int td_map_client_pool(struct td_pool_cache *cache, int server_fd,
		       const struct topic_request *request, struct td_cached_pool **pool,
		       uint64_t offset, size_t size, void **data)
{
	int ret = 0;

	pthread_mutex_lock(&cache->lock);
	*pool = *pool ?: get_pool(cache, request->client);
	if (!*pool)
		ret = td_fail_no_memory();
	else if (!td_pool_find(&(*pool)->pool, offset, size))
		ret = extend_mapping(&(*pool)->pool, server_fd, request->id, offset + size);
	*data = ret ? NULL : td_pool_find(&(*pool)->pool, offset, size);
	pthread_mutex_unlock(&cache->lock);
	return ret;
}

void td_put_client_pool(struct td_cached_pool *pool)
{
	__atomic_fetch_sub(&pool->reference_count, 1, __ATOMIC_RELEASE);
}

void td_free_pool_cache(struct td_pool_cache *cache, bool mapped)
{
	while (cache->pools)
		free_first_pool(&cache->pools, mapped);
}
