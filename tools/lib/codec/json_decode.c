// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "json_decode.h"
#include "json_parse.h"

/* json-c also accepts "1." and "01.5", which are not valid JSON and so cannot be copied. */
static bool is_standard_number(const char *number)
{
	const char *point = strchr(number, '.');

	/* YAML also has "1_000.5". */
	if (strchr(number, '_'))
		return false;
	number += *number == '-';
	return isdigit((unsigned char)number[0]) &&
	       (number[0] != '0' || !isdigit((unsigned char)number[1])) &&
	       (!point || isdigit((unsigned char)point[1])) &&
	       isdigit((unsigned char)strchr(number, '\0')[-1]);
}

static void append_value(const struct codec_output *output, struct json_object *value);

static void append_array(const struct codec_output *output, struct json_object *array)
{
	size_t count = json_object_array_length(array);
	size_t output_count = MIN(count, output->max_items);

	value_writer_begin_array(output->writer);
	for (size_t i = 0; i < output_count; i++) {
		value_writer_add_item(output->writer);
		append_value(output, json_object_array_get_idx(array, i));
	}
	codec_end_array(output, count - output_count);
}

static void append_object(const struct codec_output *output, struct json_object *object)
{
	value_writer_begin_object(output->writer);
	json_object_object_foreach(object, key, member) {
		value_writer_add_key(output->writer, key, strlen(key));
		append_value(output, member);
	}
	value_writer_end_object(output->writer);
}

static void append_value(const struct codec_output *output, struct json_object *value)
{
	struct buffer *json = output->json;

	switch (json_object_get_type(value)) {
	case json_type_null:
		buffer_add_string(json, "null");
		break;
	case json_type_boolean:
		buffer_add_string(json, json_object_get_boolean(value) ? "true" : "false");
		break;
	case json_type_int:
		if (json_object_get_int64(value) < 0)
			json_append_signed(json, json_object_get_int64(value));
		else
			json_append_unsigned(json, json_object_get_uint64(value));
		break;
	case json_type_double:
		/* The user data is the number's original text. */
		if (is_standard_number(json_object_get_userdata(value) ?: ""))
			buffer_add_string(json, json_object_get_userdata(value));
		else
			json_append_real(json, json_object_get_double(value), false);
		break;
	case json_type_string:
		codec_append_string(output, json_object_get_string(value),
				    json_object_get_string_len(value));
		break;
	case json_type_array:
		append_array(output, value);
		break;
	case json_type_object:
		append_object(output, value);
	}
}

void codec_append_json_value(const struct codec_output *output, struct json_object *value)
{
	append_value(output, value);
}

int codec_decode_json(const struct codec_output *output, const char *text, size_t size)
{
	struct json_object *value;
	int err = codec_parse_json(text, size, &value);

	if (!err)
		append_value(output, value);
	json_object_put(value);
	return err;
}
