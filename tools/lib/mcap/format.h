/* SPDX-License-Identifier: MIT */
/* The MCAP container format, major version 0. */
#ifndef MCAP_FORMAT_H
#define MCAP_FORMAT_H

#include "map.h"

#define MCAP_MAGIC "\x89MCAP0\r\n"
#define MCAP_MAGIC_SIZE 8
#define MCAP_RECORD_PREFIX_SIZE 9 /* the opcode and the length */
#define MCAP_MESSAGE_HEADER_SIZE (MCAP_RECORD_PREFIX_SIZE + 22)
#define MCAP_DATA_END_SIZE (MCAP_RECORD_PREFIX_SIZE + 4)
#define MCAP_FOOTER_SIZE (MCAP_RECORD_PREFIX_SIZE + 20)
#define MCAP_ID_COUNT 65536 /* schema IDs and channel IDs have 16 bits */

/* Not a limit of the format: a record or a decompressed chunk has to fit in memory. */
#define MCAP_MAX_RECORD_SIZE (UINT64_C(256) << 20)
#define MCAP_MAX_PAYLOAD_SIZE (MCAP_MAX_RECORD_SIZE - (1 << 20))

enum mcap_opcode {
	MCAP_HEADER = 0x01,
	MCAP_FOOTER = 0x02,
	MCAP_SCHEMA = 0x03,
	MCAP_CHANNEL = 0x04,
	MCAP_MESSAGE = 0x05,
	MCAP_CHUNK = 0x06,
	MCAP_MESSAGE_INDEX = 0x07,
	MCAP_CHUNK_INDEX = 0x08,
	MCAP_ATTACHMENT = 0x09,
	MCAP_ATTACHMENT_INDEX = 0x0a,
	MCAP_STATISTICS = 0x0b,
	MCAP_METADATA = 0x0c,
	MCAP_METADATA_INDEX = 0x0d,
	MCAP_SUMMARY_OFFSET = 0x0e,
	MCAP_DATA_END = 0x0f,
};

struct mcap_schema {
	const char *name;
	const char *encoding;
	struct span data;
};

struct mcap_channel {
	const char *topic;
	const char *encoding;
	const struct mcap_schema *schema; /* or NULL */
	struct span metadata; /* a map: see map.h */
};

struct mcap_message {
	uint16_t channel_id;
	uint32_t sequence;
	uint64_t log_time;
	uint64_t publish_time;
	struct span data;
};

struct mcap_attachment {
	uint64_t log_time;
	uint64_t create_time;
	struct span name;
	struct span media_type;
	struct span data;
};

/* The earliest and latest log times of a set of messages. Both are 0 if the set is empty. */
struct mcap_time_range {
	uint64_t message_count;
	uint64_t start;
	uint64_t end;
};

static inline void mcap_time_range_merge(struct mcap_time_range *range,
					 struct mcap_time_range other)
{
	if (!other.message_count)
		return;
	range->start = range->message_count ? MIN(range->start, other.start) : other.start;
	range->end = MAX(range->end, other.end);
	range->message_count += other.message_count;
}

static inline void mcap_time_range_add(struct mcap_time_range *range, uint64_t log_time)
{
	mcap_time_range_merge(range, (struct mcap_time_range){ 1, log_time, log_time });
}

/* Returns the record's offset. Append the body, then pass the offset to end_record(). */
static inline size_t begin_record(struct buffer *buffer, enum mcap_opcode opcode)
{
	put_uint(buffer, opcode, 1);
	put_uint(buffer, 0, 8);
	return buffer->size - MCAP_RECORD_PREFIX_SIZE;
}

static inline void end_record(struct buffer *buffer, size_t start)
{
	store_uint(buffer->data + start + 1, buffer->size - start - MCAP_RECORD_PREFIX_SIZE, 8);
}

static inline void put_metadata(struct buffer *buffer, const char *name, struct span map)
{
	size_t start = begin_record(buffer, MCAP_METADATA);

	put_string(buffer, name);
	put_prefixed(buffer, map);
	end_record(buffer, start);
}

static inline struct span get_record_body(struct span record)
{
	return make_span(record.data + MCAP_RECORD_PREFIX_SIZE,
			 record.size - MCAP_RECORD_PREFIX_SIZE);
}

/* Returns the complete record for a @body that take_record() returned. */
static inline struct span get_enclosing_record(struct span body)
{
	return make_span(body.data - MCAP_RECORD_PREFIX_SIZE, body.size + MCAP_RECORD_PREFIX_SIZE);
}

/* Returns false at the end of @records. A truncated record also sets @records->overrun. */
static inline bool take_record(struct span *records, uint8_t *opcode, struct span *body)
{
	if (!records->size)
		return false;
	*opcode = take_uint(records, 1);
	*body = take_bytes(records, take_uint(records, 8));
	return !records->overrun;
}

/* Writes the MCAP_MESSAGE_HEADER_SIZE bytes before a payload. Returns the payload's address. */
static inline uint8_t *store_message_header(uint8_t *position, const struct mcap_message *message,
					    size_t payload_size)
{
	position = store_uint(position, MCAP_MESSAGE, 1);
	position = store_uint(position,
			      MCAP_MESSAGE_HEADER_SIZE - MCAP_RECORD_PREFIX_SIZE + payload_size, 8);
	position = store_uint(position, message->channel_id, 2);
	position = store_uint(position, message->sequence, 4);
	position = store_uint(position, message->log_time, 8);
	return store_uint(position, message->publish_time, 8);
}

static inline bool parse_message(struct span body, struct mcap_message *message)
{
	if (body.size < MCAP_MESSAGE_HEADER_SIZE - MCAP_RECORD_PREFIX_SIZE)
		return false;
	message->channel_id = take_uint(&body, 2);
	message->sequence = take_uint(&body, 4);
	message->log_time = take_uint(&body, 8);
	message->publish_time = take_uint(&body, 8);
	message->data = body;
	return true;
}

/* Consumes every field of an Attachment record except the CRC. */
static inline bool take_attachment(struct span *body, struct mcap_attachment *attachment)
{
	attachment->log_time = take_uint(body, 8);
	attachment->create_time = take_uint(body, 8);
	attachment->name = take_prefixed(body);
	attachment->media_type = take_prefixed(body);
	attachment->data = take_bytes(body, take_uint(body, 8));
	return !body->overrun;
}

#endif
