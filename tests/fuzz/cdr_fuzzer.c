// SPDX-License-Identifier: MIT
/* The input is .msg text, a NUL and a payload, which is read as CDR and as a plain struct. */
#include <errno.h>

#include <topicdev/schema.h>

#include "codec/codec.h"
#include "fuzzer.h"

static void check_json_round_trip(struct codec *codec, struct buffer *json)
{
	struct buffer round_trip = {};
	const char *text;
	void *payload;
	size_t size;
	int err;

	buffer_add(json, "", 1);
	text = (char *)json->data;
	/* The encoder rejects a NUL, and U+FFFD for invalid UTF-8 may exceed a string bound. */
	if (strstr(text, "\\u0000") || strstr(text, "\xef\xbf\xbd"))
		return;
	err = codec_encode(codec, text, strlen(text), &payload, &size) ?:
		      codec_decode(codec, payload, size, NULL, &round_trip);
	assert(!err);
	assert(round_trip.size == strlen(text) &&
	       memcmp(round_trip.data, text, round_trip.size) == 0);
	buffer_free(&round_trip);
	free(payload);
}

/* Returns whether the payload is a valid message of @type. */
static bool check_codec(const struct topicdev_type *type, const void *payload, size_t size)
{
	struct buffer complete = {}, truncated = {};
	struct codec *codec;
	int err = codec_open(type, &codec), truncated_err;

	assert(!err);
	err = codec_decode(codec, payload, size, NULL, &complete);
	truncated_err =
		codec_decode(codec, payload, size, &(struct codec_limits){ 1, 3 }, &truncated);
	/* Omitted items are validated as strictly as the items in the output. */
	assert(err == truncated_err);
	if (!err)
		check_json_round_trip(codec, &complete);
	buffer_free(&complete);
	buffer_free(&truncated);
	codec_close(codec);
	return !err;
}

static void check_struct(const struct topicdev_schema *schema, const void *payload, size_t size,
			 bool is_valid)
{
	int value_size = (int)topicdev_schema_root(schema)->size, ret;
	size_t capacity = topicdev_cdr_size_max(schema);
	void *value = check_alloc(malloc(value_size)),
	     *round_trip = check_alloc(calloc(1, value_size));
	void *cdr = check_alloc(malloc(capacity));

	ret = topicdev_cdr_to_struct(schema, payload, size, value, value_size);
	if (ret < 0) {
		assert(ret == -EBADMSG);
		assert(!is_valid || strstr(topicdev_last_error(), "embedded NUL"));
	} else {
		assert(is_valid && ret == value_size);
		ret = topicdev_struct_to_cdr(schema, value, value_size, cdr, capacity);
		assert(ret > 0);
		ret = topicdev_cdr_to_struct(schema, cdr, ret, round_trip, value_size);
		/* ASan fills malloc() memory with nonzero bytes, so unwritten padding differs. */
		assert(ret == value_size && memcmp(value, round_trip, value_size) == 0);
	}
	free(cdr);
	free(round_trip);
	free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end_of_text = memchr(data, '\0', size);
	struct topicdev_schema *schema;
	struct topicdev_type type;
	bool is_valid;
	void *payload;
	int err;

	if (!end_of_text || topicdev_schema_parse("demo/msg/T0", data, end_of_text - data, &schema))
		return 0;
	size -= end_of_text + 1 - data;
	payload = exact_copy(end_of_text + 1, size);

	err = topicdev_schema_type(schema, TOPICDEV_ENCODING_CDR, &type);
	assert(!err);
	is_valid = check_codec(&type, payload, size);
	if (!topicdev_schema_type(schema, TOPICDEV_ENCODING_STRUCT, &type) &&
	    type.size <= MAX_STRUCT_SIZE) {
		check_struct(schema, payload, size, is_valid);
		check_codec(&type, payload, size);
	}
	free(payload);
	topicdev_schema_free(schema);
	return 0;
}
