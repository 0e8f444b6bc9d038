/* SPDX-License-Identifier: MIT */
/* The local side of a route: its endpoints, and which of them belong to a bridge. */
#ifndef BRIDGE_DDS_LOCAL_TOPIC_H
#define BRIDGE_DDS_LOCAL_TOPIC_H

#include <pthread.h>

#include <topicdev.h>

#include "stats.h"

/* The endpoint name of every publisher and subscriber that a DDS bridge opens. */
#define BRIDGE_ENDPOINT_NAME "bridge-dds"

/* The state that all threads of one route share. */
struct local_topic {
	char *name;
	struct topic_stats stats;

	/* This bridge's publishers, including closed ones, whose messages may still be queued. */
	pthread_mutex_t lock;
	uint64_t *proxy_ids;
	size_t proxy_count;
};

/* Does not count the endpoints of bridges. */
struct local_presence {
	bool has_publishers;
	bool has_subscribers;
	bool has_blocking_subscribers;
	bool has_detached_subscribers; /* still draining the previous topic */
	bool has_clients;
	bool has_servers; /* including those that only finish their requests */
	bool has_offering_servers;
};

enum publisher_origin {
	ORIGIN_APPLICATION,
	ORIGIN_BRIDGE,
	ORIGIN_UNKNOWN, /* the publisher has closed */
};

struct local_presence local_topic_get_presence(const struct local_topic *topic);
enum publisher_origin local_topic_get_origin(struct local_topic *topic, uint64_t publisher_id);

/* Stores the IDs of at most @capacity publishers that are not bridges, and returns their number. */
size_t local_topic_list_publishers(const struct local_topic *topic, uint64_t *ids, size_t capacity);

static inline bool contains_id(const uint64_t *ids, size_t count, uint64_t id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

/* Opens a weak publisher with @contract. Returns the result of topicdev_publisher_open(). */
int local_topic_open_publisher(struct local_topic *topic, const struct topicdev_topic *contract,
			       struct topicdev_publisher **publisher);

/* Returns whether each publisher of @topic has its own history. */
static inline bool has_history_per_publisher(const struct topicdev_topic *topic)
{
	return topic->multi_publisher && topic->history;
}

#endif
