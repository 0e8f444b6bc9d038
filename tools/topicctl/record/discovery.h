/* SPDX-License-Identifier: MIT */
/*
 * Subscribes to the selected topics as they are created. Named topics use listeners too, because a
 * plain subscriber would miss the first messages of a topic that replaces another.
 */
#ifndef TOPICCTL_RECORD_DISCOVERY_H
#define TOPICCTL_RECORD_DISCOVERY_H

#include <topicdev/discovery.h>

#include "recording/topic_stats.h"

struct topic_listener {
	struct topicdev_listener *handle;
	const char *name; /* NULL: every selected topic that has no listener of its own */
};

struct discovery {
	/* Set by the caller. */
	struct stats_table *stats_table; /* receives the errors of unreadable topics */
	struct topicdev_subscriber_options options;
	/* Takes ownership of @subscriber. @joined_late means that it missed the start of @topic. */
	void (*on_topic)(void *context, struct topicdev_subscriber *subscriber,
			 const struct topicdev_topic *topic, bool joined_late);
	bool (*is_subscribed)(void *context, uint64_t topic_id);
	void *context;

	struct buffer listeners; /* of struct topic_listener */
	bool has_named_listeners;
};

#define for_each_listener(l, discovery)                                                           \
	for (const struct topic_listener *l =                                                     \
		     buffer_items(&(discovery)->listeners, struct topic_listener);                \
	     l && (const uint8_t *)l < (discovery)->listeners.data + (discovery)->listeners.size; \
	     l++)

/*
 * Without @match_unnamed, only the topics that the selection names are discovered. On failure,
 * reports the error and returns false. Close @discovery in both cases.
 */
bool discovery_open(struct discovery *discovery, bool match_unnamed);
void discovery_close(struct discovery *discovery);

/* Calls on_topic() for each new topic. Does not block. */
void discovery_poll(const struct discovery *discovery);

/* Reports that a topic cannot be recorded and stores @cause, unless @stats already has an error. */
void report_unreadable_topic(struct topic_stats *stats, const char *cause);

#endif
