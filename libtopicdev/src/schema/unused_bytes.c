// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "schema.h"
#include "unused_bytes.h"

/* Called for each nonempty range of unused bytes. Returns true to stop the iteration. */
typedef bool range_fn(unsigned char *start, size_t size);

bool td_has_unused_bytes(const struct topicdev_definition *definition)
{
	return ((const struct td_definition *)definition)->has_unused_bytes;
}

static bool visit_struct(const struct topicdev_definition *definition, unsigned char *value,
			 range_fn *visit);

static bool visit_range(unsigned char *start, const unsigned char *end, range_fn *visit)
{
	return start != end && visit(start, end - start);
}

static bool visit_items(const struct topicdev_field *field, unsigned char *item, uint32_t count,
			range_fn *visit)
{
	bool stop = false;

	for (; !stop && count; count--, item += field->item_size) {
		if (field->nested)
			stop = visit_struct(field->nested, item, visit);
		else
			stop = visit_range(item + strnlen((char *)item, field->item_size),
					   item + field->item_size, visit);
	}
	return stop;
}

static bool visit_struct(const struct topicdev_definition *definition, unsigned char *value,
			 range_fn *visit)
{
	unsigned char *used_end = value;

	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		unsigned char *items = value + field->items_offset;
		uint32_t count = field->length;

		if (field->shape == TOPICDEV_SHAPE_SEQUENCE) {
			if (visit_range(used_end, value + field->offset, visit))
				return true;
			memcpy(&count, value + field->offset, sizeof(count));
			count = MIN(count, field->length);
			used_end = value + field->offset + sizeof(count);
		}
		if (visit_range(used_end, items, visit))
			return true;
		if ((field->kind == TOPICDEV_KIND_STRING ||
		     (field->nested && td_has_unused_bytes(field->nested))) &&
		    visit_items(field, items, count, visit))
			return true;
		used_end = items + (size_t)count * field->item_size;
	}
	return visit_range(used_end, value + definition->size, visit);
}

static bool is_range_nonzero(unsigned char *start, size_t size)
{
	return *start || memcmp(start, start + 1, size - 1) != 0;
}

bool td_has_nonzero_unused_bytes(const struct topicdev_definition *definition, const void *value)
{
	return visit_struct(definition, (void *)value, is_range_nonzero);
}

static bool clear_range(unsigned char *start, size_t size)
{
	memset(start, 0, size);
	return false;
}

void td_clear_unused_bytes(const struct topicdev_definition *definition, void *value)
{
	visit_struct(definition, value, clear_range);
}
