// SPDX-License-Identifier: MIT
/* Passes the values of a JSON object to the library's CDR writer. */
#include <math.h>

#include <topicdev/cdr.h>
#include <topicdev/clock.h>

#include "cdr_encode.h"
#include "error.h"
#include "util/units.h"

#define MAX_EXACT_INTEGER_IN_DOUBLE 0x1p53
#define MIN_CAPACITY 4096

struct encoder {
	struct topicdev_cdr_writer writer;
	struct cdr_input *input;
	uint64_t now_ns; /* valid if input->has_current_time is set */
};

static int encode_message(struct encoder *encoder, const struct topicdev_definition *definition,
			  struct json_object *json);

static int fail_wrong_type(const char *expected, struct json_object *json)
{
	return codec_fail(EINVAL, "expected %s, not %.60s", expected,
			  json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
}

static int fail_out_of_range(const struct topicdev_field *field, struct json_object *json)
{
	return codec_fail(ERANGE, "%.60s is out of range for %s", json_object_get_string(json),
			  topicdev_kind_name(field->kind));
}

static int convert_integer(const struct topicdev_field *field, struct json_object *json,
			   uint64_t *bits)
{
	bool is_signed = topicdev_kind_name(field->kind)[0] == 'i';
	uint64_t max = UINT64_MAX >> (64 - 8 * field->item_size + is_signed);
	bool is_double = json_object_is_type(json, json_type_double);
	double real = json_object_get_double(json);

	if (is_double ? real != trunc(real) : !json_object_is_type(json, json_type_int))
		return fail_wrong_type("an integer", json);
	if (is_double && fabs(real) >= MAX_EXACT_INTEGER_IN_DOUBLE)
		return fail_out_of_range(field, json);
	*bits = real < 0 ? (uint64_t)json_object_get_int64(json) : json_object_get_uint64(json);
	if (real < 0 ? !is_signed || ~*bits > max : *bits > max)
		return fail_out_of_range(field, json);
	return 0;
}

static int convert_real(const struct topicdev_field *field, struct json_object *json, double *real)
{
	const char *string =
		json_object_is_type(json, json_type_string) ? json_object_get_string(json) : "";

	if (*string && (!strcmp(string, "NaN") || !strcmp(string + (*string == '-'), "Infinity"))) {
		*real = strtod(string, NULL);
		return 0;
	}
	if (!json_object_is_type(json, json_type_double) &&
	    !json_object_is_type(json, json_type_int))
		return fail_wrong_type("a number", json);
	*real = json_object_get_double(json);
	/* json-c stores the text of a number as user data, but stores none for a bare Infinity. */
	if (isinf(field->kind == TOPICDEV_KIND_FLOAT32 ? (float)*real : *real) &&
	    (isfinite(*real) || json_object_get_userdata(json)))
		return fail_out_of_range(field, json);
	return 0;
}

/* @literal->text points into @json. */
static int convert_literal(const struct topicdev_field *field, struct json_object *json,
			   struct topicdev_literal *literal)
{
	switch (field->kind) {
	case TOPICDEV_KIND_STRING:
	case TOPICDEV_KIND_WSTRING:
		if (!json_object_is_type(json, json_type_string))
			return fail_wrong_type("a string", json);
		literal->text = json_object_get_string(json);
		if (strlen(literal->text) != (size_t)json_object_get_string_len(json))
			return codec_fail(EINVAL, "a string cannot contain a NUL");
		return 0;
	case TOPICDEV_KIND_BOOL:
		if (!json_object_is_type(json, json_type_boolean))
			return fail_wrong_type("true or false", json);
		literal->bits = json_object_get_boolean(json);
		return 0;
	case TOPICDEV_KIND_FLOAT32:
	case TOPICDEV_KIND_FLOAT64:
		return convert_real(field, json, &literal->real);
	default:
		return convert_integer(field, json, &literal->bits);
	}
}

/*
 * Converts an unquoted YAML scalar whose meaning depends on the type of @field, as "123" does in a
 * string. Returns false for any other value.
 */
static bool convert_plain_scalar(const struct topicdev_field *field, const char *text,
				 struct topicdev_literal *literal)
{
	switch (field->kind) {
	case TOPICDEV_KIND_STRING:
	case TOPICDEV_KIND_WSTRING:
		literal->text = text;
		return true;
	case TOPICDEV_KIND_BOOL:
		literal->bits = *text == '1';
		return !strcmp(text, "0") || !strcmp(text, "1");
	case TOPICDEV_KIND_FLOAT32:
	case TOPICDEV_KIND_FLOAT64:
		if (strcasecmp(text, "nan") != 0 && strcasecmp(text + (*text == '-'), "inf") != 0)
			return false;
		literal->real = strtod(text, NULL);
		return true;
	default:
		return false;
	}
}

static int encode_item(struct encoder *encoder, const struct topicdev_field *field,
		       struct json_object *json)
{
	struct topicdev_literal literal = {};
	const char *plain_text;
	int err = 0;

	if (!json)
		return fail_wrong_type("a value", json);
	if (field->nested)
		return encode_message(encoder, field->nested, json);
	plain_text = encoder->input->is_yaml ? json_object_get_userdata(json) : NULL;
	if (!plain_text || !convert_plain_scalar(field, plain_text, &literal))
		err = convert_literal(field, json, &literal);
	if (err)
		return err;
	return codec_check_library_result(
		topicdev_cdr_write_literal(&encoder->writer, field, &literal));
}

static int encode_field(struct encoder *encoder, const struct topicdev_field *field,
			struct json_object *json)
{
	uint32_t count;
	int err;

	if (field->shape == TOPICDEV_SHAPE_SCALAR)
		return encode_item(encoder, field, json);
	if (!json_object_is_type(json, json_type_array))
		return fail_wrong_type("an array", json);
	count = json_object_array_length(json);
	err = codec_check_library_result(topicdev_cdr_write_count(&encoder->writer, field, count));
	for (uint32_t i = 0; !err && i < count; i++) {
		err = encode_item(encoder, field, json_object_array_get_idx(json, i));
		if (err)
			codec_add_index_context(err, i);
	}
	return err;
}

/* Deletes the known members of @json, in order to name the first unknown one. */
static int fail_unknown_member(const struct topicdev_definition *definition,
			       struct json_object *json)
{
	for (uint32_t i = 0; i < definition->field_count; i++)
		json_object_object_del(json, definition->fields[i].name);
	return codec_add_field_context(codec_fail(EINVAL, "%s has no such field", definition->name),
				       lh_entry_k(lh_table_head(json_object_get_object(json))));
}

static void add_member(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, check_alloc(value)))
		exit_out_of_memory();
}

/* Encodes the string @json if it is ROS 2's "now" for a Time, or "auto" for a Header. */
static int encode_placeholder(struct encoder *encoder, const struct topicdev_definition *definition,
			      struct json_object *json)
{
	const char *word = json_object_get_string(json);
	bool is_time = !strcmp(definition->name, "builtin_interfaces/msg/Time");
	bool is_header = !strcmp(definition->name, "std_msgs/msg/Header");
	struct json_object *expanded;
	int err;

	if (!is_time && !is_header)
		return fail_wrong_type("an object", json);
	if (strcmp(word, is_time ? "now" : "auto") != 0)
		return fail_wrong_type(is_time ? "an object or now" : "an object or auto", json);
	if (!encoder->input->has_current_time)
		encoder->now_ns = topicdev_clock_now_ns(TOPICDEV_CLOCK_UNIX);
	encoder->input->has_current_time = true;
	expanded = check_alloc(json_object_new_object());
	if (is_time) {
		add_member(expanded, "sec",
			   json_object_new_uint64(encoder->now_ns / NS_PER_SECOND));
		add_member(expanded, "nanosec",
			   json_object_new_uint64(encoder->now_ns % NS_PER_SECOND));
	} else {
		add_member(expanded, "stamp", json_object_new_string("now"));
	}
	err = encode_message(encoder, definition, expanded);
	json_object_put(expanded);
	return err;
}

static int encode_message(struct encoder *encoder, const struct topicdev_definition *definition,
			  struct json_object *json)
{
	int known_member_count = 0;

	if (json_object_is_type(json, json_type_string))
		return encode_placeholder(encoder, definition, json);
	if (!json_object_is_type(json, json_type_object))
		return fail_wrong_type("an object", json);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		struct json_object *member;
		int err;

		if (json_object_object_get_ex(json, field->name, &member)) {
			err = encode_field(encoder, field, member);
			known_member_count++;
		} else {
			err = codec_check_library_result(
				topicdev_cdr_write_default(&encoder->writer, field));
		}
		if (err)
			return codec_add_field_context(err, field->name);
	}
	if (known_member_count < json_object_object_length(json))
		return fail_unknown_member(definition, json);
	if (definition->field_count)
		return 0;
	return codec_check_library_result(topicdev_cdr_write_numbers(&encoder->writer, 1, 1, NULL));
}

/*
 * The size of the message is unknown in advance, so encoding restarts with a larger buffer when
 * the writer runs out of space. @cdr keeps its capacity, so later messages seldom restart.
 */
int codec_encode_cdr(const struct topicdev_schema *schema, struct cdr_input *input,
		     struct buffer *cdr)
{
	struct encoder encoder = { .input = input };

	input->has_current_time = false;
	cdr->size = 0;
	for (size_t capacity = MAX(cdr->capacity, MIN_CAPACITY);; capacity *= 4) {
		int err;

		capacity = MIN(capacity, TOPICDEV_SCHEMA_MAX_SIZE);
		topicdev_cdr_writer_init(&encoder.writer, buffer_reserve(cdr, capacity), capacity);
		err = encode_message(&encoder, topicdev_schema_root(schema), input->json);
		if (!err)
			cdr->size = topicdev_cdr_writer_get_size(&encoder.writer);
		if (err != -ENOBUFS)
			return err;
		if (capacity == TOPICDEV_SCHEMA_MAX_SIZE)
			return codec_fail(E2BIG, "the message exceeds %d MiB",
					  TOPICDEV_SCHEMA_MAX_SIZE >> 20);
	}
}
