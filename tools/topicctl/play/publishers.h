/* SPDX-License-Identifier: MIT */
/* The publishers of a playback. Functions that return int return 0 or the exit status. */
#ifndef TOPICCTL_PUBLISHERS_H
#define TOPICCTL_PUBLISHERS_H

#include "lockstep.h"
#include "routes.h"

struct publishers {
	/* Set by the caller. */
	const struct routing_table *routing_table;
	bool lossless; /* publishing waits until every active subscriber's queue has free space */
	struct lockstep *lockstep; /* NULL without --lockstep */

	struct buffer struct_buffer; /* for payloads converted from CDR */
};

/* Opens a publisher for every topic, and then offers them. A topic that fails is reported. */
void publishers_open(struct publishers *publishers);

/* Closes the publishers of topics that have become is_node_output. */
void publishers_yield_to_nodes(struct publishers *publishers);

/* Ends the stream of every topic. */
int publishers_close_topics(struct publishers *publishers);
void publishers_close(struct publishers *publishers);

/* Waits until each topic has @count subscribers, or until a stop is requested. */
int publishers_wait_for_subscribers(const struct publishers *publishers, unsigned int count);

/*
 * Returns 0 without publishing if a stop is requested while it waits. A message that cannot be
 * played is counted, and is no error.
 */
int publishers_publish(struct publishers *publishers, const struct mcap_stream *stream,
		       const struct mcap_message *message);

/*
 * Prints the numbers of messages. Failed messages and refused subscribers are errors, and so are
 * rejections unless messages are played on time.
 */
int publishers_report(const struct publishers *publishers);

#endif
