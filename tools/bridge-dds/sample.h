/* SPDX-License-Identifier: MIT */
/* Samples that Cyclone transports as bytes, without deserializing them. */
#ifndef BRIDGE_DDS_SAMPLE_H
#define BRIDGE_DDS_SAMPLE_H

#include <dds/dds.h>
#include <dds/ddsi/ddsi_serdata.h>
#include <dds/version.h>

#include "rtps.h"

/* Every sample starts with an encapsulation header, which identifies its encoding. */
#define ENCAPSULATION_SIZE 4
#define LITTLE_ENDIAN_CDR "\0\1\0\0"

struct opaque_sample {
	struct ddsi_serdata base; /* must be first, because pointers are cast */
	/* Zero unless the sample was received from the network */
	uint64_t sequence; /* among the samples of its writer, from 1 */
	struct sample_identity related;

	size_t size;
	unsigned char bytes[];
};

/* Cyclone drops an entire packet if one sample in it has an unknown encoding. */
static inline bool has_cdr_header(const void *data, size_t size)
{
	const unsigned char *bytes = data;

	return size >= ENCAPSULATION_SIZE && !bytes[0] && bytes[1] <= 1;
}

/* Creates a keyless DDS topic, and stores the type of its samples in @type. */
dds_entity_t opaque_topic_create(dds_entity_t participant, const char *name, const char *type_name,
				 struct ddsi_sertype **type);

/* Returns a sample with one reference and @size uninitialized bytes. */
struct opaque_sample *opaque_sample_new(const struct ddsi_sertype *type, size_t size);

void opaque_sample_truncate(struct opaque_sample *sample, size_t size);

#endif
