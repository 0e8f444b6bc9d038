/* SPDX-License-Identifier: MIT */
/* Subscribes to the selected topics and passes their messages to a writer in publish order. */
#ifndef TOPICCTL_CAPTURE_H
#define TOPICCTL_CAPTURE_H

#include "mcap/writer.h"
#include "recording/topic_stats.h"

struct capture;

struct capture_options {
	bool match_unnamed; /* also subscribe to the topics that the selection matches by pattern */
	uint32_t depth; /* of each queue, or 0 for the default */
	bool is_native; /* store the topics' own names and encodings, not ROS 2's */
	/* Printed at the first topic that ROS 2 cannot read. It must outlive the capture. */
	const char *conversion_command;
};

/*
 * Subscribes to the topics that the selection names. Messages and losses are counted in
 * @stats_table. On failure, reports the error and returns NULL.
 */
struct capture *capture_open(struct stats_table *stats_table,
			     const struct capture_options *options);
void capture_close(struct capture *capture);

/* Waits for a message, @deadline_ns or a stop request, then records the queued messages. */
void capture_poll(struct capture *capture, struct mcap_writer *writer, int64_t deadline_ns);

/* Reports and stores any step of the wall clock since the previous call. */
void capture_check_wall_clock(struct capture *capture, struct mcap_writer *writer);

/* Unsubscribes, records the remaining messages, and counts those that @writer discarded as lost. */
void capture_finish(struct capture *capture, struct mcap_writer *writer);

#endif
