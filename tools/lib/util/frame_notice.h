/* SPDX-License-Identifier: MIT */
/* The notice of a tool whose subscriber has the option append_planes. */
#ifndef TOOLS_UTIL_FRAME_NOTICE_H
#define TOOLS_UTIL_FRAME_NOTICE_H

#include <topicdev/dmabuf.h>

/* It follows the topic's name, and takes the size of the metadata. */
#define APPENDED_PLANES_NOTICE \
	"has dma-bufs: each payload is the metadata (%zu bytes in the first), followed by the planes' bytes"

/* Returns the frame of @message if its planes were appended to its payload, and otherwise NULL. */
static inline const struct topicdev_frame *
get_appended_frame(const struct topicdev_message *message)
{
	const struct topicdev_frame *frame = message->in_pool ? topicdev_get_frame(message) : NULL;

	return frame && frame->payload == TOPICDEV_FRAME_APPENDED ? frame : NULL;
}

/* Returns true, with the notice's argument in @metadata_size, once for each *@is_reported. */
static inline bool needs_frame_notice(const struct topicdev_message *message, bool *is_reported,
				      size_t *metadata_size)
{
	const struct topicdev_frame *frame = get_appended_frame(message);

	if (!frame || *is_reported)
		return false;
	*is_reported = true;
	*metadata_size = frame->metadata_size;
	return true;
}

#endif
