/* SPDX-License-Identifier: MIT */
/* Copies of the latest messages of one remote publisher, to restore its history in a new topic. */
#ifndef BRIDGE_DDS_RETAINED_HISTORY_H
#define BRIDGE_DDS_RETAINED_HISTORY_H

#include <topicdev.h>

struct retained_message {
	struct retained_message *next;
	struct topicdev_outgoing message;
	unsigned char payload[];
};

/* All zero is empty. */
struct retained_history {
	struct retained_message *oldest, *newest;
	size_t count;
	size_t bytes;
};

/* Copies @message, then drops the oldest messages beyond @depth or beyond --queue-size. */
void retained_history_add(struct retained_history *history, const struct topicdev_outgoing *message,
			  uint32_t depth);
void retained_history_clear(struct retained_history *history);

#endif
