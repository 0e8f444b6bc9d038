/* SPDX-License-Identifier: MIT */
/* One topic that is forwarded over the line, in one direction. */
#ifndef BRIDGE_SERIAL_ROUTE_H
#define BRIDGE_SERIAL_ROUTE_H

#include <topicdev.h>

#include "util/subscriber_chain.h"

struct route {
	char *name; /* the device's name for the topic */
	const char *topic;
	uint32_t key;
	struct topicdev_schema *schema;
	size_t max_size; /* type.size, or else --max-size */
	struct topicdev_type type; /* unset, only a size, or derived from the schema */

	struct topicdev_publisher *publisher; /* NULL while another publisher has the topic */
	bool has_device_clock; /* false if the route joined a topic with another clock */
	struct subscriber_chain subscribers; /* closed between an error and the next attempt */
	bool idle; /* the last poll() found the subscriber's queue empty */
	bool warned;
	bool has_reported_frames;
};

struct route_list {
	struct route *items;
	size_t count;
};

/* Parses NAME[=TOPIC][:SIZE|:FILE.msg]. Returns 0, or an exit status after reporting the error. */
int route_parse(struct route *route, const char *text, const char *const *include_directories);

/* Returns true only for the first call. Repeated errors appear only in the statistics. */
bool route_should_warn(struct route *route);

/* Warns, at most once, that @size is invalid for @route. The message starts with @action. */
void route_warn_about_size(struct route *route, const char *action, const char *name, size_t size);

void route_close(struct route *route);

#endif
