// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "discovery.h"
#include "recording/selection.h"

/* The number of new topics that a listener queues. 4096 is the module's maximum. */
#define WILDCARD_BACKLOG 4096
#define NAMED_BACKLOG 8

/* Listeners are limited for each user, so more names than this share one wildcard listener. */
#define MAX_NAMED_LISTENERS 32

/* The name under which an error is stored if the topic's name is unknown. */
#define UNKNOWN_TOPICS "*"

void report_unreadable_topic(struct topic_stats *stats, const char *cause)
{
	if (stats->error)
		return;
	stats->error = check_alloc(strdup(cause));
	report_error("record %s: %s", stats->topic, cause);
}

static bool listener_matches(const struct discovery *discovery,
			     const struct topic_listener *listener, const char *topic)
{
	if (listener->name)
		return !strcmp(topic, listener->name);
	return selection_matches(topic) &&
	       !(discovery->has_named_listeners && selection_has_name(topic));
}

static void report_listener_error(const struct discovery *discovery,
				  const struct topic_listener *listener, const char *cause)
{
	report_unreadable_topic(
		stats_table_get(discovery->stats_table, listener->name ?: UNKNOWN_TOPICS), cause);
}

static void dispatch_subscriber(const struct discovery *discovery,
				const struct topic_listener *listener,
				struct topicdev_subscriber *subscriber)
{
	struct topicdev_topic *topic = NULL;

	if (topicdev_subscriber_topic(subscriber, &topic))
		report_listener_error(discovery, listener, topicdev_last_error());
	if (topic && listener_matches(discovery, listener, topic->name))
		discovery->on_topic(discovery->context, subscriber, topic, false);
	else
		topicdev_subscriber_close(subscriber);
	free(topic);
}

/* Returns whether the listener's backlog overflowed. */
static bool accept_pending_topics(const struct discovery *discovery,
				  const struct topic_listener *listener)
{
	struct topicdev_subscriber *subscriber;
	bool overflowed = false;
	int result;

	while ((result = topicdev_accept(listener->handle, &subscriber, 0)) != -EAGAIN) {
		if (result >= 0) {
			dispatch_subscriber(discovery, listener, subscriber);
		} else if (result == -EOVERFLOW) {
			overflowed = true;
		} else if (result != -EINTR) {
			report_listener_error(discovery, listener, topicdev_last_error());
			stop_request();
			break;
		}
	}
	return overflowed;
}

static void subscribe_late(const struct discovery *discovery, const struct topicdev_topic *topic)
{
	struct topic_stats *stats = stats_table_get(discovery->stats_table, topic->name);
	struct topicdev_subscriber *subscriber;

	if (topicdev_subscriber_open(&subscriber, topic->name, &discovery->options))
		report_unreadable_topic(stats, topicdev_last_error());
	else
		discovery->on_topic(discovery->context, subscriber, topic, true);
}

static void poll_listener(const struct discovery *discovery, const struct topic_listener *listener)
{
	for (bool overflowed = accept_pending_topics(discovery, listener); overflowed;) {
		struct topicdev_topic *topics = NULL;
		int count = topicdev_list(NULL, &topics);

		report_listener_error(
			discovery, listener,
			"too many topics were created at once; short-lived topics may be missing");
		/* A topic in @topics that this call does not accept was lost in the overflow. */
		overflowed = accept_pending_topics(discovery, listener);
		for (int i = 0; i < count; i++)
			if (topics[i].id && listener_matches(discovery, listener, topics[i].name) &&
			    !discovery->is_subscribed(discovery->context, topics[i].id))
				subscribe_late(discovery, &topics[i]);
		free(topics);
	}
}

void discovery_poll(const struct discovery *discovery)
{
	for_each_listener(listener, discovery)
		poll_listener(discovery, listener);
}

static bool add_listener(struct discovery *discovery, const char *name)
{
	struct topicdev_filter filter = { .prefix = name };
	struct topic_listener listener = { .name = name };

	if (topicdev_listener_open(&listener.handle, &filter, &discovery->options,
				   name ? NAMED_BACKLOG : WILDCARD_BACKLOG)) {
		report_library_error("listen for %s", name ?: "topics");
		return false;
	}
	*buffer_append(&discovery->listeners, struct topic_listener) = listener;
	return true;
}

bool discovery_open(struct discovery *discovery, bool match_unnamed)
{
	for (size_t i = 0; i < selection.topics.count; i++)
		if (!selection_excludes(selection.topics.items[i]))
			stats_table_get(discovery->stats_table,
					topicdev_canonical_name(selection.topics.items[i]));
	if (!match_unnamed && !discovery->stats_table->list.size) {
		report_error("record: every topic is excluded");
		return false;
	}
	discovery->has_named_listeners = selection.topics.count <= MAX_NAMED_LISTENERS;
	if (!discovery->has_named_listeners)
		return add_listener(discovery, NULL);
	for_each_topic_stats(t, discovery->stats_table)
		if (!add_listener(discovery, (*t)->topic))
			return false;
	return !match_unnamed || add_listener(discovery, NULL);
}

void discovery_close(struct discovery *discovery)
{
	for_each_listener(listener, discovery)
		topicdev_listener_close(listener->handle);
	buffer_free(&discovery->listeners);
}
