// SPDX-License-Identifier: MIT
#include <search.h>
#include <sys/queue.h>

#include "latch_cache.h"
#include "util/text.h"
#include "util/units.h"

#define LOG_TIME_OFFSET (MCAP_RECORD_PREFIX_SIZE + 6) /* in a Message record */

struct cached_message {
	TAILQ_ENTRY(cached_message) cache_link;
	STAILQ_ENTRY(cached_message) latch_link;
	struct latch *latch;
	size_t size;
	uint8_t record[];
};

struct latch {
	char *key;
	STAILQ_HEAD(, cached_message) messages;
	uint32_t count;
};

struct latched_channel {
	struct latch *latch;
	uint32_t depth;
	uint32_t remaining_count; /* the channel's unprocessed messages in the current chunk */
};

struct mcap_latch_cache {
	void *tree; /* of struct latch */
	TAILQ_HEAD(, cached_message) messages;
	size_t bytes, max_bytes;
	mcap_warning_handler on_warning; /* cleared after the first warning */
	struct latched_channel channels[MCAP_ID_COUNT];
};

struct mcap_latch_cache *mcap_latch_cache_create(size_t max_bytes, mcap_warning_handler on_warning)
{
	struct mcap_latch_cache *cache = check_alloc(calloc(1, sizeof(*cache)));

	TAILQ_INIT(&cache->messages);
	cache->max_bytes = max_bytes;
	cache->on_warning = on_warning;
	return cache;
}

static void free_latch(void *item)
{
	struct latch *latch = item;

	for (struct cached_message *message = STAILQ_FIRST(&latch->messages), *next; message;
	     message = next) {
		next = STAILQ_NEXT(message, latch_link);
		free(message);
	}
	free(latch->key);
	free(latch);
}

void mcap_latch_cache_free(struct mcap_latch_cache *cache)
{
	if (cache)
		tdestroy(cache->tree, free_latch);
	free(cache);
}

static int compare_latches(const void *a, const void *b)
{
	return strcmp(((const struct latch *)a)->key, ((const struct latch *)b)->key);
}

void mcap_latch_cache_add_channel(struct mcap_latch_cache *cache, uint16_t channel_id,
				  const char *key, uint32_t depth)
{
	struct latched_channel *channel = &cache->channels[channel_id];
	struct latch *latch;

	if (channel->latch)
		return;
	latch = check_alloc(calloc(1, sizeof(*latch)));
	latch->key = check_alloc(strdup(key));
	STAILQ_INIT(&latch->messages);
	channel->latch =
		*(struct latch **)check_alloc(tsearch(latch, &cache->tree, compare_latches));
	channel->depth = depth;
	if (channel->latch != latch)
		free_latch(latch);
}

static void evict_oldest(struct mcap_latch_cache *cache, struct latch *latch)
{
	struct cached_message *message = STAILQ_FIRST(&latch->messages);

	STAILQ_REMOVE_HEAD(&latch->messages, latch_link);
	TAILQ_REMOVE(&cache->messages, message, cache_link);
	latch->count--;
	cache->bytes -= sizeof(*message) + message->size;
	free(message);
}

static void warn_overflow(struct mcap_latch_cache *cache)
{
	char *warning;

	if (!cache->on_warning)
		return;
	warning = text_format("latched messages exceed %s, so later parts omit the largest",
			      format_size((double)cache->max_bytes).text);
	cache->on_warning(warning);
	cache->on_warning = NULL;
	free(warning);
}

/* Returns the latch with the oldest superseded message, or else with the largest message. */
static struct latch *choose_victim(struct mcap_latch_cache *cache)
{
	const struct cached_message *message, *largest = TAILQ_FIRST(&cache->messages);

	TAILQ_FOREACH(message, &cache->messages, cache_link) {
		if (message->latch->count > 1)
			return message->latch;
		if (message->size > largest->size)
			largest = message;
	}
	warn_overflow(cache);
	return largest->latch;
}

static void add_message(struct mcap_latch_cache *cache, const struct latched_channel *channel,
			struct span record)
{
	struct cached_message *message = check_alloc(malloc(sizeof(*message) + record.size));
	struct latch *latch = channel->latch;

	message->latch = latch;
	message->size = record.size;
	memcpy(message->record, record.data, record.size);
	STAILQ_INSERT_TAIL(&latch->messages, message, latch_link);
	TAILQ_INSERT_TAIL(&cache->messages, message, cache_link);
	latch->count++;
	cache->bytes += sizeof(*message) + message->size;

	while (latch->count > channel->depth)
		evict_oldest(cache, latch);
	while (cache->bytes > cache->max_bytes)
		evict_oldest(cache, choose_victim(cache));
}

static bool is_active(const struct latched_channel *channel)
{
	return channel->latch && (channel->depth || channel->latch->count);
}

void mcap_latch_cache_update(struct mcap_latch_cache *cache, const struct mcap_chunk *chunk)
{
	const struct mcap_chunk_channel *chunk_channels =
		buffer_items(&chunk->channels, struct mcap_chunk_channel);
	struct span remaining = chunk->records, body;
	bool has_active_channel = false;
	uint8_t opcode;

	for (size_t i = 0; i < buffer_count(&chunk->channels, struct mcap_chunk_channel); i++) {
		cache->channels[chunk_channels[i].id].remaining_count =
			chunk_channels[i].message_count;
		has_active_channel |= is_active(&cache->channels[chunk_channels[i].id]);
	}
	while (has_active_channel && take_record(&remaining, &opcode, &body)) {
		struct latched_channel *channel = &cache->channels[load_uint(body.data, 2)];

		/* Do not copy a message that later messages in this chunk would evict. */
		if (--channel->remaining_count < MAX(channel->depth, 1) && is_active(channel))
			add_message(cache, channel, get_enclosing_record(body));
	}
}

void mcap_latch_cache_export(const struct mcap_latch_cache *cache, uint64_t log_time,
			     struct buffer *records)
{
	const struct cached_message *message;

	TAILQ_FOREACH(message, &cache->messages, cache_link) {
		uint8_t *record = buffer_extend(records, message->size);

		memcpy(record, message->record, message->size);
		store_uint(record + LOG_TIME_OFFSET, log_time, 8);
	}
}
