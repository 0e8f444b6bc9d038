/* SPDX-License-Identifier: MIT */
/* Reads the fields of an RTPS DATA or DATA_FRAG submessage that Cyclone's API does not expose. */
#ifndef BRIDGE_DDS_RTPS_H
#define BRIDGE_DDS_RTPS_H

#include <stddef.h>
#include <stdint.h>

#define RTPS_GUID_SIZE 16

/* Identifies the request that a reply of rmw_fastrtps belongs to. */
struct sample_identity {
	unsigned char writer_guid[RTPS_GUID_SIZE];
	uint64_t sequence;
};

/*
 * @submessage has @size bytes before its payload, and Cyclone has converted its fixed fields to host
 * byte order. Returns the sample's sequence number, or 0 if @size is too small. Sets @related if the
 * inline QoS has a related sample identity.
 */
uint64_t rtps_read_data_header(const unsigned char *submessage, size_t size,
			       struct sample_identity *related);

#endif
