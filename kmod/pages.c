// SPDX-License-Identifier: GPL-2.0
/* Allocates page by page, because __vmalloc() does not take flags that avoid the OOM killer. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "pages.h"

/* Accepts a zeroed or partly allocated @pages. */
void topic_pages_free(struct topic_pages *pages)
{
	if (is_vmalloc_addr(pages->data))
		vunmap(pages->data);
	while (pages->count) {
		put_page(pages->array[--pages->count]);
		cond_resched();
	}
	kvfree(pages->array);
	*pages = (struct topic_pages){};
}

static int fill_pages(struct topic_pages *pages, unsigned int count, gfp_t gfp)
{
	struct page *page;

	while (pages->count < count) {
		/* A cgroup lets a dying task exceed its limit. */
		page = fatal_signal_pending(current) ? NULL : alloc_page(gfp);
		if (!page)
			return -ENOMEM;
		pages->array[pages->count++] = page;
		cond_resched();
	}
	if (count == 1)
		pages->data = page_address(pages->array[0]);
	else
		pages->data = vmap(pages->array, count, VM_MAP, PAGE_KERNEL);
	return pages->data ? 0 : -ENOMEM;
}

/* @gfp applies to the pages, and not to the array of pointers to them. */
int topic_pages_alloc(struct topic_pages *pages, size_t size, gfp_t gfp)
{
	unsigned int count = DIV_ROUND_UP(size, PAGE_SIZE);
	int ret;

	*pages = (struct topic_pages){};
	pages->array = kvmalloc_array(count, sizeof(*pages->array), GFP_KERNEL | __GFP_NOWARN);
	if (!pages->array)
		return -ENOMEM;
	ret = fill_pages(pages, count, (gfp & ~TOPIC_GFP_UNMAPPABLE) | __GFP_ZERO | __GFP_NOWARN);
	if (ret)
		topic_pages_free(pages);
	return ret;
}
