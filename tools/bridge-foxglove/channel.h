/* SPDX-License-Identifier: MIT */
/* A channel is a topic as viewers see it: in an encoding that they decode. */
#ifndef BRIDGE_FOXGLOVE_CHANNEL_H
#define BRIDGE_FOXGLOVE_CHANNEL_H

#include <topicdev.h>

#include "util/buffer.h"

enum channel_conversion {
	CONVERSION_NONE,
	CONVERSION_STRUCT, /* to CDR */
	CONVERSION_TEXT, /* to std_msgs/msg/String */
	CONVERSION_BYTES, /* to topicdev/msg/Bytes */
};

struct channel {
	uint32_t id;
	unsigned int reference_count;
	bool has_ended;
	struct topicdev_topic *topic;
	struct buffer advertisement; /* a JSON object */
	enum channel_conversion conversion;
	struct topicdev_schema *schema; /* of the CDR that viewers receive, or NULL */
	struct topicdev_converter *converter; /* for CONVERSION_STRUCT */
};

struct payload {
	const uint8_t *data;
	size_t size;
};

/* Takes ownership of @topic. The result has one reference. */
struct channel *channel_create(uint32_t id, struct topicdev_topic *topic);

static inline struct channel *channel_ref(struct channel *channel)
{
	channel->reference_count++;
	return channel;
}

void channel_unref(struct channel *channel);

/*
 * Gets the bytes that viewers receive for @message. @payload points into @message or @scratch.
 * Returns false if @message is invalid, and topicdev_last_error() then gives the cause.
 */
bool channel_get_payload(struct channel *channel, const struct topicdev_message *message,
			 struct buffer *scratch, struct payload *payload);

#endif
