/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording. Call these functions from one thread. They only copy into memory, and worker
 * threads checksum, compress and write, so a call blocks only when options.buffer_size is used up.
 */
#ifndef MCAP_WRITER_H
#define MCAP_WRITER_H

#include "format.h"
#include "writer_types.h"

struct mcap_writer;

/* Sets *@error and returns NULL on failure. The strings in @options must outlive the writer. */
struct mcap_writer *mcap_writer_open(const struct mcap_writer_options *options,
				     struct mcap_write_error *error);

/* Finishes the last file and frees @writer. *@error is the first error since the writer opened. */
void mcap_writer_close(struct mcap_writer *writer, struct mcap_write_totals *totals,
		       struct mcap_write_error *error);

/* Returns the channel ID, or -1 if all IDs are in use. Identical channels get the same ID. */
int mcap_writer_add_channel(struct mcap_writer *writer, const struct mcap_channel *channel);

/*
 * Makes each later part of a split recording begin with the channel's newest @depth messages. See
 * mcap_latch_cache_add_channel() for @key.
 */
void mcap_writer_latch_channel(struct mcap_writer *writer, uint16_t channel_id, const char *key,
			       uint32_t depth);

/* The payload must not exceed MCAP_MAX_PAYLOAD_SIZE. */
void mcap_writer_add_message(struct mcap_writer *writer, const struct mcap_message *message);

/* Like mcap_writer_add_message(), but stores the payload between a short @prefix and @suffix. */
void mcap_writer_add_wrapped_message(struct mcap_writer *writer, const struct mcap_message *message,
				     struct span prefix, struct span suffix);

void mcap_writer_add_metadata(struct mcap_writer *writer, const char *name, struct span map);

/* Adds a Metadata or Attachment record, which includes its prefix. */
void mcap_writer_add_record(struct mcap_writer *writer, struct span record);

/* Ends the current chunk and queues it, without waiting for the write. */
void mcap_writer_flush(struct mcap_writer *writer);

/* Flushes, then waits until every queued record is written or discarded. */
void mcap_writer_drain(struct mcap_writer *writer);

/*
 * After an error the writer discards messages. It still tries to write metadata, so that the
 * caller can record the loss.
 */
bool mcap_writer_has_failed(const struct mcap_writer *writer);

/* Returns the number of the channel's messages that were discarded. Drain the writer first. */
uint64_t mcap_writer_count_discarded(const struct mcap_writer *writer, uint16_t channel_id);

/* Returns the total size of the chunks written so far. */
uint64_t mcap_writer_get_written_size(const struct mcap_writer *writer);

#endif
