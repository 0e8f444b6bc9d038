/* SPDX-License-Identifier: MIT */
/*
 * Private to this library: the newest messages of latched channels, which each part of a split
 * recording begins with.
 */
#ifndef MCAP_LATCH_CACHE_H
#define MCAP_LATCH_CACHE_H

#include "chunk.h"
#include "warning.h"

struct mcap_latch_cache;

/*
 * The cache holds at most @max_bytes. It evicts the newest message of a latch only as a last
 * resort, and calls @on_warning, which may be NULL, the first time.
 */
struct mcap_latch_cache *mcap_latch_cache_create(size_t max_bytes, mcap_warning_handler on_warning);
void mcap_latch_cache_free(struct mcap_latch_cache *cache);

/*
 * Channels with the same @key share one list of messages, called a latch. A message on this
 * channel trims the latch to its newest @depth messages. This function may run concurrently with
 * the functions below, provided that they have not yet been given a message of this channel.
 */
void mcap_latch_cache_add_channel(struct mcap_latch_cache *cache, uint16_t channel_id,
				  const char *key, uint32_t depth);

void mcap_latch_cache_update(struct mcap_latch_cache *cache, const struct mcap_chunk *chunk);

/* Appends the cached Message records to @records, oldest first, with @log_time as the log time. */
void mcap_latch_cache_export(const struct mcap_latch_cache *cache, uint64_t log_time,
			     struct buffer *records);

#endif
