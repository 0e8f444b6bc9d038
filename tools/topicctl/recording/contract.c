// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "bag/channel_keys.h"
#include "cli/command.h"
#include "cli/report.h"
#include "contract.h"
#include "util/text.h"

#define KEY CONTRACT_KEY
#define MAX_ROSBAG_HISTORY 100

static bool strings_equal(const char *string, const char *other)
{
	return !strcmp(string, other);
}

static const char *get_schema_encoding(const char *encoding)
{
	if (strings_equal(encoding, TOPICDEV_ENCODING_CDR) ||
	    strings_equal(encoding, TOPICDEV_ENCODING_STRUCT))
		return "ros2msg";
	if (strings_equal(encoding, TOPICDEV_ENCODING_JSON))
		return "jsonschema";
	return strings_equal(encoding, "ros1") ? "ros1msg" : encoding;
}

static const char *get_schema_name(const struct topicdev_type *type)
{
	return type->schema_name && *type->schema_name ? type->schema_name : type->name;
}

struct topicdev_schema *contract_parse_schema(const struct topicdev_type *type)
{
	struct topicdev_schema *schema;

	if (!type->schema_size || !strings_equal(get_schema_encoding(type->encoding), "ros2msg") ||
	    topicdev_schema_parse(get_schema_name(type), type->schema, type->schema_size, &schema))
		return NULL;
	return schema;
}

char *contract_escape_name(const char *name)
{
	size_t size = strlen(name);

	return text_is_utf8(name, size) ? check_alloc(strdup(name)) :
					  text_escape(name, size, TEXT_ONE_LINE);
}

static void put_name(struct buffer *map, const char *key, const char *name)
{
	char *escaped = contract_escape_name(name);

	map_put_string(map, key, escaped);
	free(escaped);
}

static void put_contract(struct buffer *map, const struct topicdev_topic *topic,
			 const struct channel_variant *variant)
{
	map_put_number(map, KEY("format"), 10,
		       variant->has_clock_offset ? CONTRACT_FORMAT_CONVERTED :
						   CONTRACT_FORMAT_BASE);
	put_name(map, KEY("encoding"), topic->type.encoding);
	put_name(map, KEY("type"), topic->type.name);
	map_put_number(map, KEY("hash"), 16, topic->type.hash);
	map_put_number(map, KEY("size"), 10, topic->type.size);
	map_put_number(map, KEY("alignment"), 10, topic->type.alignment);
	map_put_number(map, KEY("max_size"), 10, topic->max_size);
	map_put_number(map, KEY("ceiling"), 10, topic->ceiling);
	map_put_number(map, KEY("history"), 10, topic->history);
	map_put_number(map, KEY("loans"), 10, topic->loans);
	map_put_number(map, KEY("multi_publisher"), 10, topic->multi_publisher);
	map_put_number(map, KEY("allow_blocking"), 10, topic->allow_blocking);
	map_put_number(map, KEY("mode"), 8, topic->mode);
	map_put_number(map, KEY("owner"), 10, topic->owner);
	map_put_number(map, KEY("group"), 10, topic->group);
	map_put_string(map, KEY("clock"), topicdev_clock_name(topic->clock));
	if (variant->has_clock_offset)
		map_put_signed(map, KEY("clock_offset"), variant->clock_offset_ns);
	map_put_number(map, KEY("publisher"), 10, variant->publisher_index);
}

struct mcap_schema contract_describe_schema(const struct topicdev_schema *schema)
{
	struct topicdev_type type;

	/* This cannot fail for CDR. Unlike topicdev_schema_text(), it keeps the comments. */
	topicdev_schema_type(schema, TOPICDEV_ENCODING_CDR, &type);
	return (struct mcap_schema){ topicdev_schema_root(schema)->name, "ros2msg",
				     make_string_span(type.schema) };
}

/* Stores the normalized .msg schema for other tools, and the original in @map for playback. */
static void normalize_schema(struct mcap_schema *stored, struct buffer *map,
			     const struct topicdev_schema *schema)
{
	struct mcap_schema normalized = contract_describe_schema(schema);

	if (!strings_equal(normalized.name, stored->name))
		map_put_string(map, KEY("schema_name"), stored->name);
	if (span_compare(stored->data, normalized.data) &&
	    text_is_utf8(stored->data.data, stored->data.size)) {
		put_string(map, KEY("schema"));
		put_prefixed(map, stored->data);
	}
	*stored = normalized;
}

/*
 * A history corresponds to the ROS 2 QoS keep-last, reliable and transient-local. The values are
 * numeric because every ROS 2 release parses that form.
 */
void contract_put_qos(struct buffer *map, uint32_t history)
{
	char *yaml = text_format("- history: 1\n"
				 "  depth: %" PRIu32 "\n"
				 "  reliability: 1\n"
				 "  durability: 1\n"
				 "  deadline: {sec: 0, nsec: 0}\n"
				 "  lifespan: {sec: 0, nsec: 0}\n"
				 "  liveliness: 1\n"
				 "  liveliness_lease_duration: {sec: 0, nsec: 0}\n"
				 "  avoid_ros_namespace_conventions: false",
				 history);

	map_put_string(map, BAG_QOS_KEY, history ? yaml : "");
	free(yaml);
}

char *contract_format_latch_key(const struct mcap_channel *channel)
{
	const char *topic = topicdev_canonical_name(channel->topic);
	struct span publisher;

	if (!map_find(channel->metadata, KEY("publisher"), &publisher) &&
	    !map_find(channel->metadata, "callerid", &publisher))
		publisher = make_span("", 0);
	return text_format("%zu %s %.*s", strlen(topic), topic, (int)publisher.size,
			   publisher.data);
}

void contract_build_channel(struct contract_channel *result, const struct topicdev_topic *topic,
			    const struct channel_variant *variant)
{
	const struct topicdev_type *type = &topic->type;
	char *name = contract_escape_name(topic->name);
	char *schema_name = contract_escape_name(get_schema_name(type));
	char *encoding =
		contract_escape_name(*type->encoding ? type->encoding : CONTRACT_UNTYPED_ENCODING);

	*result = (struct contract_channel){
		.channel = { name, encoding, type->schema_size ? &result->schema : NULL },
		.schema = { schema_name, get_schema_encoding(encoding),
			    make_span(type->schema, type->schema_size) },
		.strings = { name, schema_name, encoding },
	};
	put_contract(&result->metadata, topic, variant);
	if (variant->schema) {
		result->channel.encoding = TOPICDEV_ENCODING_CDR;
		normalize_schema(&result->schema, &result->metadata, variant->schema);
		contract_put_qos(&result->metadata, topic->history);
	}
	result->channel.metadata = make_buffer_span(&result->metadata);
}

void contract_channel_free(struct contract_channel *channel)
{
	for (size_t i = 0; i < ARRAY_SIZE(channel->strings); i++)
		free(channel->strings[i]);
	buffer_free(&channel->metadata);
}

struct topicdev_type contract_get_stored_type(const struct mcap_channel *channel)
{
	const struct mcap_schema *schema = channel->schema;
	struct topicdev_type type = { .name = "", .encoding = channel->encoding };

	if (!schema)
		return type;
	type.name = schema->name;
	if (!strings_equal(schema->encoding, get_schema_encoding(channel->encoding)) &&
	    !(strings_equal(schema->encoding, "ros2idl") &&
	      strings_equal(channel->encoding, TOPICDEV_ENCODING_CDR)))
		return type;
	type.schema_name = schema->name;
	type.schema = schema->data.data;
	type.schema_size = schema->data.size;
	/* Empty .msg text defines a type without fields, but a size of 0 would mean no schema. */
	if (!type.schema_size && strings_equal(schema->encoding, "ros2msg")) {
		type.schema = "\n";
		type.schema_size = 1;
	}
	return type;
}

struct span contract_get_type_name(const struct mcap_channel *channel)
{
	struct span name;

	if (map_find(channel->metadata, KEY("type"), &name) && name.size)
		return name;
	return make_string_span(channel->schema ? channel->schema->name : "");
}

/* A channel without the key leaves the clock unset, so it accepts that of an existing topic. */
static bool read_clock(struct contract *contract, struct span map)
{
	struct span value;
	char *name;
	int clock;

	if (!map_find(map, KEY("clock"), &value))
		return true;
	name = span_strdup(value);
	clock = topicdev_clock_from_name(name);
	free(name);
	contract->options.clock = MAX(clock, TOPICDEV_CLOCK_UNSET);
	return clock >= 0;
}

static const char *read_stored_contract(struct contract *contract,
					const struct mcap_channel *channel)
{
	static const char *const keys[] = { KEY("encoding"), KEY("type"), KEY("schema_name") };
	struct topicdev_publisher_options *options = &contract->options;
	struct topicdev_type *type = &contract->type, stored = *type;
	const char **fields[] = { &type->encoding, &type->name, &type->schema_name };
	struct span map = channel->metadata, value;
	bool valid = true;

	if (map_get_number(map, KEY("format"), UINT64_MAX, &valid) > CONTRACT_FORMAT_LATEST)
		return "the recording format is newer than this topicctl supports; upgrade topicctl";
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (map_find(map, keys[i], &value))
			*fields[i] = contract->strings[i] = span_strdup(value);
	if (map_find(map, KEY("schema"), &value)) {
		type->schema = value.data;
		type->schema_size = value.size;
	}
	type->hash = map_get_number(map, KEY("hash"), UINT64_MAX, &valid);
	type->size = map_get_number(map, KEY("size"), UINT32_MAX, &valid);
	type->alignment = map_get_number(map, KEY("alignment"), UINT32_MAX, &valid);
	options->max_size = map_get_number(map, KEY("max_size"), UINT32_MAX, &valid);
	options->ceiling = map_get_number(map, KEY("ceiling"), UINT64_MAX, &valid);
	options->history = map_get_number(map, KEY("history"), UINT32_MAX, &valid);
	options->loans = map_get_number(map, KEY("loans"), UINT32_MAX, &valid);
	options->multi_publisher = map_get_number(map, KEY("multi_publisher"), 1, &valid);
	options->allow_blocking = map_get_number(map, KEY("allow_blocking"), 1, &valid);
	options->mode = map_get_number(map, KEY("mode"), 0777, &valid);
	contract->has_clock_offset = map_find(map, KEY("clock_offset"), &value);
	contract->clock_offset_ns = map_get_signed(map, KEY("clock_offset"), &valid);
	if (!valid)
		return "the recorded contract contains a malformed number";
	if (!read_clock(contract, map))
		return "the recorded clock is not unix, monotonic or device";

	if (!strings_equal(type->encoding, TOPICDEV_ENCODING_STRUCT) ||
	    !strings_equal(stored.encoding, TOPICDEV_ENCODING_CDR))
		return NULL;
	contract->struct_schema = contract_parse_schema(&stored);
	if (!contract->struct_schema || !topicdev_schema_root(contract->struct_schema)->size)
		return "the recorded schema does not describe a plain struct";
	return NULL;
}

/*
 * rosbag2 stores each publisher's QoS as YAML, with the durability as a name or a number. It does
 * not store which publisher sent a message, so a topic with several gets the maximum history.
 */
static uint32_t parse_rosbag_history(struct span qos)
{
	char *yaml = span_strdup(qos);
	const char *depth = strstr(yaml, "depth:");
	long history = 0;

	if (strstr(yaml, "durability: 1") || strstr(yaml, "durability: transient_local")) {
		history = depth ? strtol(strchr(depth, ':') + 1, NULL, 10) : 0;
		if (depth && strstr(depth + 1, "depth:"))
			history = MAX_ROSBAG_HISTORY;
		history = MIN(MAX(history, 1), MAX_ROSBAG_HISTORY);
	}
	free(yaml);
	return history;
}

bool contract_is_stored(const struct mcap_channel *channel)
{
	struct span version;

	return map_find(channel->metadata, KEY("format"), &version);
}

bool contract_lacks_definition(const struct mcap_channel *channel)
{
	const struct mcap_schema *schema = channel->schema;

	return strings_equal(channel->encoding, TOPICDEV_ENCODING_CDR) && schema && *schema->name &&
	       !schema->data.size && !strings_equal(schema->encoding, "ros2msg");
}

uint32_t contract_get_history(const struct mcap_channel *channel)
{
	struct span value;
	bool valid = true;

	if (contract_is_stored(channel))
		return map_get_number(channel->metadata, KEY("history"), UINT32_MAX, &valid);
	if (map_find(channel->metadata, BAG_QOS_KEY, &value))
		return parse_rosbag_history(value);
	/* A converted ROS 1 bag. */
	return map_find(channel->metadata, "latching", &value) &&
	       (span_equals(value, "1") || span_equals(value, "true"));
}

const char *contract_read(struct contract *contract, const struct mcap_channel *channel)
{
	struct topicdev_type *type = &contract->type;

	*contract = (struct contract){ .type = contract_get_stored_type(channel) };
	contract->from_topicctl = contract_is_stored(channel);
	if (contract->from_topicctl)
		return read_stored_contract(contract, channel);

	contract->options.history = contract_get_history(channel);
	if (contract_lacks_definition(channel))
		report_notice("%s is played without a schema: " MISSING_DEFINITION_FORMAT,
			      channel->topic, type->name);
	if (topicdev_type_complete(type)) {
		report_notice("%s is played without its schema: %s", channel->topic,
			      topicdev_last_error());
		*type = (struct topicdev_type){ .name = type->name, .encoding = type->encoding };
	}
	return NULL;
}

void contract_free(struct contract *contract)
{
	for (size_t i = 0; i < ARRAY_SIZE(contract->strings); i++)
		free(contract->strings[i]);
	topicdev_schema_free(contract->struct_schema);
}

uint64_t contract_get_source_time(const struct contract *contract,
				  const struct mcap_message *message)
{
	if (contract->has_clock_offset)
		return message->publish_time - contract->clock_offset_ns;
	/* The stored time is then the kernel's publish time, which has no device equivalent. */
	if (contract->options.clock == TOPICDEV_CLOCK_DEVICE)
		return 0;
	return message->publish_time ?: message->log_time;
}

bool contract_has_same_clock(const struct contract *a, const struct contract *b)
{
	return (a->options.clock ?: TOPICDEV_CLOCK_UNIX) ==
	       (b->options.clock ?: TOPICDEV_CLOCK_UNIX);
}

bool contract_has_same_type(const struct contract *a, const struct contract *b)
{
	return strings_equal(a->type.name, b->type.name) &&
	       strings_equal(a->type.encoding, b->type.encoding) && a->type.hash == b->type.hash &&
	       a->type.size == b->type.size && a->type.alignment == b->type.alignment;
}

bool contract_has_same_options(const struct contract *a, const struct contract *b)
{
	const struct topicdev_publisher_options *x = &a->options, *y = &b->options;

	return x->max_size == y->max_size && x->ceiling == y->ceiling && x->history == y->history &&
	       x->loans == y->loans && x->mode == y->mode &&
	       x->multi_publisher == y->multi_publisher && x->allow_blocking == y->allow_blocking &&
	       contract_has_same_clock(a, b);
}
