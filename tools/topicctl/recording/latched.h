/* SPDX-License-Identifier: MIT */
/* Finds the messages that topics with a history held at the start of the selected time range. */
#ifndef TOPICCTL_LATCHED_H
#define TOPICCTL_LATCHED_H

#include "input.h"

typedef int (*message_handler)(void *context, const struct mcap_stream *stream,
			       const struct mcap_message *message);

/*
 * Calls @handler for each publisher's latched messages, oldest first, with the start of the range
 * as their log time. Stops at the first nonzero result of @handler, and returns that result.
 */
int restore_latched_messages(const struct recording *input, message_handler handler, void *context);

#endif
