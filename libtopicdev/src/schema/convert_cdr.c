// SPDX-License-Identifier: MIT
/* Rewrites a CDR message for another definition, field by field. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include <topicdev/cdr.h>

#include "base/error.h"
#include "convert_cdr.h"
#include "number.h"

struct conversion {
	struct topicdev_cdr_reader reader;
	struct topicdev_cdr_writer writer;
	bool error_has_field; /* the error message already names the innermost field */
};

/* A value of any number type. An integer is exactly (is_negative ? -magnitude : magnitude). */
struct value {
	double real;
	uint64_t magnitude;
	bool is_integer;
	bool is_negative;
};

static bool is_signed_kind(enum topicdev_kind kind)
{
	return kind == TOPICDEV_KIND_INT8 || kind == TOPICDEV_KIND_INT16 ||
	       kind == TOPICDEV_KIND_INT32 || kind == TOPICDEV_KIND_INT64;
}

static struct value make_real_value(double real)
{
	struct value value = { .real = real, .is_negative = real < 0 };
	double magnitude = value.is_negative ? -real : real;

	if (magnitude < 0x1p64) {
		value.magnitude = (uint64_t)magnitude;
		value.is_integer = (double)value.magnitude == magnitude;
	}
	return value;
}

static struct value decode_number(const struct topicdev_field *field, union td_number number)
{
	struct value value = { .is_integer = true };
	uint64_t sign_bit = 1ULL << (8 * field->item_size - 1), bits = number.u64;

	if (field->kind == TOPICDEV_KIND_FLOAT32)
		return make_real_value(number.f32);
	if (field->kind == TOPICDEV_KIND_FLOAT64)
		return make_real_value(number.f64);
	if (field->kind == TOPICDEV_KIND_BOOL)
		bits = !!number.u8;
	else if (field->item_size == 1)
		bits = number.u8;
	else if (field->item_size == 2)
		bits = number.u16;
	else if (field->item_size == 4)
		bits = number.u32;
	value.is_negative = is_signed_kind(field->kind) && bits & sign_bit;
	value.magnitude = value.is_negative ? 2 * sign_bit - bits : bits;
	value.real = value.is_negative ? -(double)value.magnitude : (double)value.magnitude;
	return value;
}

static bool is_in_range(const struct topicdev_field *field, const struct value *value)
{
	uint64_t sign_bit = 1ULL << (8 * field->item_size - 1);

	if (field->kind == TOPICDEV_KIND_FLOAT64)
		return true;
	if (field->kind == TOPICDEV_KIND_FLOAT32)
		return !isfinite(value->real) ||
		       (value->real >= -FLT_MAX && value->real <= FLT_MAX);
	if (!value->is_integer)
		return false;
	if (is_signed_kind(field->kind))
		return value->magnitude <= sign_bit - !value->is_negative;
	return !value->is_negative &&
	       value->magnitude <= (field->kind == TOPICDEV_KIND_BOOL ? 1 : 2 * sign_bit - 1);
}

static int convert_number(struct conversion *conversion, const struct topicdev_field *source,
			  const struct topicdev_field *target)
{
	struct topicdev_literal literal = {};
	union td_number number = { .u64 = 0 };
	int err = topicdev_cdr_read_numbers(&conversion->reader, source->item_size, 1, &number);
	struct value value;

	if (err)
		return err;
	value = decode_number(source, number);
	if (!is_in_range(target, &value)) {
		const char *kind_name = topicdev_kind_name(target->kind);

		if (!value.is_integer)
			return td_fail(ERANGE, "%g does not fit in %s", value.real, kind_name);
		return td_fail(ERANGE, "%s%" PRIu64 " does not fit in %s",
			       value.is_negative ? "-" : "", value.magnitude, kind_name);
	}
	if (target->kind == TOPICDEV_KIND_FLOAT32 || target->kind == TOPICDEV_KIND_FLOAT64)
		literal.real = value.real;
	else
		literal.bits = value.is_negative ? -value.magnitude : value.magnitude;
	return topicdev_cdr_write_literal(&conversion->writer, target, &literal);
}

static int copy_numbers(struct conversion *conversion, size_t item_size, uint32_t count)
{
	struct topicdev_cdr_writer *writer = &conversion->writer;
	int err = topicdev_cdr_write_numbers(writer, item_size, count, NULL);

	if (err)
		return err;
	/* Read into the space just written, so that the reader handles the byte order. */
	return topicdev_cdr_read_numbers(&conversion->reader, item_size, count,
					 writer->body + writer->offset - item_size * count);
}

static int copy_string(struct conversion *conversion, const struct topicdev_field *source,
		       const struct topicdev_field *target)
{
	const char *text;
	uint32_t length;
	int err = topicdev_cdr_read_string(&conversion->reader, source, &text, &length);

	return err ?: topicdev_cdr_write_string(&conversion->writer, target, text, length);
}

static int copy_wstring(struct conversion *conversion, const struct topicdev_field *source,
			const struct topicdev_field *target)
{
	size_t length;
	char *text;
	int err = topicdev_cdr_read_wstring(&conversion->reader, source, &text, &length);

	err = err ?: topicdev_cdr_write_wstring(&conversion->writer, target, text, length);
	free(text);
	return err;
}

static int skip_field(struct topicdev_cdr_reader *reader, const struct topicdev_field *field);

static int skip_item(struct topicdev_cdr_reader *reader, const struct topicdev_field *field)
{
	const struct topicdev_definition *nested = field->nested;
	const char *text;
	uint32_t length;
	int err = 0;

	if (field->kind == TOPICDEV_KIND_WSTRING)
		return topicdev_cdr_read_wstring(reader, field, NULL, NULL);
	if (!nested)
		return topicdev_cdr_read_string(reader, field, &text, &length);
	if (!nested->field_count)
		return topicdev_cdr_read_numbers(reader, 1, 1, NULL);
	for (uint32_t i = 0; !err && i < nested->field_count; i++)
		err = skip_field(reader, &nested->fields[i]);
	return err;
}

static int skip_field(struct topicdev_cdr_reader *reader, const struct topicdev_field *field)
{
	uint32_t count;
	int err = topicdev_cdr_read_count(reader, field, &count);

	if (!err && field->kind < TOPICDEV_KIND_STRING)
		return topicdev_cdr_read_numbers(reader, field->item_size, count, NULL);
	for (; !err && count; count--)
		err = skip_item(reader, field);
	return err;
}

static int convert_message(struct conversion *conversion, struct td_field_map *map);

static int convert_field(struct conversion *conversion, const struct topicdev_field *source,
			 const struct topicdev_field *target, struct td_field_map *nested_map)
{
	uint32_t count;
	int err = topicdev_cdr_read_count(&conversion->reader, source, &count);

	if (err)
		return err;
	if (target->shape == TOPICDEV_SHAPE_ARRAY && count != target->length)
		return td_fail(ERANGE, "expected %u items, not %u", target->length, count);
	err = topicdev_cdr_write_count(&conversion->writer, target, count);
	if (!err && target->kind < TOPICDEV_KIND_STRING && target->kind == source->kind)
		return copy_numbers(conversion, target->item_size, count);
	for (; !err && count; count--) {
		if (nested_map)
			err = convert_message(conversion, nested_map);
		else if (target->kind < TOPICDEV_KIND_STRING)
			err = convert_number(conversion, source, target);
		else if (target->kind == TOPICDEV_KIND_WSTRING)
			err = copy_wstring(conversion, source, target);
		else
			err = copy_string(conversion, source, target);
	}
	return err;
}

static int add_field_context(struct conversion *conversion, int err,
			     const struct topicdev_definition *definition, uint32_t index)
{
	if (err && err != -ENOBUFS && !conversion->error_has_field) {
		td_fail(-err, "'%s' of %s: %s", definition->fields[index].name, definition->name,
			topicdev_last_error());
		conversion->error_has_field = true;
	}
	return err;
}

/*
 * Moves the reader to source field @index, or to the end of the fields. The offsets up to
 * map->source_offsets[*@known_index] are known, and further fields are skipped to find theirs.
 */
static int seek_field(struct conversion *conversion, struct td_field_map *map,
		      uint32_t *known_index, uint32_t index)
{
	struct topicdev_cdr_reader *reader = &conversion->reader;

	while (*known_index < index) {
		int err;

		reader->offset = map->source_offsets[*known_index];
		err = skip_field(reader, &map->source->fields[*known_index]);
		if (err)
			return add_field_context(conversion, err, map->source, *known_index);
		map->source_offsets[++*known_index] = reader->offset;
	}
	reader->offset = map->source_offsets[index];
	return 0;
}

static int convert_message(struct conversion *conversion, struct td_field_map *map)
{
	const struct topicdev_definition *source = map->source, *target = map->target;
	uint32_t known_index = 0;
	/* A type without fields occupies one byte. */
	int err = target->field_count ? 0 :
					topicdev_cdr_write_numbers(&conversion->writer, 1, 1, NULL);

	map->source_offsets[0] = conversion->reader.offset;
	for (uint32_t i = 0; !err && i < target->field_count; i++) {
		int index = map->matches[i].source_index;

		if (index < 0) {
			err = topicdev_cdr_write_default(&conversion->writer, &target->fields[i]);
			continue;
		}
		err = seek_field(conversion, map, &known_index, index);
		if (!err)
			err = convert_field(conversion, &source->fields[index], &target->fields[i],
					    map->matches[i].nested);
		if (!err && (uint32_t)index == known_index)
			map->source_offsets[++known_index] = conversion->reader.offset;
		add_field_context(conversion, err, target, i);
	}
	if (!err && !source->field_count)
		return topicdev_cdr_read_numbers(&conversion->reader, 1, 1, NULL);
	return err ?: seek_field(conversion, map, &known_index, source->field_count);
}

int td_convert_cdr(struct td_field_map *map, const void *input, size_t size, void *output,
		   size_t capacity)
{
	struct conversion conversion = {};
	int err = topicdev_cdr_open(&conversion.reader, input, size);

	err = err ?: topicdev_cdr_writer_init(&conversion.writer, output, capacity);
	err = err ?: convert_message(&conversion, map);
	return err ?: (int)topicdev_cdr_writer_get_size(&conversion.writer);
}
