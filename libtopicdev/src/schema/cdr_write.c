// SPDX-License-Identifier: MIT
/* Writing CDR: one field at a time, or from a plain struct. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include <topicdev/gen/cdr_primitives.h>

#include "base/error.h"
#include "layout.h"

int topicdev_cdr_writer_init(struct topicdev_cdr_writer *writer, void *cdr, size_t capacity)
{
	return topicdev_cdr_put_header(writer, cdr, capacity);
}

size_t topicdev_cdr_writer_get_size(const struct topicdev_cdr_writer *writer)
{
	return TOPICDEV_CDR_HEADER_SIZE + writer->offset;
}

/* Writes zero padding up to @alignment, then @size bytes of @data, or zeros if @data is NULL. */
static inline int write_aligned(struct topicdev_cdr_writer *writer, size_t alignment,
				const void *data, uint64_t size)
{
	void *bytes;

	if (topicdev_cdr_reserve(writer, alignment, size, &bytes))
		return -ENOBUFS;
	if (data)
		memcpy(bytes, data, size);
	else
		memset(bytes, 0, size);
	return 0;
}

int topicdev_cdr_write_numbers(struct topicdev_cdr_writer *writer, size_t size, uint32_t count,
			       const void *values)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return td_fail(EINVAL, "the size of a number must be 1, 2, 4 or 8, not %zu", size);
	return topicdev_cdr_put_numbers(writer, size, count, values, false);
}

int topicdev_cdr_write_count(struct topicdev_cdr_writer *writer, const struct topicdev_field *field,
			     uint32_t count)
{
	return topicdev_cdr_put_count(writer, field->shape, field->length, count);
}

int topicdev_cdr_write_string(struct topicdev_cdr_writer *writer,
			      const struct topicdev_field *field, const char *text, size_t length)
{
	return topicdev_cdr_put_text(writer, field->string_bound, text, length);
}

/*
 * The struct may be in shared memory, where a publisher can modify it during the conversion.
 * Each count and string length is therefore read once, and only that copy is checked and used.
 */
static int write_structs(struct topicdev_cdr_writer *writer, const struct td_definition *definition,
			 const unsigned char *value, uint32_t count);

static int write_struct_strings(struct topicdev_cdr_writer *writer,
				const struct topicdev_field *field, const unsigned char *items,
				uint32_t count)
{
	int err = 0;

	for (; !err && count; count--, items += field->item_size) {
		size_t length = strnlen((const char *)items, field->item_size);

		if (length == field->item_size)
			return td_fail(EBADMSG, "the string '%s' is not NUL-terminated",
				       field->name);
		err = topicdev_cdr_write_string(writer, field, (const char *)items, length);
	}
	return err;
}

static int write_struct_field(struct topicdev_cdr_writer *writer,
			      const struct topicdev_field *field, const unsigned char *value)
{
	const unsigned char *items = value + field->items_offset;
	uint32_t count = field->length;
	int err;

	if (field->shape == TOPICDEV_SHAPE_SEQUENCE) {
		memcpy(&count, value + field->offset, sizeof(count));
		if (count > field->length)
			return td_fail(EBADMSG, "'%s' has %u items, more than its bound of %u",
				       field->name, count, field->length);
		err = topicdev_cdr_write_count(writer, field, count);
		if (err || !count)
			return err;
	}
	if (field->nested)
		return write_structs(writer, td_get_nested(field), items, count);
	if (field->kind == TOPICDEV_KIND_STRING)
		return write_struct_strings(writer, field, items, count);
	err = write_aligned(writer, field->item_size, items, (size_t)field->item_size * count);
	if (!err && field->kind == TOPICDEV_KIND_BOOL)
		for (size_t i = writer->offset - count; i < writer->offset; i++)
			writer->body[i] = !!writer->body[i];
	return err;
}

static int write_structs(struct topicdev_cdr_writer *writer, const struct td_definition *definition,
			 const unsigned char *value, uint32_t count)
{
	const struct topicdev_definition *layout = &definition->public;
	int err = 0;

	if (!layout->field_count)
		return write_aligned(writer, 1, NULL, count);
	for (; !err && count; count--, value += layout->size) {
		if (td_can_copy_packed(definition, writer->offset)) {
			/* Without tail padding, one copy covers all the remaining items. */
			if (definition->packed_size == layout->size)
				return write_aligned(writer, layout->alignment, value,
						     (size_t)layout->size * count);
			err = write_aligned(writer, layout->alignment, value,
					    definition->packed_size);
			continue;
		}
		for (uint32_t i = 0; !err && i < layout->field_count; i++)
			err = write_struct_field(writer, &layout->fields[i], value);
	}
	return err;
}

size_t topicdev_cdr_size_max(const struct topicdev_schema *schema)
{
	return MIN(TOPICDEV_CDR_HEADER_SIZE + schema->root->cdr_size_max, INT_MAX);
}

int topicdev_struct_to_cdr(const struct topicdev_schema *schema, const void *value, size_t size,
			   void *cdr, size_t capacity)
{
	const struct topicdev_definition *root = &schema->root->public;
	struct topicdev_cdr_writer writer = {};
	int err = td_require_plain_struct(root);

	if (err)
		return err;
	if (size != root->size)
		return td_fail(EBADMSG, "the struct of %s has %u bytes, not %zu", root->name,
			       root->size, size);
	err = topicdev_cdr_writer_init(&writer, cdr, capacity);
	if (!err)
		err = write_structs(&writer, schema->root, value, 1);
	return err ?: (int)topicdev_cdr_writer_get_size(&writer);
}
