/* SPDX-License-Identifier: MIT */
/*
 * A route is everything that forwards one topic: at most one ingress, an egress for each remote
 * bridge that subscribes, and at most one egress to ROS 2. Only the main thread calls these
 * functions.
 */
#ifndef BRIDGE_DDS_ROUTE_H
#define BRIDGE_DDS_ROUTE_H

#include "endpoint.h"
#include "service_route.h"

struct route {
	struct local_topic local;
	char *stream_name;
	char *ros_name; /* NULL if the topic's name is not valid in ROS 2 */

	struct ingress *ingress;
	struct bridge_egress *bridge_egresses;
	struct egress *ros_egress;
	/* The writers of ros_egress lack the history from before ros_omission_time_ns. */
	bool ros_history_omitted;
	int64_t ros_omission_time_ns;
	uint64_t ros_omission_sent_count;
	int64_t ros_clearing_time_ns; /* the last clearing of that history that was handled */

	/* While there is no ros_egress, this idle writer makes the topic visible in ROS 2. */
	struct endpoint advertisement;
	uint64_t advertised_topic_id;

	struct service_route service; /* topics and services share one name space */

	/* For route_table.c */
	bool dirty;
	struct route *next_dirty;
};

struct route *route_new(const char *topic);
void route_free(struct route *route);

/*
 * Starts and stops the ingress and the egresses to match the local and remote endpoints. Returns
 * false if the route is now idle.
 */
bool route_reconcile(struct route *route);

/* Asks the egresses to stop, without waiting. */
void route_request_stop(struct route *route);

/* Stops all forwarding, after which the statistics are final. */
void route_stop(struct route *route);

#endif
