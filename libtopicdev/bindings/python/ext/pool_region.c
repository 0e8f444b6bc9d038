// SPDX-License-Identifier: MIT
#include "pool_region.h"

#include <pthread.h>
#include <sys/mman.h>

static struct pool_region *regions;
/*
 * Whether this thread held the GIL when it called fork(). Without the GIL it must not traverse
 * @regions, and its child does not run Python code.
 */
static __thread bool forked_with_gil;

void pool_region_register(struct pool_region *region, const void *data, size_t size)
{
	*region = (struct pool_region){
		.data = (void *)data,
		.size = size,
		.next = regions,
		.previous_link = &regions,
	};
	if (regions)
		regions->previous_link = &region->next;
	regions = region;
}

void pool_region_register_pages(struct pool_region *region, const void *data, size_t size)
{
	size_t page_offset = (uintptr_t)data % getpagesize();

	pool_region_register(region, (const char *)data - page_offset, page_offset + size);
	region->shares_pages = true;
}

/* An inherited region is already private memory, which a further fork copies by itself. */
static bool is_inherited(const struct pool_region *region)
{
	return region->copy == region->data;
}

static void unmap_copy(struct pool_region *region)
{
	if (region->copy && !(region->shares_pages && is_inherited(region)))
		munmap(region->copy, region->size);
	region->copy = NULL;
}

void pool_region_unregister(struct pool_region *region)
{
	*region->previous_link = region->next;
	if (region->next)
		region->next->previous_link = region->previous_link;
	unmap_copy(region);
}

static struct pool_region *get_regions_to_copy(void)
{
	return forked_with_gil ? regions : NULL;
}

static void create_copies_before_fork(void)
{
	forked_with_gil = Py_IsInitialized() && PyGILState_Check();
	for (struct pool_region *region = get_regions_to_copy(); region; region = region->next) {
		void *copy;

		if (is_inherited(region))
			continue;
		copy = mmap(NULL, region->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		if (copy != MAP_FAILED)
			region->copy = memcpy(copy, region->data, region->size);
	}
}

static void unmap_copies_in_parent(void)
{
	for (struct pool_region *region = get_regions_to_copy(); region; region = region->next)
		if (!is_inherited(region))
			unmap_copy(region);
}

static void remap_copies_in_child(void)
{
	for (struct pool_region *region = get_regions_to_copy(); region; region = region->next) {
		if (!region->copy || is_inherited(region))
			continue;
		/* msync() succeeds if the pages exist, as those of a frame's copy on the heap do. */
		if (region->shares_pages && !msync(region->data, region->size, MS_ASYNC))
			munmap(region->copy, region->size);
		else if (mremap(region->copy, region->size, region->size,
				MREMAP_MAYMOVE | MREMAP_FIXED, region->data) == MAP_FAILED)
			continue;
		region->copy = region->data;
	}
}

int install_fork_handlers(void)
{
	if (!pthread_atfork(create_copies_before_fork, unmap_copies_in_parent,
			    remap_copies_in_child))
		return 0;
	PyErr_NoMemory();
	return -1;
}
