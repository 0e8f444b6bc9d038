/* SPDX-License-Identifier: MIT */
/* A subscriber that receives through any of the ABI's mechanisms. */
#ifndef READER_H
#define READER_H

#include "support.h"

enum read_mode {
	BY_COPY, /* read() copies the payload */
	BY_REFERENCE, /* read() returns a reference into the pool */
	BY_RING, /* uses the mapped ring, and asks the kernel to flush pending entries */
	IN_PLACE, /* like BY_RING, but reads pending entries from the submission ring */
};

struct reader {
	int fd;
	enum read_mode read_mode;
	bool evicts;
	struct topic_ring *ring;
	struct topic_cursor *cursor;
	char *pool;
	size_t ring_size;
	size_t cursor_size;
	uint32_t slot_mask;
	uint32_t release_mask;
	uint32_t position;
	uint32_t turn;
	uint32_t release_position;
	struct topic_submission *submission;
	struct topic_pending pending; /* as of @turn */
	uint32_t pending_base; /* the position of entry 0 */
	uint64_t in_place_count; /* messages read from @submission */
	bool skips_payload_check; /* the publisher corrupts its ring; every tag is reported as 1 */
};

/* Takes a read mode, a topic name and any options. */
#define create_reader(read_mode, ...) open_reader(read_mode, OPTIONS(__VA_ARGS__))

struct reader open_reader(enum read_mode read_mode, const struct options *options);
/* Returns a reader that owns the existing descriptor @sub. */
struct reader wrap_subscriber(int sub, enum read_mode read_mode);
void close_reader(struct reader *reader);
int reattach_reader(struct reader *reader);

/*
 * Receives one message and verifies its payload. Returns its tag, 0 at end of stream, or -errno.
 * Only BY_COPY and BY_REFERENCE use @size. A message with a ticket is held until release_ticket().
 * A pending entry never has a ticket, and its payload is not copied to @slot.
 */
long acquire_message(struct reader *reader, uint32_t size, struct topic_slot *slot);
bool is_slot_valid(struct reader *reader, const struct topic_slot *slot);
void release_ticket(struct reader *reader, uint32_t ticket);

/* Acquires and releases one message. wait_and_consume() blocks instead of returning -EAGAIN. */
long consume_message(struct reader *reader, uint32_t size);
bool consume_range(struct reader *reader, long first_tag, long last_tag, uint32_t size);
long wait_and_consume(struct reader *reader, uint32_t size, struct topic_slot *slot);

#endif
