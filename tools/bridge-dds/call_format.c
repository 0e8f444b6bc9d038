// SPDX-License-Identifier: MIT
#include <endian.h>
#include <string.h>

#include "call_format.h"

struct opaque_sample *call_pack(const struct ddsi_sertype *type, uint64_t stream_id,
				const struct stream_record *record)
{
	const struct stream_header header = { .kind = STREAM_LIVE,
					      .record_count = 1,
					      .stream_id = stream_id };

	return stream_pack(type, &header, record);
}

bool call_read(const struct opaque_sample *sample, uint64_t *stream_id,
	       struct stream_record *record)
{
	struct stream_header header;
	struct stream_reader reader;

	if (!stream_read_header(&reader, sample, &header))
		return false;
	*stream_id = header.stream_id;
	return header.kind == STREAM_LIVE && header.record_count == 1 &&
	       stream_read_record(&reader, record) && record->skipped_count <= CALL_RESET;
}

/* Converts between host byte order and that of @cdr, in either direction. */
static struct ros_call_header convert_byte_order(struct ros_call_header header,
						 const unsigned char *cdr)
{
	if (cdr[1])
		return (struct ros_call_header){ htole64(header.client), htole64(header.sequence) };
	return (struct ros_call_header){ htobe64(header.client), htobe64(header.sequence) };
}

/* The header's size is a multiple of 8, so it does not change the alignment of any field. */
struct opaque_sample *ros_call_pack(const struct ddsi_sertype *type,
				    const struct ros_call_header *header, const void *cdr,
				    size_t size)
{
	struct opaque_sample *sample;
	unsigned char *out;

	if (!has_cdr_header(cdr, size))
		return NULL;
	sample = opaque_sample_new(type, size + (header ? sizeof(*header) : 0));
	out = mempcpy(sample->bytes, cdr, ENCAPSULATION_SIZE);
	if (header) {
		struct ros_call_header converted = convert_byte_order(*header, cdr);

		out = mempcpy(out, &converted, sizeof(converted));
	}
	memcpy(out, (const char *)cdr + ENCAPSULATION_SIZE, size - ENCAPSULATION_SIZE);
	return sample;
}

struct opaque_sample *ros_call_unpack(const struct opaque_sample *sample,
				      struct ros_call_header *header)
{
	size_t prefix_size = ENCAPSULATION_SIZE + sizeof(*header);
	struct opaque_sample *copy;

	if (sample->size < prefix_size || !has_cdr_header(sample->bytes, sample->size))
		return NULL;
	memcpy(header, sample->bytes + ENCAPSULATION_SIZE, sizeof(*header));
	*header = convert_byte_order(*header, sample->bytes);
	copy = opaque_sample_new(sample->base.type, sample->size - sizeof(*header));
	memcpy(mempcpy(copy->bytes, sample->bytes, ENCAPSULATION_SIZE), sample->bytes + prefix_size,
	       sample->size - prefix_size);
	return copy;
}
