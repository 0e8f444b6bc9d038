// SPDX-License-Identifier: MIT
/*
 * Literals and the default values of fields, in a plain struct and in CDR. A field without an
 * explicit default is zero, false or empty, and a nested type has its own defaults.
 */
#include <string.h>

#include <topicdev/cdr.h>

#include "base/error.h"
#include "layout.h"
#include "number.h"

/* @field is a bool, an integer or a float. */
static union td_number convert_literal(const struct topicdev_field *field,
				       const struct topicdev_literal *literal)
{
	if (field->kind == TOPICDEV_KIND_BOOL)
		return (union td_number){ .u8 = literal->bits != 0 };
	if (field->kind == TOPICDEV_KIND_FLOAT32)
		return (union td_number){ .f32 = (float)literal->real };
	if (field->kind == TOPICDEV_KIND_FLOAT64)
		return (union td_number){ .f64 = literal->real };
	switch (field->item_size) {
	case 1:
		return (union td_number){ .u8 = literal->bits };
	case 2:
		return (union td_number){ .u16 = literal->bits };
	case 4:
		return (union td_number){ .u32 = literal->bits };
	default:
		return (union td_number){ .u64 = literal->bits };
	}
}

static uint32_t get_default_item_count(const struct topicdev_field *field)
{
	return field->shape == TOPICDEV_SHAPE_SEQUENCE ? field->default_count : field->length;
}

static void store_literal(unsigned char *item, const struct topicdev_field *field,
			  const struct topicdev_literal *literal)
{
	union td_number number;

	if (field->kind == TOPICDEV_KIND_STRING) {
		memcpy(item, literal->text, strlen(literal->text) + 1);
		return;
	}
	number = convert_literal(field, literal);
	memcpy(item, &number, field->item_size);
}

/* @value is zeroed, so only the explicit defaults need to be stored. */
static void store_defaults(const struct topicdev_definition *definition, unsigned char *value)
{
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		unsigned char *item = value + field->items_offset;
		uint32_t count = get_default_item_count(field);

		if (field->shape == TOPICDEV_SHAPE_SEQUENCE)
			memcpy(value + field->offset, &count, sizeof(count));
		if (!field->nested && !field->default_count)
			continue;
		for (uint32_t j = 0; j < count; j++, item += field->item_size) {
			if (field->nested)
				store_defaults(field->nested, item);
			else
				store_literal(item, field, &field->defaults[j]);
		}
	}
}

int topicdev_struct_init(const struct topicdev_definition *definition, void *value, size_t capacity)
{
	int err = td_require_struct_capacity(definition, capacity);

	if (err)
		return err;
	memset(value, 0, definition->size);
	store_defaults(definition, value);
	return (int)definition->size;
}

int topicdev_cdr_write_literal(struct topicdev_cdr_writer *writer,
			       const struct topicdev_field *field,
			       const struct topicdev_literal *literal)
{
	union td_number number;

	if (field->nested)
		return td_fail(EINVAL, "'%s' has a nested type, which has no literal", field->name);
	if (field->kind == TOPICDEV_KIND_STRING)
		return topicdev_cdr_write_string(writer, field, literal->text,
						 strlen(literal->text));
	if (field->kind == TOPICDEV_KIND_WSTRING)
		return topicdev_cdr_write_wstring(writer, field, literal->text,
						  strlen(literal->text));
	number = convert_literal(field, literal);
	return topicdev_cdr_write_numbers(writer, field->item_size, 1, &number);
}

static int write_nested_defaults(struct topicdev_cdr_writer *writer,
				 const struct topicdev_definition *definition)
{
	int err = definition->field_count ? 0 : topicdev_cdr_write_numbers(writer, 1, 1, NULL);

	for (uint32_t i = 0; !err && i < definition->field_count; i++)
		err = topicdev_cdr_write_default(writer, &definition->fields[i]);
	return err;
}

int topicdev_cdr_write_default(struct topicdev_cdr_writer *writer,
			       const struct topicdev_field *field)
{
	static const struct topicdev_literal empty = { .text = "" };
	uint32_t count = get_default_item_count(field);
	int err = topicdev_cdr_write_count(writer, field, count);

	if (!err && !field->default_count && field->kind < TOPICDEV_KIND_STRING)
		return topicdev_cdr_write_numbers(writer, field->item_size, count, NULL);
	for (uint32_t i = 0; !err && i < count; i++) {
		if (field->nested)
			err = write_nested_defaults(writer, field->nested);
		else if (field->default_count)
			err = topicdev_cdr_write_literal(writer, field, &field->defaults[i]);
		else
			err = topicdev_cdr_write_literal(writer, field, &empty);
	}
	return err;
}
