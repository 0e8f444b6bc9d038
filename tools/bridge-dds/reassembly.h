/* SPDX-License-Identifier: MIT */
/* Reassembles the samples that other bridges send in fragments. */
#ifndef BRIDGE_DDS_REASSEMBLY_H
#define BRIDGE_DDS_REASSEMBLY_H

#include "stream.h"

/* A list with at most one incomplete sample for each writer. NULL is the empty list. */
struct reassembly;

/*
 * Returns the sample that @fragment completes, or NULL. A sample with a missing fragment is
 * discarded when the writer starts its next one.
 */
struct opaque_sample *reassembly_add(struct reassembly **list, const struct ddsi_sertype *type,
				     uint64_t writer, uint64_t sample_number,
				     const struct stream_fragment *fragment);

void reassembly_remove_writer(struct reassembly **list, uint64_t writer);
void reassembly_free(struct reassembly **list);

#endif
