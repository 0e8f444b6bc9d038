/* SPDX-License-Identifier: MIT */
/* Parses the device's bytes, and publishes the packets on the incoming routes. */
#ifndef BRIDGE_SERIAL_INGRESS_H
#define BRIDGE_SERIAL_INGRESS_H

#include <topicdev/packet.h>

#include "route.h"
#include "stats.h"

struct ingress {
	/* Set before ingress_open() */
	struct route_list routes;
	size_t max_size;
	struct serial_stats *stats;

	bool offered;
	/* Feeding this parser publishes the packets. */
	struct topicdev_packet_parser *parser;
};

/* Opens the publishers, withheld. Returns 0, or an exit status after reporting the error. */
int ingress_open(struct ingress *ingress);
void ingress_close(struct ingress *ingress);

/* Reopens the publishers whose topic another publisher has replaced. */
void ingress_reopen(struct ingress *ingress);

/* Offers or withholds the publishers, so that subscribers see the device connect and disconnect. */
void ingress_set_offered(struct ingress *ingress, bool offered);

#endif
