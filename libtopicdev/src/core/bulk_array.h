/* SPDX-License-Identifier: MIT */
/*
 * The position of a frame's bulk array in its CDR metadata. The publisher finds it with the schema
 * and sends it as topic_frame.layout, so that a subscriber can insert the planes without a schema.
 */
#ifndef TD_BULK_ARRAY_H
#define TD_BULK_ARRAY_H

#include <linux/topic.h>
#include <topicdev/schema.h>

/* Set in a layout if the topic's alignment is above the minimum, which a mapping cannot ensure. */
#define TD_LAYOUT_OVERALIGNED (1ULL << 50)

/* The parts of a complete message that precede and follow the planes' bytes. */
struct td_message_ends {
	size_t prefix_size;
	size_t suffix_size;
	/* Each has room for the metadata and for additional padding. */
	unsigned char prefix[TOPIC_FRAME_OFFSET + 16];
	unsigned char suffix[TOPIC_FRAME_OFFSET + 16];
};

/*
 * Sets @layout for an array of @array_size bytes, or to 0 if @root has no bulk array. @name is
 * topicdev_outgoing_frame.array. @size is at most TOPIC_FRAME_OFFSET.
 */
int td_find_bulk_array(const struct topicdev_definition *root, const char *name,
		       const void *metadata, size_t size, uint64_t array_size, uint64_t *layout);

/* Returns false if the nonzero @layout does not fit the other arguments, which are untrusted. */
bool td_split_metadata(uint64_t layout, const void *metadata, size_t size, uint64_t array_size,
		       struct td_message_ends *ends);

#endif
