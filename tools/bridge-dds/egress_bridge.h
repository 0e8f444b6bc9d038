/* SPDX-License-Identifier: MIT */
/* An egress to another bridge, in the format of stream.h. */
#ifndef BRIDGE_DDS_EGRESS_BRIDGE_H
#define BRIDGE_DDS_EGRESS_BRIDGE_H

#include "discovery.h"
#include "egress.h"

struct bridge_egress {
	struct egress base;
	struct bridge_egress *next; /* in the route's list */
	uint64_t reader_handle;
	char *partition;
	bool reliable;

	/* Used by the egress thread */
	struct endpoint writer;
	uint64_t stream_id;
	uint64_t end_sequence; /* follows that of the last record of the topic, or 0 */
	uint64_t sample_count;
	bool offered;
	int64_t next_offer_ns;
	int64_t offer_interval_ns;
};

/* Starts an egress to the other bridge's @reader. Returns NULL after logging a warning. */
struct bridge_egress *bridge_egress_start(struct local_topic *local,
					  const struct remote_endpoint *reader);

#endif
