/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PAGES_H
#define TOPIC_PAGES_H

#include <linux/gfp.h>
#include <linux/sched.h>

/**
 * struct topic_pages - zeroed memory that user space can map
 * @data: its kernel address; NULL if nothing is allocated
 * @array: its pages
 * @count: the length of @array
 */
struct topic_pages {
	void *data;
	struct page **array;
	unsigned int count;
};

int topic_pages_alloc(struct topic_pages *pages, size_t size, gfp_t gfp);
void topic_pages_free(struct topic_pages *pages);

static inline bool topic_current_is_realtime(void)
{
	return READ_ONCE(current->prio) < MAX_RT_PRIO;
}

/*
 * For memory that the current task allocates on behalf of another process. These flags never start
 * the OOM killer, and never make a real-time task reclaim.
 */
static inline gfp_t topic_get_best_effort_gfp(void)
{
	gfp_t gfp = topic_current_is_realtime() ? GFP_NOWAIT : GFP_KERNEL | __GFP_NORETRY;

	return gfp | __GFP_ACCOUNT | __GFP_NOWARN;
}

#endif
