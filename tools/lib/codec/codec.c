// SPDX-License-Identifier: MIT
/* Dispatches on the encoding. A plain struct is converted through CDR, which the library does. */
#include <ctype.h>

#include "cdr_decode.h"
#include "cdr_encode.h"
#include "codec.h"
#include "error.h"
#include "json_decode.h"
#include "json_parse.h"
#include "protobuf.h"
#include "util/text.h"
#include "yaml_parse.h"

enum encoding {
	ENCODING_TEXT,
	ENCODING_JSON,
	ENCODING_CDR,
	ENCODING_STRUCT,
	ENCODING_PROTOBUF,
	ENCODING_COUNT
};

static const char *const encoding_names[ENCODING_COUNT] = {
	[ENCODING_TEXT] = TOPICDEV_ENCODING_TEXT,
	[ENCODING_JSON] = TOPICDEV_ENCODING_JSON,
	[ENCODING_CDR] = TOPICDEV_ENCODING_CDR,
	[ENCODING_STRUCT] = TOPICDEV_ENCODING_STRUCT,
	[ENCODING_PROTOBUF] = TOPICDEV_ENCODING_PROTOBUF,
};

struct codec {
	enum encoding encoding;
	struct topicdev_schema *schema;
	const struct protobuf_ops *protobuf_ops;
	struct protobuf_type *protobuf_type;
	bool has_current_time; /* of the last message encoded */
	struct buffer cdr; /* scratch space, reused for each message */
	struct value_writer json_writer; /* for codec_decode() */
};

static int load_schema(struct codec *codec, const struct topicdev_type *type)
{
	const char *name = type->schema_name && *type->schema_name ? type->schema_name : type->name;
	struct topicdev_type parsed;
	int err;

	if (codec->encoding == ENCODING_TEXT || codec->encoding == ENCODING_JSON)
		return 0;
	if (!type->schema_size)
		return codec_fail(ENOTSUP, "the type has no schema");
	if (codec->encoding == ENCODING_PROTOBUF) {
		codec->protobuf_ops = protobuf_get_ops();
		if (!codec->protobuf_ops)
			return -ENOTSUP;
		return codec->protobuf_ops->open(name ?: "", type->schema, type->schema_size,
						 &codec->protobuf_type);
	}
	err = topicdev_schema_parse(name, type->schema, type->schema_size, &codec->schema);
	/* This fails if the encoding is "struct" and the schema has no fixed size. */
	if (!err)
		err = topicdev_schema_type(codec->schema, type->encoding, &parsed);
	return codec_check_library_result(err);
}

int codec_open(const struct topicdev_type *type, struct codec **codec)
{
	enum encoding encoding = ENCODING_TEXT;
	int err;

	*codec = NULL;
	if (!type->encoding || !*type->encoding)
		return codec_fail(ENOTSUP, "the type has no encoding");
	while (strcmp(type->encoding, encoding_names[encoding]) != 0)
		if (++encoding == ENCODING_COUNT)
			return codec_fail(ENOTSUP, "unknown encoding '%s'", type->encoding);
	*codec = check_alloc(calloc(1, sizeof(**codec)));
	(*codec)->encoding = encoding;
	err = load_schema(*codec, type);
	if (err) {
		codec_close(*codec);
		*codec = NULL;
	}
	return err;
}

void codec_close(struct codec *codec)
{
	if (!codec)
		return;
	topicdev_schema_free(codec->schema);
	if (codec->protobuf_type)
		codec->protobuf_ops->close(codec->protobuf_type);
	buffer_free(&codec->cdr);
	value_writer_free(&codec->json_writer);
	free(codec);
}

static int check_utf8(const void *text, size_t size)
{
	return text_is_utf8(text, size) ? 0 : codec_fail(EBADMSG, "the text is not UTF-8");
}

static int decode_struct(struct codec *codec, const struct codec_output *output,
			 const void *payload, size_t size)
{
	size_t capacity = topicdev_cdr_size_max(codec->schema);
	void *cdr;
	int cdr_size;

	codec->cdr.size = 0;
	cdr = buffer_reserve(&codec->cdr, capacity);
	cdr_size = topicdev_struct_to_cdr(codec->schema, payload, size, cdr, capacity);
	if (cdr_size < 0)
		return codec_check_library_result(cdr_size);
	return codec_decode_cdr(output, codec->schema, cdr, cdr_size);
}

int codec_write(struct codec *codec, const void *payload, size_t size,
		const struct codec_limits *limits, struct value_writer *writer)
{
	struct codec_output output = {
		.writer = writer,
		.json = writer->output,
		.max_items = limits && limits->items ? limits->items : SIZE_MAX,
		.max_string_size = limits && limits->text ? limits->text : SIZE_MAX,
	};
	const char *bytes = size ? payload : "";
	size_t original_size = output.json->size;
	int err;

	switch (codec->encoding) {
	case ENCODING_TEXT:
		err = check_utf8(bytes, size);
		if (!err)
			codec_append_string(&output, bytes, size);
		break;
	case ENCODING_JSON:
		text_skip_byte_order_mark(&bytes, &size);
		err = codec_decode_json(&output, bytes, size);
		break;
	case ENCODING_CDR:
		err = codec_decode_cdr(&output, codec->schema, bytes, size);
		break;
	case ENCODING_STRUCT:
		err = decode_struct(codec, &output, bytes, size);
		break;
	default:
		err = codec->protobuf_ops->decode(&output, codec->protobuf_type, bytes, size);
	}
	if (err)
		output.json->size = original_size;
	return err;
}

int codec_decode(struct codec *codec, const void *payload, size_t size,
		 const struct codec_limits *limits, struct buffer *json)
{
	int err;

	value_writer_start(&codec->json_writer, json, VALUE_STYLE_JSON);
	err = codec_write(codec, payload, size, limits, &codec->json_writer);
	if (!err)
		value_writer_finish(&codec->json_writer);
	return err;
}

static void copy_payload(const void *data, size_t data_size, void **payload, size_t *size)
{
	*payload = memcpy(check_alloc(malloc(data_size ?: 1)), data, data_size);
	*size = data_size;
}

/* For the CDR and struct encodings. */
static int encode_msg(struct codec *codec, struct cdr_input *input, void **payload, size_t *size)
{
	struct buffer *cdr = &codec->cdr;
	int err = codec_encode_cdr(codec->schema, input, cdr);

	codec->has_current_time = input->has_current_time;
	if (err)
		return err;
	if (codec->encoding == ENCODING_CDR) {
		copy_payload(cdr->data, cdr->size, payload, size);
		return 0;
	}
	*size = topicdev_schema_root(codec->schema)->size;
	*payload = check_alloc(malloc(*size));
	return codec_check_library_result(
		topicdev_cdr_to_struct(codec->schema, cdr->data, cdr->size, *payload, *size));
}

static size_t skip_whitespace(const char *text, size_t length, size_t offset)
{
	while (offset < length && isspace((unsigned char)text[offset]))
		offset++;
	return offset;
}

/* Returns whether @text starts as JSON does, and as hand-written YAML seldom does. */
static bool resembles_json(const char *text, size_t length)
{
	size_t offset = skip_whitespace(text, length, 0);

	if (offset < length && text[offset] == '{')
		offset = skip_whitespace(text, length, offset + 1);
	return offset == length || text[offset] == '"' || text[offset] == '[';
}

/* Parses JSON or else YAML. The error is that of the syntax that @text resembles. */
static int parse_input(const struct codec *codec, const char *text, size_t length,
		       struct cdr_input *input)
{
	int err = codec_parse_json(text, length, &input->json);

	if (!err || err == -E2BIG)
		return err;
	/* Without a schema, nothing would reject a typo such as {"ok": ture}, which is valid YAML. */
	if (codec->encoding == ENCODING_JSON && resembles_json(text, length))
		return err;
	json_object_put(input->json);
	input->is_yaml = true;
	err = codec_parse_yaml(text, length, &input->json);
	if (!err || !resembles_json(text, length))
		return err;
	json_object_put(input->json);
	return codec_parse_json(text, length, &input->json);
}

static int convert_to_json_text(struct codec *codec, struct json_object *json, const char **text,
				size_t *length)
{
	struct codec_output output = {
		.writer = &codec->json_writer,
		.json = &codec->cdr,
		.max_items = SIZE_MAX,
		.max_string_size = SIZE_MAX,
	};

	codec->cdr.size = 0;
	value_writer_start(output.writer, output.json, VALUE_STYLE_JSON);
	codec_append_json_value(&output, json);
	*text = (const char *)output.json->data;
	*length = output.json->size;
	return codec_check_output_size(&output);
}

static int encode_text(struct codec *codec, const char *text, size_t length, bool accepts_yaml,
		       void **payload, size_t *size)
{
	struct cdr_input input = {};
	int err;

	*payload = NULL;
	if (codec->encoding == ENCODING_TEXT) {
		err = check_utf8(text, length);
	} else {
		text_skip_byte_order_mark(&text, &length);
		err = accepts_yaml ? parse_input(codec, text, length, &input) :
				     codec_parse_json(text, length, &input.json);
	}
	if (!err && input.is_yaml && !codec->schema)
		err = convert_to_json_text(codec, input.json, &text, &length);

	if (!err && codec->schema)
		err = encode_msg(codec, &input, payload, size);
	else if (!err && codec->protobuf_type)
		err = codec->protobuf_ops->encode(codec->protobuf_type, input.json, text, length,
						  payload, size);
	else if (!err)
		copy_payload(text, length, payload, size);
	json_object_put(input.json);
	if (err) {
		free(*payload);
		*payload = NULL;
	}
	return err;
}

int codec_encode(struct codec *codec, const char *text, size_t length, void **payload, size_t *size)
{
	return encode_text(codec, text, length, false, payload, size);
}

int codec_encode_input(struct codec *codec, const char *text, size_t length, void **payload,
		       size_t *size)
{
	return encode_text(codec, text, length, true, payload, size);
}

bool codec_has_current_time(const struct codec *codec)
{
	return codec->has_current_time;
}
