// SPDX-License-Identifier: MIT
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include <dds/ddsrt/mh3.h>

#include "dedup_cache.h"
#include "local_topic.h"
#include "log.h"

/* A ROS 2 publisher's history may be deeper than the local topic's. */
#define EXTRA_ENTRIES 1024
/* The messages to load from the histories of all publishers of a multi-publisher topic. */
#define MULTI_PUBLISHER_DEPTH 1024

struct fingerprint {
	uint64_t time_ns;
	uint32_t size;
	uint32_t hash;
};

struct cache_entry {
	struct fingerprint fingerprint; /* must be first, for compare_fingerprints() */
	/* The copies in the history that dedup_cache_consume() has not matched yet */
	uint32_t unmatched_count;
};

struct dedup_cache {
	void *tree;
	size_t added_count;
	size_t capacity;
	struct cache_entry ring[];
};

static int compare_fingerprints(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct fingerprint));
}

static struct fingerprint get_fingerprint(const struct topicdev_outgoing *message)
{
	return (struct fingerprint){ .time_ns = message->source_time_ns,
				     .size = message->size,
				     .hash = ddsrt_mh3(message->data, message->size, 0) };
}

static struct cache_entry *find_entry(const struct dedup_cache *cache,
				      const struct fingerprint *fingerprint)
{
	struct cache_entry **found = tfind(fingerprint, &cache->tree, compare_fingerprints);

	return found ? *found : NULL;
}

static struct cache_entry *add_entry(struct dedup_cache *cache,
				     const struct fingerprint *fingerprint)
{
	struct cache_entry *entry = &cache->ring[cache->added_count % cache->capacity];

	if (cache->added_count++ >= cache->capacity)
		tdelete(entry, &cache->tree, compare_fingerprints);
	*entry = (struct cache_entry){ .fingerprint = *fingerprint };
	check_alloc(tsearch(entry, &cache->tree, compare_fingerprints));
	return entry;
}

static void load_history(struct dedup_cache *cache, struct topicdev_subscriber *subscriber,
			 enum topicdev_clock clock)
{
	const struct topicdev_message *message;

	while (topicdev_receive(subscriber, &message, 0) == 1) {
		struct fingerprint fingerprint = get_fingerprint(&(struct topicdev_outgoing){
			.data = message->data,
			.size = message->size,
			.source_time_ns = clock == TOPICDEV_CLOCK_DEVICE ?
						  message->source_time_ns :
						  topicdev_convert_time(message->source_time_ns,
									clock, TOPICDEV_CLOCK_UNIX),
		});
		struct cache_entry *entry =
			find_entry(cache, &fingerprint) ?: add_entry(cache, &fingerprint);

		entry->unmatched_count++;
		topicdev_release(message);
	}
}

struct dedup_cache *dedup_cache_open(const struct topicdev_topic *topic)
{
	const struct topicdev_subscriber_options options = {
		.name = BRIDGE_ENDPOINT_NAME,
		.max_bytes = TOPICDEV_FAIR_SHARE,
		.depth = MAX(topic->history, topic->multi_publisher ? MULTI_PUBLISHER_DEPTH : 1),
		.max_held = 1,
		.history = topic->history,
		.passive = true,
	};
	size_t capacity = (size_t)options.depth + EXTRA_ENTRIES;
	struct topicdev_subscriber *subscriber;
	struct dedup_cache *cache;

	if (topicdev_subscriber_open(&subscriber, topic->name, &options)) {
		log_warning(topic->name,
			    "cannot read the history, so messages may be duplicated: %s",
			    topicdev_last_error());
		return NULL;
	}
	topicdev_set_subscribed(subscriber, false);
	cache = check_alloc(calloc(1, sizeof(*cache) + capacity * sizeof(struct cache_entry)));
	cache->capacity = capacity;
	load_history(cache, subscriber, topic->clock);
	topicdev_subscriber_close(subscriber);
	return cache;
}

static void free_nothing(void *entry)
{
	(void)entry;
}

void dedup_cache_close(struct dedup_cache *cache)
{
	if (!cache)
		return;
	tdestroy(cache->tree, free_nothing);
	free(cache);
}

bool dedup_cache_consume(struct dedup_cache *cache, const struct topicdev_outgoing *message)
{
	struct fingerprint fingerprint = get_fingerprint(message);
	struct cache_entry *entry = find_entry(cache, &fingerprint);

	if (!entry || !entry->unmatched_count)
		return false;
	entry->unmatched_count--;
	return true;
}

bool dedup_cache_test_and_add(struct dedup_cache *cache, const struct topicdev_outgoing *message)
{
	struct fingerprint fingerprint = get_fingerprint(message);

	if (find_entry(cache, &fingerprint))
		return true;
	add_entry(cache, &fingerprint);
	return false;
}
