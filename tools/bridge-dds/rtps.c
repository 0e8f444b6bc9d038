// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include "rtps.h"

#define FLAGS_OFFSET 1
#define FLAG_LITTLE_ENDIAN 1
#define FLAG_INLINE_QOS 2
/* The u16 at this offset is the distance from its own end to the inline QoS. */
#define INLINE_QOS_DISTANCE_OFFSET 6
#define SEQUENCE_OFFSET 16
#define SEQUENCE_SIZE 8

#define PARAMETER_HEADER_SIZE 4
#define PID_SENTINEL 0x0001
#define PID_RELATED_SAMPLE_IDENTITY 0x0083
#define PID_FAST_DDS_RELATED_SAMPLE_IDENTITY 0x800f

#define HOST_IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static uint32_t read_integer(const unsigned char *bytes, size_t size, bool is_little_endian)
{
	uint32_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[is_little_endian ? size - 1 - i : i];
	return value;
}

static uint64_t read_sequence(const unsigned char *bytes, bool is_little_endian)
{
	return (uint64_t)read_integer(bytes, 4, is_little_endian) << 32 |
	       read_integer(bytes + 4, 4, is_little_endian);
}

static void find_related_identity(const unsigned char *submessage, size_t offset, size_t size,
				  struct sample_identity *related)
{
	bool is_little_endian = submessage[FLAGS_OFFSET] & FLAG_LITTLE_ENDIAN;

	while (offset + PARAMETER_HEADER_SIZE <= size) {
		uint32_t id = read_integer(submessage + offset, 2, is_little_endian);
		uint32_t length = read_integer(submessage + offset + 2, 2, is_little_endian);
		const unsigned char *value = submessage + offset + PARAMETER_HEADER_SIZE;

		offset += PARAMETER_HEADER_SIZE + length;
		if (id == PID_SENTINEL || offset > size)
			return;
		if ((id == PID_RELATED_SAMPLE_IDENTITY ||
		     id == PID_FAST_DDS_RELATED_SAMPLE_IDENTITY) &&
		    length >= RTPS_GUID_SIZE + SEQUENCE_SIZE) {
			memcpy(related->writer_guid, value, RTPS_GUID_SIZE);
			related->sequence = read_sequence(value + RTPS_GUID_SIZE, is_little_endian);
		}
	}
}

uint64_t rtps_read_data_header(const unsigned char *submessage, size_t size,
			       struct sample_identity *related)
{
	size_t distance;

	if (size < SEQUENCE_OFFSET + SEQUENCE_SIZE)
		return 0;
	distance = read_integer(submessage + INLINE_QOS_DISTANCE_OFFSET, 2, HOST_IS_LITTLE_ENDIAN);
	if (submessage[FLAGS_OFFSET] & FLAG_INLINE_QOS)
		find_related_identity(submessage, INLINE_QOS_DISTANCE_OFFSET + 2 + distance, size,
				      related);
	return read_sequence(submessage + SEQUENCE_OFFSET, HOST_IS_LITTLE_ENDIAN);
}
