/* SPDX-License-Identifier: MIT */
#ifndef TD_POOL_H
#define TD_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct td_mapping {
	char *base;
	size_t size;
	struct td_mapping *next;
};

/*
 * The mappings of a topic's pool, newest first. Each starts at offset 0. When the pool grows, a larger
 * mapping becomes @current and the older ones remain, so that pointers into them stay valid.
 */
struct td_pool {
	struct td_mapping *current;
	struct td_mapping *mappings;
	/* Copies from @current, for a subscriber's fast path. The size is 0 if there is none. */
	char *current_base;
	uint64_t current_size;
	int protection;
};

/* Ensures that the current mapping covers the offsets below @end. */
int td_pool_extend_mapping(struct td_pool *pool, int fd, uint64_t end);

/* Prefaults the allocated pages among the first @page_count. */
int td_pool_populate(struct td_pool *pool, int fd, uint32_t page_count);

/* Removes each mapping for which @is_in_use is NULL or returns false, and clears pool->current. */
void td_pool_unmap_unused(struct td_pool *pool,
			  bool (*is_in_use)(const struct td_mapping *mapping, void *arg),
			  void *arg);

/* @mapped is false in a forked child, which does not inherit the mappings. */
void td_pool_free(struct td_pool *pool, bool mapped);

/* Returns the address of @offset, or NULL if td_pool_extend_mapping() is needed first. */
static inline void *td_pool_find(const struct td_pool *pool, uint64_t offset, size_t size)
{
	/* Pairs with td_pool_extend_mapping(), for a publisher's other threads. */
	const struct td_mapping *mapping = __atomic_load_n(&pool->current, __ATOMIC_ACQUIRE);

	return mapping && offset + size <= mapping->size ? mapping->base + offset : NULL;
}

#endif
