/* SPDX-License-Identifier: MIT */
/* The membership of this bridge in its DDS domain. */
#ifndef BRIDGE_DDS_PARTICIPANT_H
#define BRIDGE_DDS_PARTICIPANT_H

#include <stdbool.h>

#include <dds/dds.h>

/* The part of a GUID that identifies the participant. */
#define GUID_PREFIX_SIZE 12

struct participant {
	dds_entity_t entity;
	dds_domainid_t domain;
	dds_guid_t guid;
	int64_t join_time_ns;
	char partition[48]; /* the partition in which other bridges write to this one */
};

extern struct participant participant;

/* Returns false after reporting an error. */
bool participant_join(void);
void participant_leave(void);

#endif
