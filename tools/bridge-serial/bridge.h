/* SPDX-License-Identifier: MIT */
/* The event loop: one thread that polls the line and the subscribers. */
#ifndef BRIDGE_SERIAL_BRIDGE_H
#define BRIDGE_SERIAL_BRIDGE_H

#include "line.h"
#include "route.h"

struct bridge_config {
	struct line line;
	struct route_list incoming;
	struct route_list outgoing;
	size_t max_size; /* of a payload, on any route */
	uint32_t depth; /* of each outgoing queue, or 0 for the default */
};

/* Runs until a stop is requested or a finite line ends. Returns the exit status. */
int bridge_run(struct bridge_config *config);

#endif
