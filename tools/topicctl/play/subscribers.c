// SPDX-License-Identifier: MIT
#include "cli/report.h"
#include "subscribers.h"
#include "util/text.h"

struct endpoint_snapshot take_endpoint_snapshot(const char *topic)
{
	struct endpoint_snapshot snapshot = {};

	snapshot.count = topicdev_endpoints(NULL, topic, &snapshot.items);
	return snapshot.count < 0 ? (struct endpoint_snapshot){} : snapshot;
}

bool has_subscriber(const char *topic)
{
	struct endpoint_snapshot snapshot = take_endpoint_snapshot(topic);
	bool found = false;

	for_each_endpoint_of(endpoint, &snapshot)
		found |= endpoint->role == TOPICDEV_SUBSCRIBER;
	free(snapshot.items);
	return found;
}

char *describe_subscriber(const char *name, const char *node, int pid, const char *topic)
{
	if (node[0])
		return text_format("the subscriber '%s' (node '%s', pid %d) of %s", name, node, pid,
				   topic);
	return text_format("the subscriber '%s' (pid %d) of %s", name, pid, topic);
}

static void report_refusal(struct output_topic *topic, const struct topicdev_status *subscriber)
{
	char *description;

	for (size_t i = 0; i < topic->refused_count; i++)
		if (buffer_items(&topic->refused_ids, uint64_t)[i] == subscriber->id)
			return;
	buffer_add(&topic->refused_ids, &subscriber->id, sizeof(subscriber->id));
	topic->refused_count++;

	description = describe_subscriber(subscriber->name, subscriber->node, subscriber->pid,
					  topic->name);
	if (subscriber->conflict)
		report_error("play: %s is refused: it requires another %s than the recording has",
			     description, subscriber->conflict);
	else if (subscriber->error)
		report_error("play: %s is refused: %s", description,
			     strerror(abs(subscriber->error)));
	else
		report_error("play: %s was refused, and has left", description);
	free(description);
}

static bool contains_endpoint(const struct endpoint_snapshot *snapshot, uint64_t id)
{
	for_each_endpoint_of(endpoint, snapshot)
		if (endpoint->id == id)
			return true;
	return false;
}

static bool is_counted_peer(const struct topicdev_status *endpoint)
{
	return endpoint->role == TOPICDEV_SUBSCRIBER && endpoint->enabled && !endpoint->passive;
}

void report_refused_subscribers(struct output_topic *topic, const struct endpoint_snapshot *before,
				struct topicdev_publisher *publisher)
{
	struct endpoint_snapshot after = take_endpoint_snapshot(topic->name);
	struct topicdev_peers peers;

	for_each_endpoint_of(endpoint, &after)
		if (endpoint->state == TOPICDEV_REFUSED)
			report_refusal(topic, endpoint);
	/* A subscriber that has vanished without a departure from the topic never attached. */
	if (before && publisher && topicdev_publisher_peers(publisher, &peers) >= 0 &&
	    !peers.left && !peers.died)
		for_each_endpoint_of(endpoint, before)
			if (is_counted_peer(endpoint) && !contains_endpoint(&after, endpoint->id))
				report_refusal(topic, endpoint);
	free(after.items);
}
