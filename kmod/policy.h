/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_POLICY_H
#define TOPIC_POLICY_H

#include "queue.h"

/* All of these need the entry lock. A NULL bin denotes an inline message. */
bool topic_queue_can_pin(const struct topic_queue *queue, const struct topic_bin *bin,
			 bool without_backlog);
u32 topic_queue_count_pinnable(const struct topic_queue *queue, const struct topic_bin *bin,
			       u32 part_count);
bool topic_queue_check_room(struct topic_queue *queue, const struct topic_bin *bin);
u32 topic_queue_evict_ahead(struct topic_queue *queue, u32 count);

void topic_queue_accept(struct topic_queue *queue, const struct topic_item *item);
void topic_queue_offer(struct topic_queue *queue, const struct topic_item *items, u32 count,
		       bool pooled, struct topic_result *result);
void topic_queue_offer_inline(struct topic_queue *queue, const struct topic_item *item,
			      struct topic_result *result);
void topic_queue_offer_pooled(struct topic_queue *queue, const struct topic_item *item,
			      struct topic_result *result);

static __always_inline bool topic_queue_has_fast_path(const struct topic_queue *queue, u32 count)
{
	return topic_queue_get_length(queue) + count <= queue->fast_path_limit;
}

#endif
