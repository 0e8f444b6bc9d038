/* SPDX-License-Identifier: MIT */
/*
 * The part record, which is the first Metadata record in each file of a split recording. The
 * messages before it are copies of latched messages, which a reader of the previous part can skip.
 */
#ifndef MCAP_PART_H
#define MCAP_PART_H

#include "reader_types.h"

struct mcap_part {
	uint64_t id; /* 0 in a copy of a part, which may lack messages that the next part repeats */
	uint64_t previous_id; /* 0 in the first part */
	uint64_t offset; /* of the part record; set by mcap_part_read() */
};

/* Appends the part record, including its prefix, to @record. */
void mcap_part_build(const struct mcap_part *part, struct buffer *record);

/* Returns all zeros if the file has no valid part record. */
struct mcap_part mcap_part_read(struct mcap_reader *reader);

#endif
