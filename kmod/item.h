/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ITEM_H
#define TOPIC_ITEM_H

#include <linux/string.h>
#include <linux/topic.h>

/* A message outside a ring: being published, being read, or in a history. */
struct topic_item {
	struct topic_slot slot;
	struct topic_buffer *buffer; /* NULL if the payload is in the slot */
};

/* Returns the address for an inline payload. */
static __always_inline void *topic_item_set_inline(struct topic_item *item)
{
	unsigned int i;

	/* Slots are copied whole. One memset() would become a slow string instruction. */
#pragma GCC unroll 8
	for (i = 0; i < TOPIC_INLINE_SIZE; i += TOPIC_RECORD_ALIGN)
		memset(item->slot.payload + i, 0, TOPIC_RECORD_ALIGN);
	item->buffer = NULL;
	return item->slot.payload;
}

#endif
