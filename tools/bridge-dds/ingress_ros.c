// SPDX-License-Identifier: MIT
#include <string.h>

#include "ingress_ros.h"
#include "log.h"
#include "names.h"
#include "ros_type.h"
#include "settings.h"

struct ros_source {
	struct proxy_source base;
	char *dds_type;
	char *type_name;
	/* The ALL_PUBLISHERS proxy has only created the topic, and has not published. */
	bool has_placeholder;

	/* Set by get_contract() */
	struct topicdev_topic *existing_topic;
	struct topicdev_topic new_contract;
	struct ros_mapping mapping;
	void *struct_buffer; /* holds one converted message */
};

static const char *get_topic_name(const struct ros_source *source)
{
	return source->base.group->local->name;
}

/* Returns the local topic if it has the source's type, in either encoding, or else NULL. */
static const struct topicdev_topic *find_existing_topic(struct ros_source *source)
{
	const char *name = get_topic_name(source);
	struct topicdev_topic *topic;

	free(source->existing_topic);
	source->existing_topic = NULL;
	ros_mapping_clear(&source->mapping);
	if (topicdev_describe(NULL, name, &topic))
		return NULL;
	source->existing_topic = topic;
	if (ros_supports_encoding(&topic->type) &&
	    ros_mapping_init(&source->mapping, name, &topic->type) &&
	    !strcmp(source->mapping.dds_type, source->dds_type))
		return topic;
	return NULL;
}

static const struct topicdev_topic *make_contract(struct ros_source *source)
{
	struct topicdev_topic *contract = &source->new_contract;
	const char *name = get_topic_name(source), *encoding;
	struct ros_mapping *mapping = &source->mapping;

	*contract = (struct topicdev_topic){
		.type = { .name = source->type_name, .encoding = TOPICDEV_ENCODING_CDR },
		.history = source->base.history,
		.multi_publisher = true,
	};
	ros_mapping_clear(mapping);
	mapping->schema = ros_find_schema(name, source->type_name);
	if (settings_is_struct(name) && !mapping->schema) {
		log_warning(name, "cannot publish as a struct: --msg-path has no %s.msg",
			    source->type_name);
		return NULL;
	}
	mapping->is_struct = settings_is_struct(name);
	encoding = mapping->is_struct ? TOPICDEV_ENCODING_STRUCT : TOPICDEV_ENCODING_CDR;
	if (mapping->schema && topicdev_schema_type(mapping->schema, encoding, &contract->type)) {
		log_warning(name, "cannot publish: %s", topicdev_last_error());
		mapping->is_struct = false;
		return NULL;
	}
	return contract;
}

static const struct topicdev_topic *get_contract(struct proxy_source *base)
{
	struct ros_source *source = (struct ros_source *)base;
	const struct topicdev_topic *contract =
		find_existing_topic(source) ?: make_contract(source);

	if (source->mapping.is_struct)
		source->struct_buffer = check_alloc(realloc(
			source->struct_buffer, topicdev_schema_root(source->mapping.schema)->size));
	return contract;
}

static bool convert_message(struct proxy_source *base, struct topicdev_outgoing *message)
{
	struct ros_source *source = (struct ros_source *)base;
	const struct topicdev_schema *schema = source->mapping.schema;
	int size;

	if (!source->mapping.is_struct)
		return true;
	size = topicdev_cdr_to_struct(schema, message->data, message->size, source->struct_buffer,
				      topicdev_schema_root(schema)->size);
	if (size < 0) {
		log_warning(get_topic_name(source), "a message from ROS 2 is not a valid %s: %s",
			    topicdev_schema_root(schema)->name, topicdev_last_error());
		return false;
	}
	message->data = source->struct_buffer;
	message->size = size;
	return true;
}

struct ros_source *ros_source_new(struct proxy_group *proxies, const char *dds_type,
				  uint32_t history)
{
	struct ros_source *source = check_alloc(malloc(sizeof(*source)));

	*source = (struct ros_source){
		.base = { .group = proxies,
			  .clock = TOPICDEV_CLOCK_UNIX,
			  .history = history,
			  .get_contract = get_contract,
			  .convert = convert_message },
		.dds_type = check_alloc(strdup(dds_type)),
		.type_name = ros_type_from_dds(dds_type) ?: check_alloc(strdup(dds_type)),
		.has_placeholder = true,
	};
	proxy_source_get_proxy(&source->base, ALL_PUBLISHERS);
	return source;
}

void ros_source_free(struct ros_source *source)
{
	proxy_source_remove_except(&source->base, NULL, 0);
	ros_mapping_clear(&source->mapping);
	free(source->dds_type);
	free(source->type_name);
	free(source->existing_topic);
	free(source->struct_buffer);
	free(source);
}

/* The cache holds messages in the local encoding, so @message is converted first. */
static bool is_duplicate(struct ros_source *source, struct topicdev_outgoing message)
{
	struct dedup_cache *cache = source->base.group->dedup_cache;

	return cache && message.source_time_ns && convert_message(&source->base, &message) &&
	       dedup_cache_test_and_add(cache, &message);
}

void ros_source_receive(struct ros_source *source, const struct opaque_sample *sample,
			uint64_t writer, bool is_durable, uint32_t history_index)
{
	int64_t time_ns = sample->base.timestamp.v;
	const struct topicdev_outgoing message = {
		.data = sample->bytes,
		.size = sample->size,
		.source_time_ns = time_ns > 0 ? time_ns : 0,
	};
	struct proxy_publisher *proxy;

	if (history_index == source->base.history + 1 && !dds_options.ros_history)
		log_warning(
			get_topic_name(source),
			"a ROS 2 publisher has a longer history than the topic's %u: use --ros-history",
			source->base.history);
	if (is_durable && source->has_placeholder)
		proxy_source_remove(&source->base, ALL_PUBLISHERS);
	source->has_placeholder = false;
	proxy = proxy_source_get_proxy(&source->base, is_durable ? writer : ALL_PUBLISHERS);
	if (is_durable && proxy_publisher_is_open(proxy) && is_duplicate(source, message)) {
		source->base.group->local->stats.duplicates++;
		proxy_publisher_retain(proxy, &message);
	} else {
		proxy_publisher_publish(proxy, &message, 1, history_index);
	}
}

void ros_source_remove_writer(struct ros_source *source, uint64_t writer)
{
	proxy_source_remove(&source->base, writer);
}
