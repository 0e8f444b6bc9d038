/* SPDX-License-Identifier: MIT */
/* Converts the messages of one topic to MCAP messages, and chooses a channel for each. */
#ifndef TOPICCTL_CHANNELS_H
#define TOPICCTL_CHANNELS_H

#include <topicdev/subscriber.h>

#include "recording/contract.h"
#include "recording/ros_channel.h"
#include "recording/topic_stats.h"

/* Shared by all topics of a recording. */
struct channel_table {
	struct mcap_writer *writer;
	bool is_native; /* store the topics' own names and encodings, not ROS 2's */
	int64_t wall_offset_ns; /* Unix time minus the time of topicdev_now_ns(), at the start */
	struct buffer stats; /* of struct topic_stats *, indexed by channel ID - 1 */
	struct buffer cdr; /* the last converted payload */
};

struct topic_channels {
	struct topicdev_topic *topic; /* NULL until topic_channels_init() */
	struct topic_stats *stats;
	struct topicdev_schema *schema; /* the parsed .msg schema, or NULL */
	bool is_struct; /* a plain struct with a schema, which is stored as CDR */
	bool has_invalid_messages;
	bool has_reported_frames;
	enum bag_wrapper wrapper; /* for the topic's valid messages */
	struct buffer channels; /* of struct channel_entry */
	struct buffer device_offsets; /* of int64_t: each converts device time to Unix time */
};

/* Takes ownership of @topic, and adds its first channel to the file. */
void topic_channels_init(struct topic_channels *channels, struct channel_table *table,
			 struct topicdev_topic *topic, struct topic_stats *stats);
void topic_channels_free(struct topic_channels *channels);

/*
 * Fills in @output and *@wrapper for bag_write_message(). The log time is the publish time of @input
 * as Unix time, and the payload is valid until the next call. Returns false if the file has no
 * channel ID left.
 */
bool convert_message(struct topic_channels *channels, struct channel_table *table,
		     const struct topicdev_message *input, uint64_t unix_time,
		     struct mcap_message *output, enum bag_wrapper *wrapper);

/* Waits for the writer, and counts the messages that it discarded as lost. */
void channel_table_count_discarded(const struct channel_table *table);
void channel_table_free(struct channel_table *table);

#endif
