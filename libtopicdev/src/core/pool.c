// SPDX-License-Identifier: MIT
/* Maps the part of a topic's pool that is in use. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/futex.h>
#include <linux/topic.h>

#include "base/error.h"
#include "pool.h"

/* Small, because mlockall() counts every mapping in full. */
#define INITIAL_MAPPING_SIZE (64ULL << 10)

int td_pool_extend_mapping(struct td_pool *pool, int fd, uint64_t end)
{
	uint64_t size = pool->current ? pool->current->size : INITIAL_MAPPING_SIZE;
	struct td_mapping *mapping;
	void *base;

	if (pool->current && end <= size)
		return 0;
	while (size < end)
		size *= 2;
	if (size != (size_t)size)
		return td_fail(ENOMEM, "the topic's pool does not fit in this address space");

	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return td_fail_no_memory();
	base = mmap(NULL, size, pool->protection, MAP_SHARED, fd, TOPIC_MMAP_POOL);
	if (base == MAP_FAILED) {
		int ret = td_fail(errno, "cannot map the topic's pool: %s", strerror(errno));

		free(mapping);
		return ret;
	}
	*mapping = (struct td_mapping){ .base = base, .size = size, .next = pool->mappings };
	pool->mappings = mapping;
	pool->current_base = base;
	pool->current_size = size;
	__atomic_store_n(&pool->current, mapping, __ATOMIC_RELEASE);
	return 0;
}

/*
 * Prefaults the page of @word. A direct read of an unallocated page would raise SIGBUS, and
 * MADV_POPULATE_READ needs Linux 5.14. This futex operation only reads @word, or fails with EFAULT.
 */
static int prefault_page(const void *word)
{
	if (syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, word, 0) < 0 &&
	    errno != EAGAIN && errno != EFAULT)
		return td_fail(errno, "cannot map the topic's pool: %s", strerror(errno));
	return 0;
}

int td_pool_populate(struct td_pool *pool, int fd, uint32_t page_count)
{
	uint64_t page_size = getpagesize(), end = page_count * page_size;
	int ret = page_count ? td_pool_extend_mapping(pool, fd, end) : 0;

	for (uint64_t offset = 0; !ret && offset < end; offset += page_size)
		ret = prefault_page((char *)pool->current->base + offset);
	return ret;
}

void td_pool_unmap_unused(struct td_pool *pool,
			  bool (*is_in_use)(const struct td_mapping *mapping, void *arg), void *arg)
{
	struct td_mapping **link = &pool->mappings;

	pool->current = NULL;
	pool->current_size = 0;
	while (*link) {
		struct td_mapping *mapping = *link;

		if (is_in_use && is_in_use(mapping, arg)) {
			link = &mapping->next;
			continue;
		}
		*link = mapping->next;
		if (mapping->base)
			munmap(mapping->base, mapping->size);
		free(mapping);
	}
}

void td_pool_free(struct td_pool *pool, bool mapped)
{
	for (struct td_mapping *mapping = pool->mappings; mapping && !mapped;
	     mapping = mapping->next)
		mapping->base = NULL;
	td_pool_unmap_unused(pool, NULL, NULL);
}
