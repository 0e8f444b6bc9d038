// SPDX-License-Identifier: MIT
/* A schema's memory and accessors. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema.h"

struct td_allocation {
	struct td_allocation *next;
	uint64_t bytes[];
};

static const struct {
	const char *name;
	uint32_t size;
} kinds[] = {
	[TOPICDEV_KIND_BOOL] = { "bool", 1 },	    [TOPICDEV_KIND_INT8] = { "int8", 1 },
	[TOPICDEV_KIND_UINT8] = { "uint8", 1 },	    [TOPICDEV_KIND_INT16] = { "int16", 2 },
	[TOPICDEV_KIND_UINT16] = { "uint16", 2 },   [TOPICDEV_KIND_INT32] = { "int32", 4 },
	[TOPICDEV_KIND_UINT32] = { "uint32", 4 },   [TOPICDEV_KIND_INT64] = { "int64", 8 },
	[TOPICDEV_KIND_UINT64] = { "uint64", 8 },   [TOPICDEV_KIND_FLOAT32] = { "float32", 4 },
	[TOPICDEV_KIND_FLOAT64] = { "float64", 8 }, [TOPICDEV_KIND_STRING] = { "string", 0 },
	[TOPICDEV_KIND_NESTED] = { NULL, 0 },	    [TOPICDEV_KIND_WSTRING] = { "wstring", 0 },
};

const char *topicdev_kind_name(enum topicdev_kind kind)
{
	return kind <= TOPICDEV_KIND_WSTRING ? kinds[kind].name : NULL;
}

uint32_t td_get_kind_size(enum topicdev_kind kind)
{
	return kinds[kind].size;
}

void *td_schema_alloc(struct topicdev_schema *schema, size_t size)
{
	struct td_allocation *allocation = calloc(1, sizeof(*allocation) + size);

	if (!allocation)
		return NULL;
	allocation->next = schema->allocations;
	schema->allocations = allocation;
	return allocation->bytes;
}

char *td_schema_format(struct topicdev_schema *schema, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vsnprintf(NULL, 0, format, args);
	va_end(args);
	text = length < 0 ? NULL : td_schema_alloc(schema, length + 1);
	if (!text)
		return NULL;
	va_start(args, format);
	vsnprintf(text, length + 1, format, args);
	va_end(args);
	return text;
}

struct topicdev_schema *td_schema_create(void)
{
	struct topicdev_schema *schema = calloc(1, sizeof(*schema));

	if (!schema)
		return NULL;
	schema->definitions = td_schema_alloc(schema, sizeof(void *[TOPICDEV_SCHEMA_MAX_TYPES]));
	if (!schema->definitions) {
		free(schema);
		return NULL;
	}
	return schema;
}

void topicdev_schema_free(struct topicdev_schema *schema)
{
	if (!schema)
		return;
	while (schema->allocations) {
		struct td_allocation *next = schema->allocations->next;

		free(schema->allocations);
		schema->allocations = next;
	}
	free(schema->text);
	free(schema->commented_text);
	free(schema);
}

const struct topicdev_definition *topicdev_schema_root(const struct topicdev_schema *schema)
{
	return &schema->root->public;
}

const struct topicdev_definition *topicdev_schema_definition(const struct topicdev_schema *schema,
							     size_t index)
{
	return index < schema->definition_count ? &schema->definitions[index]->public : NULL;
}

const char *topicdev_schema_text(const struct topicdev_schema *schema)
{
	return schema->text;
}
