/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SUBMISSION_H
#define TOPIC_SUBMISSION_H

#include "subscriber_state.h"

void __topic_flush(struct topic_entry *entry);
bool __topic_revoke_credit(struct topic_subscriber *sub);

/* Code that needs exact queues, counts or free buffers calls this first, under the entry lock. */
static __always_inline void topic_flush(struct topic_entry *entry)
{
	lockdep_assert_held(&entry->lock);
	if (unlikely(entry->grant))
		__topic_flush(entry);
}

/*
 * Makes the next publish enter the kernel, which can wake @sub, and returns whether @sub has unread
 * messages. A waiter calls topic_endpoint_begin_poll() first.
 */
static __always_inline bool topic_revoke_credit(struct topic_subscriber *sub)
{
	/* Pairs with end_flush(): without a grant, the last one's entries are in the ring. */
	if (unlikely(smp_load_acquire(&sub->queue.grant_mode) != TOPIC_GRANT_NONE))
		return __topic_revoke_credit(sub);
	return !topic_queue_is_empty(&sub->queue);
}

static inline unsigned int topic_get_size_class(u32 size)
{
	return size <= TOPIC_INLINE_SIZE ? 0 : topic_get_bin_index(size) + 1;
}

#endif
