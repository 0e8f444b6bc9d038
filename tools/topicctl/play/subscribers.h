/* SPDX-License-Identifier: MIT */
/* Finds out who subscribes to the played topics, and whom they refuse. */
#ifndef TOPICCTL_SUBSCRIBERS_H
#define TOPICCTL_SUBSCRIBERS_H

#include <topicdev/discovery.h>

#include "routes.h"

struct endpoint_snapshot {
	struct topicdev_status *items; /* the caller frees it */
	int count;
};

#define for_each_endpoint_of(e, snapshot)                         \
	for (const struct topicdev_status *e = (snapshot)->items; \
	     e && e < (snapshot)->items + (snapshot)->count; e++)

/* The snapshot is empty if the listing fails. */
struct endpoint_snapshot take_endpoint_snapshot(const char *topic);

/* Whether @topic has a subscriber of any kind, attached or not. */
bool has_subscriber(const char *topic);

/* Returns a phrase that names a subscriber. The caller frees it. */
char *describe_subscriber(const char *name, const char *node, int pid, const char *topic);

/*
 * Names each subscriber that @topic has refused, once, and counts it in topic->refused_count. A
 * program may exit as soon as it is refused, so @before has the endpoints from before @publisher
 * created the topic. Both may be NULL.
 */
void report_refused_subscribers(struct output_topic *topic, const struct endpoint_snapshot *before,
				struct topicdev_publisher *publisher);

#endif
