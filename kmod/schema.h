/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SCHEMA_H
#define TOPIC_SCHEMA_H

#include <linux/kref.h>

/**
 * struct topic_schema - the opaque description of a type; it never changes
 * @ref: from its topic or subscriber, and from calls that are copying it out
 * @size: of @data
 * @data: the bytes
 */
struct topic_schema {
	struct kref ref;
	u32 size;
	u8 data[];
};

struct topic_schema *topic_schema_create(const void *data, u32 size);
struct topic_schema *topic_schema_create_from_user(u64 address, u32 size);
struct topic_schema *topic_schema_get(struct topic_schema *schema);
void topic_schema_put(struct topic_schema *schema);

/* NULL stands for an empty schema, here and above. */
static inline u32 topic_schema_get_size(const struct topic_schema *schema)
{
	return schema ? schema->size : 0;
}

#endif
