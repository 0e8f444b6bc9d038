// SPDX-License-Identifier: GPL-2.0
/* The schemas of topics and of subscribers, which the kernel stores and does not interpret. */
#include <linux/slab.h>
#include <linux/topic.h>
#include <linux/uaccess.h>

#include "schema.h"

static struct topic_schema *alloc_schema(u32 size)
{
	struct topic_schema *schema;

	if (!size)
		return NULL;
	if (size > TOPIC_MAX_SCHEMA)
		return ERR_PTR(-ERANGE);
	schema = kvmalloc(struct_size(schema, data, size), GFP_KERNEL_ACCOUNT);
	if (!schema)
		return ERR_PTR(-ENOMEM);
	kref_init(&schema->ref);
	schema->size = size;
	return schema;
}

struct topic_schema *topic_schema_create(const void *data, u32 size)
{
	struct topic_schema *schema = alloc_schema(size);

	if (!IS_ERR_OR_NULL(schema))
		memcpy(schema->data, data, size);
	return schema;
}

struct topic_schema *topic_schema_create_from_user(u64 address, u32 size)
{
	struct topic_schema *schema = alloc_schema(size);

	if (IS_ERR_OR_NULL(schema) || !copy_from_user(schema->data, u64_to_user_ptr(address), size))
		return schema;
	kvfree(schema);
	return ERR_PTR(-EFAULT);
}

struct topic_schema *topic_schema_get(struct topic_schema *schema)
{
	if (schema)
		kref_get(&schema->ref);
	return schema;
}

static void release_schema(struct kref *ref)
{
	kvfree(container_of(ref, struct topic_schema, ref));
}

void topic_schema_put(struct topic_schema *schema)
{
	if (schema)
		kref_put(&schema->ref, release_schema);
}
