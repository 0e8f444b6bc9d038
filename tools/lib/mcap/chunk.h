/* SPDX-License-Identifier: MIT */
/*
 * Builds a Chunk record and its Message Index records from Message records. The result does not
 * depend on its file offset, so several threads can build chunks in parallel.
 */
#ifndef MCAP_CHUNK_H
#define MCAP_CHUNK_H

#include "compression.h"
#include "format.h"

struct mcap_chunk_channel {
	uint16_t id;
	uint32_t message_count;
	size_t index_offset; /* of the channel's Message Index in mcap_chunk.indexes */
};

/* Zero-initialize it. Building a chunk again reuses its memory. */
struct mcap_chunk {
	/* The bytes to write, in file order, and their CRC. */
	struct buffer header;
	struct span stored_records; /* compressed with @compression */
	struct buffer indexes;
	uint32_t crc;

	enum mcap_compression compression;
	struct mcap_time_range time_range;
	struct span records; /* uncompressed */
	struct buffer channels; /* of struct mcap_chunk_channel */

	struct mcap_compression_context compression_context;
	struct buffer compression_buffer;
	uint32_t *scratch; /* indexed by channel ID; all zero between builds */
};

/*
 * @records must stay valid until @chunk is built again or freed. @records_crc is their CRC, or 0 to
 * compute it here.
 */
void mcap_chunk_build(struct mcap_chunk *chunk, enum mcap_compression compression,
		      struct span records, uint32_t records_crc);
void mcap_chunk_free(struct mcap_chunk *chunk);

static inline size_t mcap_chunk_get_size(const struct mcap_chunk *chunk)
{
	return chunk->header.size + chunk->stored_records.size + chunk->indexes.size;
}

#endif
