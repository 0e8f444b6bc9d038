// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "local_topic.h"
#include "log.h"

static bool is_bridge_endpoint(const struct topicdev_status *endpoint)
{
	return !strcmp(endpoint->name, BRIDGE_ENDPOINT_NAME);
}

static int list_endpoints(const struct local_topic *topic, struct topicdev_status **endpoints)
{
	int count = topicdev_endpoints(NULL, topic->name, endpoints);

	if (count >= 0)
		return count;
	if (count != -ENOENT)
		log_warning(topic->name, "cannot list the endpoints: %s", topicdev_last_error());
	*endpoints = NULL;
	return 0;
}

static bool is_application_publisher(const struct topicdev_status *endpoint)
{
	return endpoint->role == TOPICDEV_PUBLISHER && endpoint->state == TOPICDEV_ATTACHED &&
	       endpoint->enabled && !is_bridge_endpoint(endpoint);
}

/*
 * A refused subscriber counts too. Otherwise the ingress would stop, its topic would end, and the
 * subscriber would wait again and restart the ingress, in an endless cycle.
 */
static bool is_application_subscriber(const struct topicdev_status *endpoint)
{
	return endpoint->role == TOPICDEV_SUBSCRIBER && endpoint->state != TOPICDEV_CLOSED &&
	       endpoint->state != TOPICDEV_SHUT_DOWN && endpoint->enabled &&
	       !is_bridge_endpoint(endpoint);
}

static bool is_service(const struct local_topic *topic)
{
	struct topicdev_topic *description;
	bool result;

	if (topicdev_describe(NULL, topic->name, &description))
		return false;
	result = description->service;
	free(description);
	return result;
}

struct local_presence local_topic_get_presence(const struct local_topic *topic)
{
	struct local_presence presence = {};
	struct topicdev_status *endpoints;
	int count = list_endpoints(topic, &endpoints);
	bool has_any_publisher = false;

	for (int i = 0; i < count; i++) {
		if (endpoints[i].client) {
			presence.has_clients |= is_application_subscriber(&endpoints[i]);
			continue;
		}
		has_any_publisher |= endpoints[i].role == TOPICDEV_PUBLISHER &&
				     !is_bridge_endpoint(&endpoints[i]);
		presence.has_publishers |= is_application_publisher(&endpoints[i]);
		presence.has_subscribers |= is_application_subscriber(&endpoints[i]);
		presence.has_blocking_subscribers |= is_application_subscriber(&endpoints[i]) &&
						     endpoints[i].state != TOPICDEV_REFUSED &&
						     endpoints[i].policy == TOPICDEV_BLOCK;
		presence.has_detached_subscribers |= is_application_subscriber(&endpoints[i]) &&
						     endpoints[i].state == TOPICDEV_DETACHED;
	}
	free(endpoints);
	/* A server is listed as a publisher. */
	if (has_any_publisher && is_service(topic)) {
		presence.has_servers = true;
		presence.has_offering_servers = presence.has_publishers;
		presence.has_publishers = false;
	}
	return presence;
}

size_t local_topic_list_publishers(const struct local_topic *topic, uint64_t *ids, size_t capacity)
{
	struct topicdev_status *endpoints;
	int count = list_endpoints(topic, &endpoints);
	size_t id_count = 0;

	for (int i = 0; i < count && id_count < capacity; i++)
		if (is_application_publisher(&endpoints[i]))
			ids[id_count++] = endpoints[i].id;
	free(endpoints);
	return id_count;
}

enum publisher_origin local_topic_get_origin(struct local_topic *topic, uint64_t publisher_id)
{
	enum publisher_origin origin = ORIGIN_UNKNOWN;
	struct topicdev_status *endpoints;
	int count = list_endpoints(topic, &endpoints);

	for (int i = 0; i < count; i++)
		if (endpoints[i].id == publisher_id)
			origin = is_bridge_endpoint(&endpoints[i]) ? ORIGIN_BRIDGE :
								     ORIGIN_APPLICATION;
	free(endpoints);

	pthread_mutex_lock(&topic->lock);
	for (size_t i = 0; origin == ORIGIN_UNKNOWN && i < topic->proxy_count; i++)
		if (topic->proxy_ids[i] == publisher_id)
			origin = ORIGIN_BRIDGE;
	pthread_mutex_unlock(&topic->lock);
	return origin;
}

static void add_proxy_id(struct local_topic *topic, struct topicdev_publisher *publisher)
{
	struct topicdev_status status = {};

	topicdev_publisher_status(publisher, &status);
	pthread_mutex_lock(&topic->lock);
	topic->proxy_ids = check_alloc(
		reallocarray(topic->proxy_ids, topic->proxy_count + 1, sizeof(status.id)));
	topic->proxy_ids[topic->proxy_count++] = status.id;
	pthread_mutex_unlock(&topic->lock);
}

int local_topic_open_publisher(struct local_topic *topic, const struct topicdev_topic *contract,
			       struct topicdev_publisher **publisher)
{
	const struct topicdev_publisher_options options = {
		.name = BRIDGE_ENDPOINT_NAME,
		.type = &contract->type,
		.ceiling = contract->ceiling,
		.max_size = contract->max_size,
		.history = contract->history,
		.loans = contract->loans,
		.mode = contract->mode,
		.multi_publisher = contract->multi_publisher,
		.allow_blocking = contract->allow_blocking,
		.replace = true,
		.clock = contract->clock,
		.weak = true,
	};
	int err = topicdev_publisher_open(publisher, topic->name, &options);

	if (!err)
		add_proxy_id(topic, *publisher);
	return err;
}
