// SPDX-License-Identifier: MIT
#include <topicdev/discovery.h>

#include "publisher_index.h"

/* The number of departed publishers whose history a topic keeps. */
#define MAX_DEPARTED_PUBLISHERS 32

struct publisher_entry {
	uint64_t id;
	uint64_t last_publish_time;
};

static bool contains_endpoint(const struct topicdev_status *endpoints, int count, uint64_t id)
{
	for (int i = 0; i < count; i++)
		if (endpoints[i].id == id)
			return true;
	return false;
}

/* Returns the departed publisher that published least recently, or NULL if too few have departed. */
static struct publisher_entry *find_reusable_entry(const struct topic_stats *stats)
{
	struct publisher_entry *entries = buffer_items(&stats->publishers, struct publisher_entry);
	size_t count = buffer_count(&stats->publishers, struct publisher_entry), departed_count = 0;
	struct publisher_entry *oldest = NULL;
	struct topicdev_status *endpoints;
	int endpoint_count;

	if (count <= MAX_DEPARTED_PUBLISHERS)
		return NULL;
	endpoint_count = topicdev_endpoints(NULL, stats->topic, &endpoints);
	if (endpoint_count < 0)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (contains_endpoint(endpoints, endpoint_count, entries[i].id))
			continue;
		departed_count++;
		if (!oldest || entries[i].last_publish_time < oldest->last_publish_time)
			oldest = &entries[i];
	}
	free(endpoints);
	return departed_count > MAX_DEPARTED_PUBLISHERS ? oldest : NULL;
}

static struct publisher_entry *find_entry(const struct topic_stats *stats, uint64_t id)
{
	struct publisher_entry *entries = buffer_items(&stats->publishers, struct publisher_entry);

	for (size_t i = 0; i < buffer_count(&stats->publishers, struct publisher_entry); i++)
		if (entries[i].id == id)
			return &entries[i];
	return NULL;
}

unsigned int get_publisher_index(struct topic_stats *stats, const struct topicdev_message *message)
{
	struct publisher_entry *entry =
		find_entry(stats, message->publisher) ?: find_reusable_entry(stats);

	if (!entry)
		entry = buffer_append(&stats->publishers, struct publisher_entry);
	*entry = (struct publisher_entry){ message->publisher, message->publish_time_ns };
	return entry - buffer_items(&stats->publishers, struct publisher_entry);
}
