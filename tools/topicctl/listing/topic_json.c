// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <topicdev/schema.h>

#include "topic_json.h"

void json_append_topic(struct buffer *json, const struct topicdev_topic *topic)
{
	json_append_text(json, "name", topic->name);
	json_append_text(json, "domain", topic->domain);
	json_append_flag(json, "exists", topic->id);
	json_append_flag(json, "service", topic->service);
	json_append_text(json, "type", topic->type.name);
	json_append_text(json, "encoding", topic->type.encoding);
	json_append_text(json, "clock", topicdev_clock_name(topic->clock));
	json_append_count(json, "publishers", topic->publishers);
	json_append_count(json, "subscribers", topic->subscribers);
	json_append_count(json, "passive", topic->passive);
	json_append_count(json, "waiting", topic->waiting);
	json_append_count(json, "messages", topic->messages);
	json_append_count(json, "bytes", topic->bytes);
	json_append_count(json, "last_publish_time", topic->last_publish_ns);
	json_append_count(json, "pool_bytes", topic->pool_bytes);
}

void json_append_rate(struct buffer *json, struct topic_rate rate)
{
	json_append_number(json, "hz", round(rate.hz * 1000) / 1000);
	json_append_count(json, "bytes_per_second", llround(rate.bytes_per_second));
}

void json_append_endpoint_counts(struct buffer *json, const struct topicdev_topic *topic,
				 const struct endpoint_list *endpoints)
{
	uint64_t weak_count = 0, group_count = 0;

	for_each_endpoint(endpoint, endpoints) {
		if (endpoint->state != TOPICDEV_ATTACHED)
			continue;
		weak_count += subscriber_is_weak(endpoint) && !endpoint->group;
		group_count += endpoint->group;
	}
	json_append_count(json, "weak", weak_count);
	if (topic->service)
		json_append_count(json, "queued_calls", count_queued_calls(endpoints));
	else
		json_append_count(json, "queue_groups", group_count);
}

static void json_append_backlog(struct buffer *json, const struct topicdev_status *endpoint)
{
	json_append_count(json, "queued", endpoint->queued);
	json_append_count(json, "oldest_queued_time", endpoint->oldest_queued_ns);
	json_append_count(json, "lag_ns", subscriber_get_lag_ns(endpoint));
}

static void json_append_queue(struct buffer *json, const struct topicdev_status *subscriber)
{
	json_append_flag(json, "passive", subscriber->passive);
	json_append_flag(json, "weak", subscriber_is_weak(subscriber));
	json_append_text(json, "policy", topicdev_policy_name(subscriber->policy));
	json_append_count(json, "depth", subscriber->depth);
	json_append_count(json, "peak", subscriber->peak);
	json_append_count(json, "offered", subscriber->offered);
	json_append_count(json, "received", subscriber->received);
	json_append_backlog(json, subscriber);
	json_append_count(json, "rejected", subscriber->rejected);
	json_append_count(json, "dropped", subscriber->dropped);
	json_append_count(json, "overwritten", subscriber->overwritten);
	json_append_count(json, "held", subscriber->held);
	json_append_count(json, "max_held", subscriber->max_held);
	json_append_count(json, "pinned_bytes", subscriber->pinned_bytes);
	json_append_count(json, "max_bytes", subscriber->max_bytes);
}

static void json_append_counters(struct buffer *json, const struct topicdev_status *endpoint,
				 enum endpoint_kind kind, const struct endpoint_list *endpoints)
{
	switch (kind) {
	case ENDPOINT_PUBLISHER:
		json_append_count(json, "published", endpoint->published);
		json_append_count(json, "overflowed", endpoint->overflowed);
		json_append_count(json, "loans", endpoint->held);
		break;
	case ENDPOINT_SERVER:
		json_append_count(json, "replies", endpoint->published);
		json_append_count(json, "open_requests", endpoint->held);
		json_append_backlog(json, endpoint);
		break;
	case ENDPOINT_CLIENT:
		json_append_count(json, "calls", endpoint->published);
		json_append_count(json, "pending_calls", client_count_pending_calls(endpoint));
		json_append_count(json, "max_calls", endpoint->depth);
		json_append_backlog(json, endpoint);
		break;
	case ENDPOINT_MEMBER:
		/* The queue and its losses belong to the group. */
		json_append_count(json, "group_id", endpoint->group_id);
		json_append_count(json, "received", endpoint->received);
		json_append_count(json, "held", endpoint->held);
		json_append_count(json, "max_held", endpoint->max_held);
		json_append_count(json, "pinned_bytes", endpoint->pinned_bytes);
		break;
	case ENDPOINT_GROUP:
		json_append_count(json, "members", count_group_members(endpoints, endpoint->id));
		json_append_queue(json, endpoint);
		break;
	case ENDPOINT_SUBSCRIBER:
		json_append_queue(json, endpoint);
		break;
	}
}

void json_append_endpoints(struct buffer *json, const struct topicdev_topic *topic,
			   const struct endpoint_list *endpoints)
{
	static const char *const role_names[] = {
		[ENDPOINT_PUBLISHER] = "publisher", [ENDPOINT_SUBSCRIBER] = "subscriber",
		[ENDPOINT_GROUP] = "group",	    [ENDPOINT_MEMBER] = "member",
		[ENDPOINT_SERVER] = "server",	    [ENDPOINT_CLIENT] = "client",
	};

	json_append_key(json, "endpoints");
	buffer_add_string(json, "[");
	for_each_endpoint(endpoint, endpoints) {
		enum endpoint_kind kind = endpoint_get_kind(endpoint, topic->service);

		json_append_comma(json);
		buffer_add_string(json, "{");
		json_append_text(json, "role", role_names[kind]);
		json_append_count(json, "id", endpoint->id);
		json_append_text(json, "name", endpoint->name);
		json_append_text(json, "node", endpoint->node);
		json_append_count(json, "pid", endpoint->pid);
		json_append_count(json, "uid", endpoint->uid);
		json_append_text(json, "state", endpoint_describe_state(endpoint));
		json_append_counters(json, endpoint, kind, endpoints);
		if (endpoint->state == TOPICDEV_REFUSED) {
			json_append_text(json, "refusal", subscriber_describe_refusal(endpoint));
			json_append_text(json, "conflict", endpoint->conflict);
		}
		buffer_add_string(json, "}");
	}
	buffer_add_string(json, "]");
}

void json_append_layout(struct buffer *json, const struct topicdev_type *type)
{
	char hash[17];

	/* The hash is a string because many JSON parsers round 64-bit numbers. */
	snprintf(hash, sizeof(hash), "%016" PRIx64, type->hash);
	json_append_text(json, "type_hash", type->hash ? hash : NULL);
	json_append_count(json, "fixed_size", type->size);
	json_append_count(json, "alignment", type->alignment);
	json_append_text(json, "schema_name", type->schema_name);
	json_append_count(json, "schema_size", type->schema_size);
}

/* Returns false unless @type has a valid ROS 2 definition. */
static bool get_ros_hash(const struct topicdev_type *type, char hash[TOPICDEV_ROS_HASH_SIZE])
{
	const char *name = type->schema_name && *type->schema_name ? type->schema_name : type->name;
	struct topicdev_schema *schema;
	int err;

	if (!type->schema_size || (strcmp(type->encoding, TOPICDEV_ENCODING_CDR) != 0 &&
				   strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT) != 0))
		return false;
	err = topicdev_schema_parse(name, type->schema, type->schema_size, &schema);
	if (!err)
		err = topicdev_schema_get_ros_hash(schema, hash);
	topicdev_schema_free(schema);
	return !err;
}

void json_append_type(struct buffer *json, const struct topicdev_type *type)
{
	char ros_hash[TOPICDEV_ROS_HASH_SIZE];

	json_append_text(json, "type", type->name);
	json_append_text(json, "encoding", type->encoding);
	json_append_layout(json, type);
	json_append_text(json, "ros_hash", get_ros_hash(type, ros_hash) ? ros_hash : NULL);
}

void json_append_schema(struct buffer *json, const struct topicdev_type *type)
{
	json_append_text_or_hex(json, "schema", "schema_hex", type->schema, type->schema_size);
}

void json_append_service_types(struct buffer *json, const struct topicdev_type *service_type,
			       bool with_schemas)
{
	struct topicdev_type types[2];

	if (topicdev_split_service_type(service_type, &types[0], &types[1]))
		return;
	for (int i = 0; i < 2; i++) {
		json_append_key(json, i ? "reply" : "request");
		buffer_add_string(json, "{");
		json_append_type(json, &types[i]);
		if (with_schemas)
			json_append_schema(json, &types[i]);
		buffer_add_string(json, "}");
	}
}
