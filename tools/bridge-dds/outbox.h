/* SPDX-License-Identifier: MIT */
/* A DDS writer with a queue, for a thread that must not wait for a slow reader. */
#ifndef BRIDGE_DDS_OUTBOX_H
#define BRIDGE_DDS_OUTBOX_H

#include "endpoint.h"

struct outbox {
	struct endpoint writer; /* opened with never_waits */
	struct outbox_item *oldest, *newest;
	size_t queued_bytes;
	bool is_stalled; /* for the user of outbox_try_write() */
	uint64_t written_count; /* which is the sequence number of the last sample */
};

/* Writes @sample unless that would have to wait. The caller keeps its reference. */
bool outbox_try_write(struct outbox *outbox, struct opaque_sample *sample);

/* Takes the caller's reference. outbox_flush() writes the sample. */
void outbox_add(struct outbox *outbox, struct opaque_sample *sample);

/* Writes as many samples as possible without waiting. Returns whether the queue is empty. */
bool outbox_flush(struct outbox *outbox);

/* Closes the writer, and discards the queue. */
void outbox_close(struct outbox *outbox);

#endif
