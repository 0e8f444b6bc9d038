// SPDX-License-Identifier: MIT
/* Reading CDR: one field at a time, or into a plain struct. */
#include <string.h>

#include <topicdev/gen/cdr_primitives.h>

#include "base/error.h"
#include "layout.h"

int topicdev_cdr_open(struct topicdev_cdr_reader *reader, const void *cdr, size_t size)
{
	return topicdev_cdr_get_header(reader, cdr, size);
}

int topicdev_cdr_read_numbers(struct topicdev_cdr_reader *reader, size_t size, uint32_t count,
			      void *values)
{
	const void *numbers;

	if (topicdev_cdr_get_numbers(reader, size, count, &numbers))
		return -EBADMSG;
	if (values)
		topicdev_cdr_copy_numbers(values, numbers, size, count, reader->swapped);
	return 0;
}

int topicdev_cdr_read_count(struct topicdev_cdr_reader *reader, const struct topicdev_field *field,
			    uint32_t *count)
{
	return topicdev_cdr_get_count(reader, field->shape, field->length, count);
}

int topicdev_cdr_read_string(struct topicdev_cdr_reader *reader, const struct topicdev_field *field,
			     const char **text, uint32_t *length)
{
	*text = NULL;
	*length = 0;
	return topicdev_cdr_get_text(reader, field->string_bound, text, length);
}

int topicdev_cdr_finish(const struct topicdev_cdr_reader *reader)
{
	size_t remaining = reader->size - reader->offset;

	/* A writer may pad the message to a multiple of 4 bytes. */
	return remaining < 4 ? 0 : td_fail(EBADMSG, "%zu bytes follow the last field", remaining);
}

struct conversion {
	struct topicdev_cdr_reader reader;
	bool error_has_field; /* the error message already names the innermost field */
};

static int read_structs(struct conversion *conversion, const struct td_definition *definition,
			unsigned char *value, uint32_t count);

static int read_struct_strings(struct topicdev_cdr_reader *reader,
			       const struct topicdev_field *field, unsigned char *items,
			       uint32_t count)
{
	for (; count; count--, items += field->item_size) {
		const char *text;
		uint32_t length;
		int err = topicdev_cdr_read_string(reader, field, &text, &length);

		if (err)
			return err;
		if (memchr(text, '\0', length))
			return td_fail_const(EBADMSG, "the string has an embedded NUL");
		memcpy(items, text, length);
	}
	return 0;
}

static int read_struct_field(struct conversion *conversion, const struct topicdev_field *field,
			     unsigned char *value)
{
	struct topicdev_cdr_reader *reader = &conversion->reader;
	unsigned char *items = value + field->items_offset;
	uint32_t count;
	int err = topicdev_cdr_read_count(reader, field, &count);

	if (err)
		return err;
	if (field->shape == TOPICDEV_SHAPE_SEQUENCE)
		memcpy(value + field->offset, &count, sizeof(count));
	if (field->nested)
		return read_structs(conversion, td_get_nested(field), items, count);
	if (field->kind == TOPICDEV_KIND_STRING)
		return read_struct_strings(reader, field, items, count);
	err = topicdev_cdr_read_numbers(reader, field->item_size, count, items);
	for (uint32_t i = 0; field->kind == TOPICDEV_KIND_BOOL && i < count; i++)
		items[i] = !!items[i];
	return err;
}

static int read_struct_fields(struct conversion *conversion,
			      const struct topicdev_definition *definition, unsigned char *value)
{
	for (uint32_t i = 0; i < definition->field_count; i++) {
		int err = read_struct_field(conversion, &definition->fields[i], value);

		if (!err)
			continue;
		if (!conversion->error_has_field)
			td_fail(-err, "'%s' of %s: %s", definition->fields[i].name,
				definition->name, topicdev_last_error());
		conversion->error_has_field = true;
		return err;
	}
	return 0;
}

static int read_structs(struct conversion *conversion, const struct td_definition *definition,
			unsigned char *value, uint32_t count)
{
	const struct topicdev_definition *layout = &definition->public;
	struct topicdev_cdr_reader *reader = &conversion->reader;
	/* Without tail padding, one copy covers all the remaining items. */
	bool is_contiguous = definition->packed_size == layout->size;
	int err = 0;

	if (!layout->field_count)
		return topicdev_cdr_read_numbers(reader, 1, count, NULL);
	for (; !err && count; count--, value += layout->size) {
		size_t size = (size_t)definition->packed_size * (is_contiguous ? count : 1);
		const void *packed = NULL;

		if (!reader->swapped && td_can_copy_packed(definition, reader->offset))
			topicdev_cdr_get_bytes(reader, layout->alignment, size, &packed);
		/* A truncated message is read field by field too, so that the error names one. */
		if (!packed) {
			err = read_struct_fields(conversion, layout, value);
			continue;
		}
		memcpy(value, packed, size);
		if (is_contiguous)
			break;
	}
	return err;
}

int topicdev_cdr_to_struct(const struct topicdev_schema *schema, const void *cdr, size_t size,
			   void *value, size_t capacity)
{
	const struct topicdev_definition *root = &schema->root->public;
	struct conversion conversion = {};
	int err = td_require_struct_capacity(root, capacity);

	if (!err)
		err = topicdev_cdr_open(&conversion.reader, cdr, size);
	if (err)
		return err;
	if (schema->root->packed_size != root->size)
		memset(value, 0, root->size);
	err = read_structs(&conversion, schema->root, value, 1);
	return err ?: (int)root->size;
}
