/* SPDX-License-Identifier: MIT */
/*
 * Converts a channel to the form that ROS 2's tools read, and back. They require an absolute topic
 * name, CDR payloads and a schema record. The channel's metadata keeps what the conversion replaces.
 */
#ifndef TOPICCTL_RECORDING_ROS_CHANNEL_H
#define TOPICCTL_RECORDING_ROS_CHANNEL_H

#include "bag/wrapper.h"
#include "mcap/reader_types.h"

struct ros_conversion {
	enum bag_wrapper wrapper;
	/*
	 * The channel holds the messages that the topic's usual channel cannot. It gets a topic name
	 * of its own, because ROS 2 has one type for each topic.
	 */
	bool is_fallback;
};

/*
 * Returns whether other MCAP tools decode @encoding although ROS 2 does not. A wrapper would hide
 * such payloads from all tools.
 */
bool is_viewer_encoding(const char *encoding);

/* Returns the wrapper that makes the payloads of @channel CDR with a named type. */
enum bag_wrapper ros_channel_choose_wrapper(const struct mcap_channel *channel);

/* Like mcap_writer_add_channel(), but converts @channel. */
int ros_channel_add(struct mcap_writer *writer, const struct mcap_channel *channel,
		    struct ros_conversion conversion);

/* Returns whether ros_channel_add() wrote @channel. */
bool ros_channel_is_converted(const struct mcap_channel *channel);

/* Makes @stream, for which ros_channel_is_converted() is true, show the original channel. */
void ros_channel_restore(struct mcap_reader *reader, struct mcap_stream *stream);

#endif
