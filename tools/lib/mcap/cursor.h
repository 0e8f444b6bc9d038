/* SPDX-License-Identifier: MIT */
/*
 * Iterates over the selected messages of one or more files. Only the blocks that overlap the
 * current log time are in memory.
 */
#ifndef MCAP_CURSOR_H
#define MCAP_CURSOR_H

#include "reader.h"

struct mcap_query {
	struct mcap_reader *const *readers;
	size_t reader_count;
	uint64_t first_time, last_time; /* inclusive range of log times */
	bool file_order; /* if false, sort by log time, with ties in file order */
};

struct mcap_cursor;

/* Do not deselect a stream while the cursor is open. */
struct mcap_cursor *mcap_cursor_open(const struct mcap_query *query);
void mcap_cursor_close(struct mcap_cursor *cursor);

/*
 * Reads the next message and returns its stream. The payload is valid until the next call. Returns
 * NULL at the end, and also at a corrupt block, which sets mcap_reader.corruption. A message whose
 * payload cannot be extracted is skipped, and counted in mcap_stream.skipped_count.
 */
struct mcap_stream *mcap_cursor_next(struct mcap_cursor *cursor, struct mcap_message *message);

/* Returns the file offset of the block that contains the message returned last. */
uint64_t mcap_cursor_get_offset(const struct mcap_cursor *cursor);

#endif
