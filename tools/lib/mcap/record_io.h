/* SPDX-License-Identifier: MIT */
/*
 * For the implementations of a reader: bounds-checked reads from an open file. Each function that returns a
 * string returns NULL or an error message. A span is valid until the next read from its reader.
 */
#ifndef MCAP_RECORD_IO_H
#define MCAP_RECORD_IO_H

#include "reader_types.h"

#define MCAP_ERROR_BAD_CRC "checksum mismatch"
#define MCAP_ERROR_BAD_LENGTH "the fields exceed the record length"
#define MCAP_ERROR_CHUNK_MALFORMED "the chunk contains a malformed record"
#define MCAP_ERROR_CHUNK_TRUNCATED "the chunk ends inside a record"
#define MCAP_ERROR_FILE_TRUNCATED "unexpected end of file"
#define MCAP_ERROR_TOO_LARGE "the size exceeds the limit of 256 MiB"

/* The fields of a Chunk record that decompression needs. */
struct mcap_stored_chunk {
	uint64_t uncompressed_size;
	uint32_t crc; /* of the uncompressed records, or 0 if the writer omitted it */
	enum mcap_compression compression;
	struct span data;
};

const char *mcap_read_bytes(struct mcap_reader *reader, uint64_t offset, uint64_t size,
			    struct span *bytes);

/* Computes the CRC of the file's bytes in [@start, @end). */
const char *mcap_compute_file_crc(struct mcap_reader *reader, uint64_t start, uint64_t end,
				  uint32_t *crc);

/* Replaces the contents of @records with the chunk's decompressed and verified records. */
const char *mcap_read_chunk(const struct mcap_block *block, struct mcap_stored_chunk *chunk,
			    struct buffer *records);

/* Like mcap_read_chunk(), for either kind of block. */
const char *mcap_read_block(const struct mcap_block *block, struct buffer *records);

/* Sets @reader->corruption, unless it is set, to "@subject at byte @offset: @cause", and warns. */
void mcap_report_corruption(struct mcap_reader *reader, const char *subject, uint64_t offset,
			    const char *cause);

#endif
