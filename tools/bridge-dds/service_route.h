/* SPDX-License-Identifier: MIT */
/* The workers that forward one service. Only the main thread calls these functions. */
#ifndef BRIDGE_DDS_SERVICE_ROUTE_H
#define BRIDGE_DDS_SERVICE_ROUTE_H

#include "local_topic.h"

struct service_route {
	struct service_worker *export;
	struct service_worker *import;
};

/* Starts, updates and stops the workers. Returns false if there is none. */
bool service_route_reconcile(struct service_route *route, struct local_topic *local,
			     const struct local_presence *presence);

void service_route_stop(struct service_route *route);

#endif
