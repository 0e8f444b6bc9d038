/* SPDX-License-Identifier: MIT */
/*
 * Regions of pool memory that Python objects point to: loans, and messages that are read in place.
 *
 * A forked child inherits those objects but not the pool mappings. To keep the pointers valid, the
 * fork handlers give the child a private copy of each registered region, at the same address.
 */
#ifndef TOPICDEV_PYTHON_POOL_REGION_H
#define TOPICDEV_PYTHON_POOL_REGION_H

#include "native.h"

struct pool_region {
	void *data;
	size_t size;
	/* The copy for a child during a fork. Equal to @data in the child, and otherwise NULL. */
	void *copy;
	bool shares_pages; /* with other regions, or with memory that a child inherits */
	struct pool_region *next;
	struct pool_region **previous_link;
};

int install_fork_handlers(void);
void pool_region_register(struct pool_region *region, const void *data, size_t size);
/* For a frame's payload or plane, which need not be page-aligned and may overlap other regions. */
void pool_region_register_pages(struct pool_region *region, const void *data, size_t size);
void pool_region_unregister(struct pool_region *region);

#endif
