// SPDX-License-Identifier: MIT
#include "bag/channel_keys.h"
#include "bag/ros_topic_name.h"
#include "bag/type_name.h"
#include "contract.h"
#include "mcap/definitions.h"
#include "ros_channel.h"
#include "util/json_append.h"
#include "util/text.h"

#define FORMAT_KEY CONTRACT_KEY("format")
#define ORIGINAL_KEY(name) CONTRACT_KEY("original_" name)
#define WRAPPER_KEY CONTRACT_KEY("wrapper")
/* ROS 2 treats a name with a component that begins with "_" as hidden. */
#define FALLBACK_SUFFIX "/_raw"

static bool has_encoding(const struct mcap_channel *channel, const char *encoding)
{
	return !strcmp(channel->encoding, encoding);
}

bool is_viewer_encoding(const char *encoding)
{
	return !strcmp(encoding, TOPICDEV_ENCODING_PROTOBUF) || !strcmp(encoding, "flatbuffer") ||
	       !strcmp(encoding, "ros1");
}

static struct topicdev_schema *parse_schema(const struct mcap_channel *channel)
{
	struct topicdev_type type = contract_get_stored_type(channel);

	return contract_parse_schema(&type);
}

enum bag_wrapper ros_channel_choose_wrapper(const struct mcap_channel *channel)
{
	struct topicdev_schema *schema;
	struct bag_type_name parsed;
	bool has_ros_type;
	char *name;

	if (has_encoding(channel, TOPICDEV_ENCODING_TEXT) ||
	    has_encoding(channel, TOPICDEV_ENCODING_JSON))
		return BAG_STRING_WRAPPER;
	if (!has_encoding(channel, TOPICDEV_ENCODING_CDR))
		return BAG_BYTES_WRAPPER;
	name = span_strdup(contract_get_type_name(channel));
	schema = parse_schema(channel);
	has_ros_type = schema || bag_parse_type_name(name, &parsed);
	topicdev_schema_free(schema);
	free(name);
	return has_ros_type ? BAG_NO_WRAPPER : BAG_BYTES_WRAPPER;
}

/* Copies the entries that a conversion does not replace. */
static void copy_metadata(struct buffer *map, const struct mcap_channel *channel)
{
	struct span remaining = channel->metadata, key, value;
	bool valid = true;

	if (contract_is_stored(channel))
		map_put_number(map, FORMAT_KEY, 10,
			       MAX(map_get_number(remaining, FORMAT_KEY, UINT64_MAX, &valid),
				   CONTRACT_FORMAT_CONVERTED));
	while (map_take_entry(&remaining, &key, &value)) {
		if (span_equals(key, FORMAT_KEY) || span_equals(key, ORIGINAL_KEY("topic")))
			continue;
		put_prefixed(map, key);
		put_prefixed(map, value);
	}
	if (!map_find(channel->metadata, BAG_QOS_KEY, &value))
		contract_put_qos(map, contract_get_history(channel));
}

/* The values of a map must be UTF-8, so a binary schema is stored in hexadecimal. */
static void put_original_type(struct buffer *map, const struct mcap_channel *channel)
{
	const struct mcap_schema *schema = channel->schema;
	struct buffer hex = {};

	map_put_string(map, ORIGINAL_KEY("encoding"), channel->encoding);
	if (!schema)
		return;
	map_put_string(map, ORIGINAL_KEY("schema_name"), schema->name);
	map_put_string(map, ORIGINAL_KEY("schema_encoding"), schema->encoding);
	if (text_is_utf8(schema->data.data, schema->data.size)) {
		put_string(map, ORIGINAL_KEY("schema"));
		put_prefixed(map, schema->data);
		return;
	}
	json_append_hex(&hex, schema->data.data, schema->data.size);
	put_string(map, ORIGINAL_KEY("schema_hex"));
	put_prefixed(map, make_buffer_span(&hex));
	buffer_free(&hex);
}

int ros_channel_add(struct mcap_writer *writer, const struct mcap_channel *channel,
		    struct ros_conversion conversion)
{
	char *name = text_format("%s%s", topicdev_canonical_name(channel->topic),
				 conversion.is_fallback ? FALLBACK_SUFFIX : "");
	char *topic = bag_format_topic_name(name);
	char *type_name = span_strdup(contract_get_type_name(channel));
	struct topicdev_schema *parsed = conversion.wrapper ? NULL : parse_schema(channel);
	struct mcap_schema schema = { type_name, "", make_span("", 0) };
	struct mcap_channel converted = { topic, TOPICDEV_ENCODING_CDR, .schema = &schema };
	struct buffer map = {};
	int id;

	copy_metadata(&map, channel);
	map_put_string(&map, ORIGINAL_KEY("topic"), channel->topic);
	if (conversion.wrapper) {
		converted.schema = bag_get_wrapper_schema(conversion.wrapper);
		map_put_string(&map, WRAPPER_KEY, converted.schema->name);
		put_original_type(&map, channel);
	} else if (!has_encoding(channel, TOPICDEV_ENCODING_CDR)) {
		converted.encoding = channel->encoding;
		converted.schema = channel->schema;
	} else if (parsed) {
		/* A recorded schema is already normalized, and is played as it is stored. */
		schema = contract_is_stored(channel) ? *channel->schema :
						       contract_describe_schema(parsed);
	} else {
		/* rosbag2 requires a schema record, and rosbags one that is empty or valid. */
		put_original_type(&map, channel);
	}
	converted.metadata = make_buffer_span(&map);
	id = mcap_writer_add_channel(writer, &converted);
	buffer_free(&map);
	topicdev_schema_free(parsed);
	free(type_name);
	free(topic);
	free(name);
	return id;
}

bool ros_channel_is_converted(const struct mcap_channel *channel)
{
	struct span topic;

	return map_find(channel->metadata, ORIGINAL_KEY("topic"), &topic);
}

/* Returns a copy that @reader owns, or NULL if @key is missing. */
static const char *copy_value(struct mcap_reader *reader, struct span map, const char *key)
{
	struct span value;

	return map_find(map, key, &value) ? mcap_copy_string(reader, value) : NULL;
}

static const struct mcap_schema *restore_schema(struct mcap_reader *reader, struct span map)
{
	struct mcap_schema schema = { .name = copy_value(reader, map, ORIGINAL_KEY("schema_name")),
				      .encoding = copy_value(reader, map,
							     ORIGINAL_KEY("schema_encoding")) };
	const struct mcap_schema *result;
	struct buffer bytes = {};
	struct span hex;

	if (!schema.name || !schema.encoding)
		return NULL;
	if (map_find(map, ORIGINAL_KEY("schema_hex"), &hex))
		for (size_t i = 0; i + 1 < hex.size; i += 2)
			*buffer_append(&bytes, uint8_t) =
				strtoul((char[]){ (char)hex.data[i], (char)hex.data[i + 1], '\0' },
					NULL, 16);
	if (!map_find(map, ORIGINAL_KEY("schema"), &schema.data))
		schema.data = make_buffer_span(&bytes);
	result = mcap_copy_schema(reader, &schema);
	buffer_free(&bytes);
	return result;
}

void ros_channel_restore(struct mcap_reader *reader, struct mcap_stream *stream)
{
	struct span map = stream->channel.metadata, wrapper;
	const char *encoding = copy_value(reader, map, ORIGINAL_KEY("encoding"));

	stream->channel.topic = copy_value(reader, map, ORIGINAL_KEY("topic"));
	if (!encoding)
		return;
	stream->channel.encoding = encoding;
	stream->channel.schema = restore_schema(reader, map);
	if (map_find(map, WRAPPER_KEY, &wrapper))
		stream->unwrap_payload =
			span_equals(wrapper, bag_get_wrapper_schema(BAG_STRING_WRAPPER)->name) ?
				bag_unwrap_string :
				bag_unwrap_bytes;
}
