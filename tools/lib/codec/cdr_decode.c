// SPDX-License-Identifier: MIT
/* Formats the values from the library's CDR reader as JSON. Omitted items are still validated. */
#include <topicdev/cdr.h>

#include "cdr_decode.h"
#include "error.h"

#define BLOCK_LENGTH 256

struct decoder {
	const struct codec_output *output;
	struct topicdev_cdr_reader reader;
};

union number_block {
	int8_t i8[BLOCK_LENGTH];
	uint8_t u8[BLOCK_LENGTH];
	int16_t i16[BLOCK_LENGTH];
	uint16_t u16[BLOCK_LENGTH];
	int32_t i32[BLOCK_LENGTH];
	uint32_t u32[BLOCK_LENGTH];
	int64_t i64[BLOCK_LENGTH];
	uint64_t u64[BLOCK_LENGTH];
	float f32[BLOCK_LENGTH];
	double f64[BLOCK_LENGTH];
};

/* With a NULL @json, each decode_*() function validates and skips its input. */
static int decode_message(struct decoder *decoder, const struct topicdev_definition *definition,
			  struct buffer *json);

static void append_number(struct buffer *json, enum topicdev_kind kind,
			  const union number_block *numbers, uint32_t i)
{
	switch (kind) {
	case TOPICDEV_KIND_BOOL:
		buffer_add_string(json, numbers->u8[i] ? "true" : "false");
		break;
	case TOPICDEV_KIND_INT8:
		json_append_signed(json, numbers->i8[i]);
		break;
	case TOPICDEV_KIND_UINT8:
		json_append_unsigned(json, numbers->u8[i]);
		break;
	case TOPICDEV_KIND_INT16:
		json_append_signed(json, numbers->i16[i]);
		break;
	case TOPICDEV_KIND_UINT16:
		json_append_unsigned(json, numbers->u16[i]);
		break;
	case TOPICDEV_KIND_INT32:
		json_append_signed(json, numbers->i32[i]);
		break;
	case TOPICDEV_KIND_UINT32:
		json_append_unsigned(json, numbers->u32[i]);
		break;
	case TOPICDEV_KIND_INT64:
		json_append_signed(json, numbers->i64[i]);
		break;
	case TOPICDEV_KIND_UINT64:
		json_append_unsigned(json, numbers->u64[i]);
		break;
	case TOPICDEV_KIND_FLOAT32:
		json_append_real(json, numbers->f32[i], true);
		break;
	default:
		json_append_real(json, numbers->f64[i], false);
	}
}

static int skip_numbers(struct decoder *decoder, size_t size, uint32_t count)
{
	return codec_check_library_result(
		topicdev_cdr_read_numbers(&decoder->reader, size, count, NULL));
}

static int append_numbers(struct decoder *decoder, const struct topicdev_field *field,
			  uint32_t count, struct buffer *json)
{
	struct value_writer *writer = decoder->output->writer;
	bool is_array = field->shape != TOPICDEV_SHAPE_SCALAR;
	union number_block numbers;
	int err = 0;

	for (uint32_t index = 0, block_length; !err && index < count; index += block_length) {
		block_length = MIN(count - index, BLOCK_LENGTH);
		err = topicdev_cdr_read_numbers(&decoder->reader, field->item_size, block_length,
						&numbers);
		if (err)
			return codec_check_library_result(err);
		for (uint32_t i = 0; i < block_length; i++) {
			if (index + i)
				value_writer_add_next_item(writer);
			else if (is_array)
				value_writer_add_item(writer);
			append_number(json, field->kind, &numbers, i);
		}
		err = codec_check_output_size(decoder->output);
	}
	return err;
}

static int decode_wstring(struct decoder *decoder, const struct topicdev_field *field,
			  struct buffer *json)
{
	char *text = NULL;
	size_t length = 0;
	int err = topicdev_cdr_read_wstring(&decoder->reader, field, json ? &text : NULL, &length);

	if (err || !json)
		return codec_check_library_result(err);
	codec_append_string(decoder->output, text, length);
	free(text);
	return codec_check_output_size(decoder->output);
}

static int decode_item(struct decoder *decoder, const struct topicdev_field *field,
		       struct buffer *json)
{
	const char *text;
	uint32_t length;
	int err;

	if (field->nested)
		return decode_message(decoder, field->nested, json);
	if (field->kind == TOPICDEV_KIND_WSTRING)
		return decode_wstring(decoder, field, json);
	if (field->kind != TOPICDEV_KIND_STRING)
		return json ? append_numbers(decoder, field, 1, json) :
			      skip_numbers(decoder, field->item_size, 1);
	err = topicdev_cdr_read_string(&decoder->reader, field, &text, &length);
	if (err || !json)
		return codec_check_library_result(err);
	codec_append_string(decoder->output, text, length);
	return codec_check_output_size(decoder->output);
}

static bool has_fixed_length(const struct topicdev_definition *definition)
{
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		if (field->kind == TOPICDEV_KIND_STRING || field->kind == TOPICDEV_KIND_WSTRING ||
		    field->shape == TOPICDEV_SHAPE_SEQUENCE ||
		    (field->nested && !has_fixed_length(field->nested)))
			return false;
	}
	return true;
}

/* Skips up to @count items of @stride bytes. Returns the number that the message contained. */
static uint32_t skip_items(struct topicdev_cdr_reader *reader, size_t stride, uint32_t count)
{
	count = MIN(count, (reader->size - reader->offset) / stride);
	reader->offset += stride * count;
	return count;
}

/* For strings and nested types. Only the first @output_count items are appended to @json. */
static int decode_items(struct decoder *decoder, const struct topicdev_field *field, uint32_t count,
			uint32_t output_count, struct buffer *json)
{
	struct topicdev_cdr_reader *reader = &decoder->reader;

	for (uint32_t i = 0; i < count; i++) {
		size_t start = reader->offset;
		int err;

		if (i < output_count)
			value_writer_add_item(decoder->output->writer);
		err = decode_item(decoder, field, i < output_count ? json : NULL);
		if (err)
			return codec_add_index_context(err, i);
		/* Among fixed-length items, only the first can have different padding. */
		if (i == MAX(output_count, 1) && field->nested && has_fixed_length(field->nested))
			i += skip_items(reader, reader->offset - start, count - 1 - i);
	}
	return 0;
}

static int decode_field(struct decoder *decoder, const struct topicdev_field *field,
			struct buffer *json)
{
	uint32_t count, output_count;
	int err;

	if (field->shape == TOPICDEV_SHAPE_SCALAR)
		return decode_item(decoder, field, json);
	err = topicdev_cdr_read_count(&decoder->reader, field, &count);
	if (err)
		return codec_check_library_result(err);
	output_count = json ? MIN(count, decoder->output->max_items) : 0;
	if (json)
		value_writer_begin_array(decoder->output->writer);
	if (field->kind >= TOPICDEV_KIND_STRING)
		err = decode_items(decoder, field, count, output_count, json);
	else if (json)
		err = append_numbers(decoder, field, output_count, json);
	if (!err && field->kind < TOPICDEV_KIND_STRING)
		err = skip_numbers(decoder, field->item_size, count - output_count);
	if (json && !err)
		codec_end_array(decoder->output, count - output_count);
	return err;
}

static int decode_message(struct decoder *decoder, const struct topicdev_definition *definition,
			  struct buffer *json)
{
	if (json)
		value_writer_begin_object(decoder->output->writer);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		int err;

		if (json)
			value_writer_add_identifier(decoder->output->writer, field->name);
		err = decode_field(decoder, field, json);
		if (err)
			return codec_add_field_context(err, field->name);
	}
	if (json)
		value_writer_end_object(decoder->output->writer);
	if (!definition->field_count && skip_numbers(decoder, 1, 1))
		return -EBADMSG;
	return codec_check_output_size(decoder->output);
}

int codec_decode_cdr(const struct codec_output *output, const struct topicdev_schema *schema,
		     const void *cdr, size_t size)
{
	struct decoder decoder = { .output = output };
	int err = codec_check_library_result(topicdev_cdr_open(&decoder.reader, cdr, size));

	if (!err)
		err = decode_message(&decoder, topicdev_schema_root(schema), output->json);
	return err;
}
