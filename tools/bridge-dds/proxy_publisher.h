/* SPDX-License-Identifier: MIT */
/*
 * A proxy publisher republishes remote messages on a local topic. A multi-publisher topic with
 * history has one proxy for each remote publisher, so that each keeps its own history. Any other
 * topic has one for each source.
 *
 * Proxies are weak publishers, so a local program may replace their topic. They then join the new
 * topic and restore their history. Everything here runs on the ingress thread.
 */
#ifndef BRIDGE_DDS_PROXY_PUBLISHER_H
#define BRIDGE_DDS_PROXY_PUBLISHER_H

#include "dedup_cache.h"
#include "local_topic.h"

/* The publisher_id of a proxy that represents all publishers of its source. */
#define ALL_PUBLISHERS 0

/* All proxies of one ingress. */
struct proxy_group {
	struct local_topic *local;
	atomic_bool stopping; /* publishes no longer wait for blocking subscribers */
	struct proxy_publisher *proxies; /* most recently used first */
	/* The last proxy's publisher, withheld, which keeps a topic with history alive. */
	struct topicdev_publisher *topic_holder;
	struct dedup_cache *dedup_cache; /* NULL unless the topic has history */
	uint64_t topic_id; /* the local topic that a proxy opened last */
};

/* One remote host, or ROS 2. This is the first member of the structure that implements it. */
struct proxy_source {
	struct proxy_group *group;
	enum topicdev_clock clock; /* of the incoming source times */
	uint32_t history; /* of each remote publisher */

	/* Returns the contract to open a proxy with, or NULL. It is valid until the next call. */
	const struct topicdev_topic *(*get_contract)(struct proxy_source *source);
	/* Optional. Converts @message to the local encoding, or returns false if it is invalid. */
	bool (*convert)(struct proxy_source *source, struct topicdev_outgoing *message);
};

/*
 * Finds or adds the proxy for a remote publisher, and tries to open it. The result is valid until
 * the next call on @source or its group.
 */
struct proxy_publisher *proxy_source_get_proxy(struct proxy_source *source, uint64_t publisher_id);

/* Returns whether @source has a proxy that is not suspended. */
bool proxy_source_is_active(const struct proxy_source *source);

/* For a remote publisher that has left. */
void proxy_source_remove(struct proxy_source *source, uint64_t publisher_id);

/* Removes all proxies of @source, except those for the @count publishers in @kept_ids. */
void proxy_source_remove_except(struct proxy_source *source, const uint64_t *kept_ids,
				size_t count);

/* For a source that may return. Its proxies are closed or, to keep their history, withheld. */
void proxy_source_suspend(struct proxy_source *source);

/* Closes the local topic if @source publishes on it. */
void proxy_source_close_topic(struct proxy_source *source);

/*
 * Counts each of @messages as received or, if it cannot be published, as lost_in. With @is_history,
 * only subscribers that requested history receive them.
 */
void proxy_publisher_publish(struct proxy_publisher *proxy,
			     const struct topicdev_outgoing *messages, size_t count,
			     bool is_history);

/* For a duplicate that an earlier proxy published: makes @message part of this proxy's history. */
void proxy_publisher_retain(struct proxy_publisher *proxy, const struct topicdev_outgoing *message);

/* Returns whether the proxy has a local topic. */
bool proxy_publisher_is_open(const struct proxy_publisher *proxy);

/* Reopens the proxies whose topic was replaced, or that could not be opened before. */
void proxy_group_refresh(struct proxy_group *group);

/* Call after all proxies have been removed. */
void proxy_group_free(struct proxy_group *group);

#endif
