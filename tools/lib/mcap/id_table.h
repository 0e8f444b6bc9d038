/* SPDX-License-Identifier: MIT */
/* An array of pointers indexed by channel ID or schema ID. It grows to the highest ID in use. */
#ifndef MCAP_ID_TABLE_H
#define MCAP_ID_TABLE_H

#include "util/buffer.h"

/* Returns NULL if @id is not set. */
static inline void *id_table_get(const struct buffer *table, uint16_t id)
{
	return id < buffer_count(table, void *) ? buffer_items(table, void *)[id] : NULL;
}

static inline void id_table_set(struct buffer *table, uint16_t id, void *item)
{
	while (id >= buffer_count(table, void *))
		*buffer_append(table, void *) = NULL;
	buffer_items(table, void *)[id] = item;
}

#endif
