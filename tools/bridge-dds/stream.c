// SPDX-License-Identifier: MIT
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "stream.h"

#define FRAGMENT_HEADER_SIZE 12
/* The largest message that any configuration of the module allows, plus its headers. */
#define MAX_SAMPLE_SIZE ((1U << 30) + STREAM_HEADER_SIZE + STREAM_RECORD_HEADER_SIZE)
#define CONTRACT_INTEGERS_SIZE 52
#define CONTRACT_BLOB_COUNT 4

static size_t pad_size(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

static unsigned char *put_u32(unsigned char *out, uint32_t value)
{
	value = htole32(value);
	return mempcpy(out, &value, sizeof(value));
}

static unsigned char *put_u64(unsigned char *out, uint64_t value)
{
	value = htole64(value);
	return mempcpy(out, &value, sizeof(value));
}

static unsigned char *put_blob(unsigned char *out, const void *data, size_t size)
{
	out = put_u32(out, size);
	if (size) {
		put_u32(out + pad_size(size) - 4, 0);
		memcpy(out, data, size);
	}
	return out + pad_size(size);
}

static unsigned char *put_header(unsigned char *out, const struct stream_header *header)
{
	out = mempcpy(out, LITTLE_ENDIAN_CDR, ENCAPSULATION_SIZE);
	out = put_u32(out, header->kind);
	out = put_u32(out, header->record_count);
	out = put_u64(out, header->host_id);
	out = put_u64(out, header->topic_id);
	out = put_u64(out, header->stream_id);
	return put_u64(out, header->sample_number);
}

/* Writes the record's header up to, but not including, the payload size. */
static unsigned char *put_record_prefix(unsigned char *out, const struct stream_record *record)
{
	out = put_u64(out, record->sequence);
	out = put_u64(out, record->time_ns);
	return put_u32(out, record->skipped_count);
}

static size_t get_trailer_size(const struct stream_header *header)
{
	return header->trailer ? sizeof(header->trailer) : 0;
}

size_t stream_get_record_size(const struct stream_record *record)
{
	return STREAM_RECORD_HEADER_SIZE + pad_size(record->size);
}

struct opaque_sample *stream_pack(const struct ddsi_sertype *type,
				  const struct stream_header *header,
				  const struct stream_record *records)
{
	struct opaque_sample *sample;
	size_t size = STREAM_HEADER_SIZE + get_trailer_size(header);
	unsigned char *out;

	for (uint32_t i = 0; i < header->record_count; i++)
		size += stream_get_record_size(&records[i]);
	sample = opaque_sample_new(type, size);
	out = put_header(sample->bytes, header);
	for (uint32_t i = 0; i < header->record_count; i++)
		out = put_blob(put_record_prefix(out, &records[i]), records[i].data,
			       records[i].size);
	if (header->trailer)
		put_u64(out, header->trailer);
	return sample;
}

void stream_init_layout(struct stream_layout *layout, const struct stream_header *header,
			const struct stream_record *record)
{
	static const unsigned char zeros[3];

	put_u32(put_record_prefix(put_header(layout->headers, header), record), record->size);
	put_u64(layout->trailer, header->trailer);
	layout->size =
		STREAM_HEADER_SIZE + stream_get_record_size(record) + get_trailer_size(header);
	layout->segments[0] = (struct iovec){ layout->headers, sizeof(layout->headers) };
	layout->segments[1] = (struct iovec){ (void *)record->data, record->size };
	layout->segments[2] =
		(struct iovec){ (void *)zeros, pad_size(record->size) - record->size };
	layout->segments[3] = (struct iovec){ layout->trailer, get_trailer_size(header) };
}

struct opaque_sample *stream_pack_offer(const struct ddsi_sertype *type,
					const struct stream_header *header,
					const struct topicdev_topic *topic,
					const uint64_t *publisher_ids, size_t publisher_count)
{
	bool has_device_time = topic->clock == TOPICDEV_CLOCK_DEVICE;
	bool has_optional_fields = has_device_time || publisher_count;
	const char *schema_name = topic->type.schema_name ?: "";
	const struct iovec blobs[CONTRACT_BLOB_COUNT] = {
		{ (void *)topic->type.name, strlen(topic->type.name) + 1 },
		{ (void *)topic->type.encoding, strlen(topic->type.encoding) + 1 },
		{ (void *)schema_name, strlen(schema_name) + 1 },
		{ (void *)topic->type.schema, topic->type.schema_size },
	};
	size_t size = STREAM_HEADER_SIZE + CONTRACT_INTEGERS_SIZE;
	struct opaque_sample *sample;
	unsigned char *out;

	for (int i = 0; i < CONTRACT_BLOB_COUNT; i++)
		size += 4 + pad_size(blobs[i].iov_len);
	if (has_optional_fields)
		size += 2 * sizeof(uint32_t) + publisher_count * sizeof(uint64_t);
	sample = opaque_sample_new(type, size);
	out = put_header(sample->bytes, header);
	out = put_u64(out, topic->type.hash);
	out = put_u64(out, topic->ceiling);
	out = put_u64(out, topic->max_size);
	out = put_u32(out, topic->type.size);
	out = put_u32(out, topic->type.alignment);
	out = put_u32(out, topic->history);
	out = put_u32(out, topic->loans);
	out = put_u32(out, topic->mode);
	out = put_u32(out, topic->multi_publisher);
	out = put_u32(out, topic->allow_blocking);
	for (int i = 0; i < CONTRACT_BLOB_COUNT; i++)
		out = put_blob(out, blobs[i].iov_base, blobs[i].iov_len);
	if (has_optional_fields) {
		out = put_u32(out, has_device_time);
		out = put_u32(out, publisher_count);
		for (size_t i = 0; i < publisher_count; i++)
			out = put_u64(out, publisher_ids[i]);
	}
	return sample;
}

static void copy_from_layout(unsigned char *out, const struct stream_layout *layout, size_t offset,
			     size_t size)
{
	for (size_t i = 0; i < STREAM_LAYOUT_SEGMENTS && size; i++) {
		const struct iovec *segment = &layout->segments[i];
		size_t skipped = MIN(offset, segment->iov_len),
		       part_size = MIN(size, segment->iov_len - skipped);

		if (part_size)
			out = mempcpy(out, (const char *)segment->iov_base + skipped, part_size);
		offset -= skipped;
		size -= part_size;
	}
}

struct opaque_sample *stream_pack_fragment(const struct ddsi_sertype *type,
					   const struct stream_header *header,
					   const struct stream_layout *layout, uint32_t offset,
					   uint32_t size)
{
	struct opaque_sample *sample =
		opaque_sample_new(type, STREAM_HEADER_SIZE + FRAGMENT_HEADER_SIZE + pad_size(size));
	unsigned char *out = put_header(sample->bytes, header);

	out = put_u32(out, layout->size);
	out = put_u32(out, offset);
	out = put_u32(out, size);
	copy_from_layout(out, layout, offset, size);
	memset(out + size, 0, pad_size(size) - size);
	return sample;
}

/* Consumes @size bytes and their padding. Returns NULL if the sample is too short. */
static const void *read_bytes(struct stream_reader *reader, size_t size)
{
	const unsigned char *start = reader->next;

	if (size > reader->remaining || pad_size(size) > reader->remaining) {
		reader->failed = true;
		return NULL;
	}
	reader->next += pad_size(size);
	reader->remaining -= pad_size(size);
	return start;
}

static uint32_t read_u32(struct stream_reader *reader)
{
	uint32_t value = 0;
	const void *bytes = read_bytes(reader, sizeof(value));

	if (bytes)
		memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static uint64_t read_u64(struct stream_reader *reader)
{
	uint64_t low = read_u32(reader);

	return low | (uint64_t)read_u32(reader) << 32;
}

static const char *read_string(struct stream_reader *reader)
{
	uint32_t size = read_u32(reader);
	const char *text = read_bytes(reader, size);

	if (!text || !size || text[size - 1])
		reader->failed = true;
	return text;
}

bool stream_read_header(struct stream_reader *reader, const struct opaque_sample *sample,
			struct stream_header *header)
{
	uint32_t kind;

	*reader = (struct stream_reader){ .next = sample->bytes, .remaining = sample->size };
	read_bytes(reader, ENCAPSULATION_SIZE);
	kind = read_u32(reader);
	header->kind = kind;
	header->record_count = read_u32(reader);
	header->host_id = read_u64(reader);
	header->topic_id = read_u64(reader);
	header->stream_id = read_u64(reader);
	header->sample_number = read_u64(reader);
	header->trailer = 0;
	return !reader->failed && kind <= STREAM_FRAGMENT &&
	       header->record_count <= reader->remaining / STREAM_RECORD_HEADER_SIZE;
}

bool stream_read_record(struct stream_reader *reader, struct stream_record *record)
{
	record->sequence = read_u64(reader);
	record->time_ns = read_u64(reader);
	record->skipped_count = read_u32(reader);
	record->size = read_u32(reader);
	record->data = read_bytes(reader, record->size);
	return !reader->failed;
}

bool stream_read_fragment(struct stream_reader *reader, struct stream_fragment *fragment)
{
	fragment->total_size = read_u32(reader);
	fragment->offset = read_u32(reader);
	fragment->size = read_u32(reader);
	fragment->data = read_bytes(reader, fragment->size);
	return !reader->failed && fragment->total_size <= MAX_SAMPLE_SIZE &&
	       (uint64_t)fragment->offset + fragment->size <= fragment->total_size;
}

bool stream_read_contract(struct stream_reader *reader, struct topicdev_topic *contract)
{
	*contract = (struct topicdev_topic){};
	contract->type.hash = read_u64(reader);
	contract->ceiling = read_u64(reader);
	contract->max_size = read_u64(reader);
	contract->type.size = read_u32(reader);
	contract->type.alignment = read_u32(reader);
	contract->history = read_u32(reader);
	contract->loans = read_u32(reader);
	contract->mode = read_u32(reader);
	contract->multi_publisher = read_u32(reader);
	contract->allow_blocking = read_u32(reader);
	contract->type.name = read_string(reader);
	contract->type.encoding = read_string(reader);
	contract->type.schema_name = read_string(reader);
	contract->type.schema_size = read_u32(reader);
	contract->type.schema = read_bytes(reader, contract->type.schema_size);
	contract->clock =
		reader->remaining && read_u32(reader) ? TOPICDEV_CLOCK_DEVICE : TOPICDEV_CLOCK_UNIX;
	return !reader->failed;
}

size_t stream_read_publishers(struct stream_reader *reader, uint64_t ids[STREAM_MAX_PUBLISHERS])
{
	size_t count = reader->remaining ? read_u32(reader) : 0;

	if (count > STREAM_MAX_PUBLISHERS)
		return 0;
	for (size_t i = 0; i < count; i++)
		ids[i] = read_u64(reader);
	return reader->failed ? 0 : count;
}

uint64_t stream_peek_trailer(const struct stream_reader *reader, const struct stream_header *header)
{
	struct stream_reader copy = *reader;
	struct stream_record record;
	uint64_t trailer;

	for (uint32_t i = 0; i < header->record_count; i++)
		stream_read_record(&copy, &record);
	trailer = read_u64(&copy);
	return copy.failed ? 0 : trailer;
}
