/* SPDX-License-Identifier: MIT */
/* Copies the channel and the messages of one stream, optionally converted for ROS 2. */
#ifndef TOPICCTL_FILE_STREAM_COPY_H
#define TOPICCTL_FILE_STREAM_COPY_H

#include "codec/codec.h"
#include "recording/ros_channel.h"

struct stream_copy {
	const struct mcap_stream *stream;
	int channel_id;
	int fallback_id; /* of the channel for messages that cannot be converted, or 0 */
	enum bag_wrapper wrapper;
	struct codec *codec; /* if set, payloads are converted to JSON */
	struct buffer json;
};

/* These return NULL or an error message. Free @copy in both cases. */
const char *stream_copy_init(struct stream_copy *copy, struct mcap_writer *writer,
			     struct mcap_stream *stream, bool convert_for_ros);
const char *stream_copy_add_message(struct stream_copy *copy, struct mcap_writer *writer,
				    const struct mcap_message *message);
void stream_copy_free(struct stream_copy *copy);

#endif
