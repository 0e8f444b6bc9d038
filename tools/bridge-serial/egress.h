/* SPDX-License-Identifier: MIT */
/*
 * Packs the messages of the outgoing routes, and writes them to the line in small batches. Until a
 * batch has been written, further messages wait in the drop-oldest queues of the subscribers.
 */
#ifndef BRIDGE_SERIAL_EGRESS_H
#define BRIDGE_SERIAL_EGRESS_H

#include <topicdev/packet.h>

#include "route.h"
#include "stats.h"

#define BATCH_BYTES 4096
#define BATCH_PACKETS (BATCH_BYTES / TOPICDEV_PACKET_OVERHEAD + 1)

struct egress {
	/* Set before egress_open() */
	struct route_list routes;
	size_t max_size;
	uint32_t depth;
	struct serial_stats *stats;

	size_t next_route_index;
	bool has_failed; /* a receive returned an error, which was reported */

	unsigned char *batch;
	size_t batch_size; /* 0 if there is nothing to write */
	size_t written_size;
	size_t packet_ends[BATCH_PACKETS]; /* offsets in batch */
	size_t packet_count;
	size_t written_packet_count;
};

/* Opens the subscribers. Returns 0, or an exit status after reporting the error. */
int egress_open(struct egress *egress);
void egress_close(struct egress *egress);

/* Reopens the subscribers that were closed after an error. */
void egress_resubscribe(struct egress *egress);

/* Fills the empty batch from the routes that are not idle. */
void egress_fill_batch(struct egress *egress);

/* Writes as much of the batch as @fd accepts. Returns 0, or the errno of a failed line. */
int egress_write_batch(struct egress *egress, int fd);

/* These discard the rest of the batch, or the queued messages, and count them as unsent. */
void egress_clear_batch(struct egress *egress);
void egress_discard_backlog(struct egress *egress);

/* Stops new messages from being queued. The backlog can still be sent. */
void egress_shut_down(struct egress *egress);

#endif
