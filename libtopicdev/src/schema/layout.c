// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "base/error.h"
#include "layout.h"

/* The layout of one item of a field. */
struct item_layout {
	uint64_t size; /* 0 if the item has no fixed size */
	uint32_t alignment;
	uint64_t cdr_size_min;
	uint64_t cdr_size_max;
	bool is_packed; /* only integers and floats, with no padding */
};

static struct item_layout get_item_layout(const struct topicdev_field *field)
{
	const struct td_definition *nested = td_get_nested(field);
	uint64_t size = td_get_kind_size(field->kind);

	if (nested)
		return (struct item_layout){ nested->public.size, nested->public.alignment,
					     nested->cdr_size_min, nested->cdr_size_max,
					     nested->packed_size == nested->public.size };
	/* A bool is never copied as it is, because conversion normalises it to 0 or 1. */
	if (size)
		return (struct item_layout){ size, size, size, size,
					     field->kind != TOPICDEV_KIND_BOOL };
	if (field->kind == TOPICDEV_KIND_WSTRING)
		return (struct item_layout){ .alignment = 1, .cdr_size_min = 4 };
	/* In CDR, a string is up to 3 bytes of padding, a 4-byte length and the characters. */
	size = field->string_bound ? field->string_bound + 1ULL : 0;
	return (struct item_layout){ size, 1, 4, 3 + 4 + size, false };
}

/*
 * The 64-bit sums cannot overflow: an item has at most 2^28 bytes, a field has fewer than 2^32
 * items, and the totals are checked after each field.
 */
int td_compute_layout(struct td_definition *definition, struct topicdev_field *fields)
{
	uint64_t size = 0, unpadded_size = 0;
	bool is_plain = true, is_packed = true;
	uint32_t alignment = 1;

	for (uint32_t i = 0; i < definition->public.field_count; i++) {
		struct topicdev_field *field = &fields[i];
		const struct td_definition *nested = td_get_nested(field);
		bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;
		struct item_layout item = get_item_layout(field);
		uint32_t field_alignment = MAX(item.alignment, is_sequence ? 4 : 1);

		if (nested)
			definition->depth = MAX(definition->depth, nested->depth);
		definition->cdr_size_min += is_sequence ? 4 : item.cdr_size_min * field->length;
		if (definition->cdr_size_min > TOPICDEV_SCHEMA_MAX_SIZE)
			return td_fail(E2BIG, "%s: with field '%s', every message exceeds %d bytes",
				       definition->public.name, field->name,
				       TOPICDEV_SCHEMA_MAX_SIZE);
		if (item.size <= TOPICDEV_SCHEMA_MAX_SIZE)
			field->item_size = item.size;
		is_plain = is_plain && field->item_size && field->length;
		if (!is_plain)
			continue;

		field->offset = roundup(size, field_alignment);
		field->items_offset = field->offset + (is_sequence ? field_alignment : 0);
		size = roundup(field->items_offset + item.size * field->length, field_alignment);
		is_plain = size <= TOPICDEV_SCHEMA_MAX_SIZE;
		alignment = MAX(alignment, field_alignment);
		is_packed = is_packed && item.is_packed && !is_sequence &&
			    field->offset == unpadded_size;
		unpadded_size += item.size * field->length;
		if (is_sequence || field->kind == TOPICDEV_KIND_STRING ||
		    (nested && nested->has_unused_bytes))
			definition->has_unused_bytes = true;
		if (!i)
			definition->first_alignment =
				nested ? nested->first_alignment : item.alignment;
		definition->cdr_size_max += (is_sequence ? 3 + 4 : 0) + item.alignment - 1 +
					    item.cdr_size_max * field->length;
	}
	definition->depth++;
	/* A type without fields takes one byte, in both encodings. */
	definition->cdr_size_min = MAX(definition->cdr_size_min, 1);
	definition->cdr_size_max = MAX(definition->cdr_size_max, 1);
	definition->public.size = is_plain ? roundup(MAX(size, 1), alignment) : 0;
	definition->public.alignment = is_plain ? alignment : 0;
	definition->packed_size = is_plain && is_packed ? unpadded_size : 0;
	definition->has_unused_bytes |= definition->public.size != unpadded_size;
	return 0;
}

/* Follows the first field without a fixed size, from @root down to the cause. */
static int fail_without_plain_struct(const struct topicdev_definition *root,
				     const struct topicdev_definition *definition)
{
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		bool is_unbounded_string =
			field->kind == TOPICDEV_KIND_STRING && !field->string_bound;

		if (field->nested && !field->nested->size)
			return fail_without_plain_struct(root, field->nested);
		if (field->kind == TOPICDEV_KIND_WSTRING)
			return td_fail(EINVAL, "%s has no plain struct: '%s' of %s is a wstring",
				       root->name, field->name, definition->name);
		if (is_unbounded_string || !field->length)
			return td_fail(EINVAL,
				       "%s has no fixed size: '%s' of %s needs a bound, as in %s",
				       root->name, field->name, definition->name,
				       is_unbounded_string ? "string<=32" : "[<=32]");
	}
	return td_fail(E2BIG, "the struct of %s exceeds %d bytes", root->name,
		       TOPICDEV_SCHEMA_MAX_SIZE);
}

int td_require_plain_struct(const struct topicdev_definition *definition)
{
	return definition->size ? 0 : fail_without_plain_struct(definition, definition);
}

int td_require_struct_capacity(const struct topicdev_definition *definition, size_t capacity)
{
	if (capacity < definition->size)
		return td_fail(ENOBUFS, "the struct of %s needs %u bytes, but capacity is %zu",
			       definition->name, definition->size, capacity);
	return td_require_plain_struct(definition);
}
