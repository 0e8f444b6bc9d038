/* SPDX-License-Identifier: MIT */
/*
 * The wire format between bridges. A bridge sends one stream for each topic to each other bridge
 * that subscribes. The stream carries the topic's contract, its messages and its end, in order.
 *
 * A sample is a stream_header followed, depending on its kind, by a contract, by records or by a
 * fragment. Integers are little-endian. Each record is padded to a multiple of four bytes.
 *
 * A sample may end with optional fields, which a receiver is free to ignore:
 *
 *	offer			u32 1 for device time or 0 for Unix time, u32 count, u64 IDs of
 *				the running publishers if each publisher has its own history
 *	history, live		u64 ID of the records' publisher, on such a topic
 *	withdraw, end		u64 sequence number that follows the last record sent
 */
#ifndef BRIDGE_DDS_STREAM_H
#define BRIDGE_DDS_STREAM_H

#include <sys/uio.h>

#include <topicdev/status.h>

#include "sample.h"

/* The DDS type name. An incompatible change to the format requires a new name. */
#define STREAM_TYPE "topicdev::Stream1"

#define STREAM_HEADER_SIZE (ENCAPSULATION_SIZE + 40)
#define STREAM_RECORD_HEADER_SIZE 24
#define STREAM_LAYOUT_SEGMENTS 4
#define STREAM_MAX_PUBLISHERS 1024

enum stream_kind {
	STREAM_OFFER, /* the contract; sent when the topic has a publisher or messages */
	STREAM_HISTORY, /* records published before the stream started */
	STREAM_LIVE, /* records published after the stream started */
	STREAM_WITHDRAW, /* the topic has no publishers left */
	STREAM_END, /* the topic was closed */
	STREAM_FRAGMENT, /* part of the sample that has the same sample_number */
};

struct stream_header {
	enum stream_kind kind;
	uint32_t record_count;
	uint64_t host_id; /* the sender's instance_host_id */
	uint64_t topic_id;
	uint64_t stream_id; /* unique among the streams of one host */
	uint64_t sample_number; /* starts at 1 in each stream */
	uint64_t trailer; /* for packing: the optional u64 field, or 0 to omit it */
};

/* One message. */
struct stream_record {
	uint64_t sequence;
	uint64_t time_ns; /* Unix time, unless the offer states device time */
	uint32_t skipped_count; /* messages deliberately omitted since the previous record */
	uint32_t size;
	const void *data;
	uint64_t publisher_id; /* for the sender; not part of the packed record */
};

struct stream_fragment {
	uint32_t total_size;
	uint32_t offset;
	uint32_t size;
	const void *data;
};

/* A sample with one record, as a scatter list that refers to the payload without copying it. */
struct stream_layout {
	size_t size;
	struct iovec segments[STREAM_LAYOUT_SEGMENTS]; /* headers, payload, padding, trailer */
	unsigned char headers[STREAM_HEADER_SIZE + STREAM_RECORD_HEADER_SIZE];
	unsigned char trailer[sizeof(uint64_t)];
};

struct stream_reader {
	const unsigned char *next;
	size_t remaining;
	bool failed; /* the sample is truncated or malformed */
};

/* Returns the size of @record in a sample, including its header and padding. */
size_t stream_get_record_size(const struct stream_record *record);

/* Packs any kind of sample except an offer or a fragment. */
struct opaque_sample *stream_pack(const struct ddsi_sertype *type,
				  const struct stream_header *header,
				  const struct stream_record *records);

/* Describes the bytes that stream_pack() would produce for a record_count of 1. */
void stream_init_layout(struct stream_layout *layout, const struct stream_header *header,
			const struct stream_record *record);

struct opaque_sample *stream_pack_offer(const struct ddsi_sertype *type,
					const struct stream_header *header,
					const struct topicdev_topic *topic,
					const uint64_t *publisher_ids, size_t publisher_count);

struct opaque_sample *stream_pack_fragment(const struct ddsi_sertype *type,
					   const struct stream_header *header,
					   const struct stream_layout *layout, uint32_t offset,
					   uint32_t size);

/* These return false for a malformed sample. Pointers in the results point into the sample. */
bool stream_read_header(struct stream_reader *reader, const struct opaque_sample *sample,
			struct stream_header *header);
bool stream_read_record(struct stream_reader *reader, struct stream_record *record);
bool stream_read_fragment(struct stream_reader *reader, struct stream_fragment *fragment);
bool stream_read_contract(struct stream_reader *reader, struct topicdev_topic *contract);

/* After stream_read_contract(): stores the listed publishers in @ids, and returns their number. */
size_t stream_read_publishers(struct stream_reader *reader, uint64_t ids[STREAM_MAX_PUBLISHERS]);

/* After stream_read_header(): returns the optional field that follows the records, or 0. */
uint64_t stream_peek_trailer(const struct stream_reader *reader,
			     const struct stream_header *header);

#endif
