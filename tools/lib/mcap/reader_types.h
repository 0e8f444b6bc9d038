/* SPDX-License-Identifier: MIT */
/* The state of an open MCAP file. reader.h has the functions that open and close one. */
#ifndef MCAP_READER_TYPES_H
#define MCAP_READER_TYPES_H

#include "compression.h"
#include "format.h"
#include "id_table.h"
#include "warning.h"

enum mcap_read_mode {
	MCAP_TRUST_INDEX, /* verify an indexed chunk only when its messages are read */
	MCAP_VERIFY_ALL, /* verify every checksum while opening the file */
	MCAP_RECOVER, /* like MCAP_VERIFY_ALL, but continue after corruption */
};

/* rosbag2 can compress each payload as a zstd frame, which only its metadata.yaml states. */
enum mcap_payload_compression {
	MCAP_PAYLOAD_UNCOMPRESSED,
	MCAP_PAYLOAD_ZSTD,
	MCAP_PAYLOAD_DETECT, /* zstd if the payload begins with that format's magic number */
};

/* A channel of an open file. */
struct mcap_stream {
	/* Describes the payloads that a cursor returns. The caller may replace its members. */
	struct mcap_channel channel;
	struct mcap_channel stored_channel; /* as the file defines it */
	uint16_t id;
	uint16_t schema_id;
	uint64_t message_count;

	/* Set by the caller. A cursor returns the messages of selected streams from @first_time. */
	bool selected;
	uint64_t first_time;
	enum mcap_payload_compression payload_compression;
	/* If set, narrows a payload to the part that a cursor returns, or fails with false. */
	bool (*unwrap_payload)(struct span *payload);

	/* The messages that cursors could not decompress or unwrap, and the first cause. */
	uint64_t skipped_count;
	const char *skip_cause;

	/* For the caller's own use. */
	size_t user_index;
	void *user_data;
};

/* The unit of reading: a chunk, or consecutive Message records outside any chunk. */
struct mcap_block {
	struct mcap_reader *reader;
	uint64_t offset;
	uint64_t size;
	uint64_t start, end; /* log times */
	uint64_t index_size; /* of the Message Index records after the chunk, or 0 if unknown */
	/* The block's range in mcap_reader.block_channel_ids. The count is 0 if unknown. */
	uint32_t first_channel, channel_count;
	bool is_chunk;
};

/* The location of an auxiliary record, which is a Metadata or an Attachment record. */
struct mcap_aux_record {
	uint8_t opcode;
	uint64_t offset;
	uint64_t size;
};

struct mcap_chunk_totals {
	uint64_t count;
	uint64_t compressed_size;
	uint64_t uncompressed_size;
};

/* Presents a file of another format as blocks of Message records. */
struct mcap_storage_ops {
	const char *name;
	const char *offset_unit; /* of mcap_block.offset, for error messages */
	/* Replaces the contents of @records. Returns NULL or an error message. */
	const char *(*read_block)(const struct mcap_block *block, struct buffer *records);
	void (*free_buffers)(void *storage);
	void (*close)(void *storage);
};

struct mcap_reader {
	const char *path;
	enum mcap_read_mode mode;
	int fd;
	uint64_t size;
	char *profile;
	char *library;
	bool indexed;
	/* Describes the first corruption found, or is NULL. The data before it is readable. */
	char *corruption;
	uint64_t first_offset; /* set by the caller: cursors skip blocks before this offset */

	struct mcap_time_range time_range;
	struct buffer streams; /* of struct mcap_stream *, in order of definition */
	struct buffer blocks; /* of struct mcap_block, in file order */
	struct buffer block_channel_ids; /* of uint16_t */
	struct buffer aux_records; /* of struct mcap_aux_record, in file order */
	struct mcap_chunk_totals chunk_totals[MCAP_UNKNOWN_COMPRESSION + 1];

	const struct mcap_storage_ops *storage_ops; /* NULL for an MCAP file */
	void *storage;

	/* Private. */
	mcap_warning_handler on_warning;
	struct buffer streams_by_id, schemas_by_id; /* see id_table.h */
	struct buffer allocations; /* of void *: the memory of the schemas and the streams */
	uint64_t definition_bytes;
	struct buffer read_buffer;
	uint64_t read_buffer_offset; /* the file offset of read_buffer.data[0] */
	struct mcap_compression_context compression_context;
};

/* Returns NULL if the file does not define the channel. */
static inline struct mcap_stream *mcap_reader_find_stream(const struct mcap_reader *reader,
							  uint16_t channel_id)
{
	return id_table_get(&reader->streams_by_id, channel_id);
}

static inline size_t mcap_reader_count_streams(const struct mcap_reader *reader)
{
	return buffer_count(&reader->streams, struct mcap_stream *);
}

static inline struct mcap_stream *mcap_reader_get_stream(const struct mcap_reader *reader,
							 size_t index)
{
	return buffer_items(&reader->streams, struct mcap_stream *)[index];
}

#endif
