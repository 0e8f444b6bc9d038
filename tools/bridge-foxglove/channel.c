// SPDX-License-Identifier: MIT
#include <libwebsockets.h>

#include <topicdev/cdr.h>
#include <topicdev/convert.h>

#include "channel.h"
#include "cli/command.h"
#include "cli/report.h"
#include "util/json_append.h"
#include "util/text.h"

/* The CDR header, a count and a string's NUL */
#define WRAPPER_OVERHEAD 9

/* The encodings other than CDR that viewers decode */
static const struct native_encoding {
	const char *name;
	const char *schema_encoding;
	bool has_binary_schema;
	bool requires_schema;
} native_encodings[] = {
	{ TOPICDEV_ENCODING_JSON, "jsonschema", false, false },
	{ TOPICDEV_ENCODING_PROTOBUF, "protobuf", true, true },
	{ "flatbuffer", "flatbuffer", true, true },
	{ "ros1", "ros1msg", false, true },
};

static const char *get_schema_name(const struct topicdev_type *type)
{
	return *type->schema_name ? type->schema_name : type->name;
}

static const struct native_encoding *find_native_encoding(const struct topicdev_type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(native_encodings); i++)
		if (!strcmp(type->encoding, native_encodings[i].name) &&
		    (type->schema_size || !native_encodings[i].requires_schema))
			return &native_encodings[i];
	return NULL;
}

static void append_base64(struct buffer *json, const void *bytes, size_t size)
{
	/* The encoder requires spare capacity after the terminating NUL. */
	size_t capacity = howmany(size, 3) * 4 + 8;
	char *text = check_alloc(malloc(capacity));
	int length = lws_b64_encode_string(bytes, (int)size, text, (int)capacity);

	json_append_string(json, text, MAX(length, 0));
	free(text);
}

static void append_native_schema(struct channel *channel, const struct native_encoding *encoding)
{
	const struct topicdev_type *type = &channel->topic->type;
	struct buffer *json = &channel->advertisement;
	const char *schema = type->schema_size ? type->schema : "";
	size_t size = type->schema_size;

	json_append_text(json, "encoding", encoding->name);
	json_append_text(json, "schemaEncoding", encoding->schema_encoding);
	json_append_text(json, "schemaName", get_schema_name(type));
	json_append_key(json, "schema");
	if (encoding->has_binary_schema) {
		append_base64(json, schema, size);
	} else {
		text_skip_byte_order_mark(&schema, &size);
		json_append_string(json, schema, strnlen(schema, size));
	}
}

static void append_cdr_schema(struct channel *channel)
{
	struct buffer *json = &channel->advertisement;

	json_append_text(json, "encoding", TOPICDEV_ENCODING_CDR);
	json_append_text(json, "schemaEncoding", "ros2msg");
	json_append_text(json, "schemaName", topicdev_schema_root(channel->schema)->name);
	json_append_text(json, "schema", topicdev_schema_text(channel->schema));
}

/* Returns false unless the topic is CDR or a plain struct, with a valid schema. */
static bool use_topic_schema(struct channel *channel)
{
	const struct topicdev_type *type = &channel->topic->type;
	bool is_struct = !strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT);
	struct topicdev_type cdr_type = *type;

	if (!type->schema_size ||
	    (!is_struct && strcmp(type->encoding, TOPICDEV_ENCODING_CDR) != 0))
		return false;
	cdr_type.encoding = TOPICDEV_ENCODING_CDR;
	if (topicdev_schema_parse(get_schema_name(type), type->schema, type->schema_size,
				  &channel->schema) ||
	    (is_struct && topicdev_converter_create(&channel->converter, type, &cdr_type))) {
		report_notice("'%s' is served as bytes: %s", channel->topic->name,
			      topicdev_last_error());
		topicdev_schema_free(channel->schema);
		return false;
	}
	channel->conversion = is_struct ? CONVERSION_STRUCT : CONVERSION_NONE;
	return true;
}

static void use_wrapper_schema(struct channel *channel)
{
	bool is_text = !strcmp(channel->topic->type.encoding, TOPICDEV_ENCODING_TEXT);
	const char *definition = is_text ? "string data" : "uint8[] data";

	channel->conversion = is_text ? CONVERSION_TEXT : CONVERSION_BYTES;
	if (topicdev_schema_parse(is_text ? "std_msgs/msg/String" : "topicdev/msg/Bytes",
				  definition, strlen(definition), &channel->schema))
		exit_out_of_memory();
}

/* Names that differ only in invalid UTF-8 must stay distinct, so they are escaped. */
static void append_topic_name(struct buffer *json, const char *name)
{
	size_t size = strlen(name);
	char *escaped = text_is_utf8(name, size) ? NULL : text_escape(name, size, TEXT_ONE_LINE);

	json_append_text(json, "topic", escaped ?: name);
	free(escaped);
}

struct channel *channel_create(uint32_t id, struct topicdev_topic *topic)
{
	const struct native_encoding *encoding = find_native_encoding(&topic->type);
	struct channel *channel = check_alloc(malloc(sizeof(*channel)));

	*channel = (struct channel){ .id = id, .reference_count = 1, .topic = topic };
	buffer_add_string(&channel->advertisement, "{");
	json_append_count(&channel->advertisement, "id", id);
	append_topic_name(&channel->advertisement, topic->name);
	if (encoding) {
		append_native_schema(channel, encoding);
	} else {
		if (!use_topic_schema(channel))
			use_wrapper_schema(channel);
		append_cdr_schema(channel);
	}
	buffer_add_string(&channel->advertisement, "}");
	return channel;
}

void channel_unref(struct channel *channel)
{
	if (--channel->reference_count)
		return;
	topicdev_converter_free(channel->converter);
	topicdev_schema_free(channel->schema);
	buffer_free(&channel->advertisement);
	free(channel->topic);
	free(channel);
}

/* This and the next function return the size of the CDR in @output, or a negative errno value. */
static int convert_struct(struct channel *channel, const struct payload *input,
			  struct buffer *output)
{
	void *data = output->data;
	int result = topicdev_convert(channel->converter, input->data, input->size, &data,
				      &output->capacity);

	output->data = data;
	return result;
}

static int wrap_payload(const struct channel *channel, const struct payload *input,
			struct buffer *output)
{
	const struct topicdev_field *field = topicdev_schema_root(channel->schema)->fields;
	size_t capacity = input->size + WRAPPER_OVERHEAD;
	struct topicdev_cdr_writer writer;
	int err = topicdev_cdr_writer_init(&writer, buffer_reserve(output, capacity), capacity);

	if (err)
		return err;
	if (channel->conversion == CONVERSION_TEXT)
		err = topicdev_cdr_write_string(&writer, field, (const char *)input->data,
						input->size);
	else
		err = topicdev_cdr_write_count(&writer, field, input->size) ?:
			      topicdev_cdr_write_numbers(&writer, 1, input->size, input->data);
	return err ?: (int)topicdev_cdr_writer_get_size(&writer);
}

bool channel_get_payload(struct channel *channel, const struct topicdev_message *message,
			 struct buffer *scratch, struct payload *payload)
{
	int size;

	*payload = (struct payload){ message->data, message->size };
	if (channel->conversion == CONVERSION_NONE)
		return true;
	size = channel->conversion == CONVERSION_STRUCT ?
		       convert_struct(channel, payload, scratch) :
		       wrap_payload(channel, payload, scratch);
	*payload = (struct payload){ scratch->data, MAX(size, 0) };
	return size >= 0;
}
