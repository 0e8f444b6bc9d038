/* SPDX-License-Identifier: MIT */
/*
 * Detects messages that were already published on a topic, by their source time, size and hash. The
 * cache is loaded from the topic's history, so a restarted bridge needs no state file.
 */
#ifndef BRIDGE_DDS_DEDUP_CACHE_H
#define BRIDGE_DDS_DEDUP_CACHE_H

#include <topicdev.h>

struct dedup_cache;

/* Loads the history of @topic. Returns NULL after logging a warning. */
struct dedup_cache *dedup_cache_open(const struct topicdev_topic *topic);

/* Accepts NULL. */
void dedup_cache_close(struct dedup_cache *cache);

/* Returns whether @message was in the topic's history. Each message there matches only once. */
bool dedup_cache_consume(struct dedup_cache *cache, const struct topicdev_outgoing *message);

/* Adds @message, evicting the oldest entry if necessary. Returns whether it was already present. */
bool dedup_cache_test_and_add(struct dedup_cache *cache, const struct topicdev_outgoing *message);

#endif
