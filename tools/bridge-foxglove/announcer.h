/* SPDX-License-Identifier: MIT */
/*
 * Produces one viewer's JSON messages. Advertisements are computed from the channel table when the
 * viewer can receive them, so changes of the topics do not accumulate for a viewer that has stalled.
 */
#ifndef BRIDGE_FOXGLOVE_ANNOUNCER_H
#define BRIDGE_FOXGLOVE_ANNOUNCER_H

#include "channel_table.h"

enum status_level {
	STATUS_WARNING = 1,
	STATUS_ERROR = 2,
};

struct announcer {
	const struct channel_table *table;
	struct buffer queue; /* NUL-terminated messages */
	size_t queue_offset; /* of the first unsent message */
	struct buffer advertised_ids; /* of uint32_t */
	uint32_t last_id; /* the highest channel ID that has been advertised */
	uint64_t removal_count; /* the table's count at the last unadvertise */
	struct buffer json; /* the result of the last announcer_take_*() */
};

/* Queues the serverInfo message. */
void announcer_init(struct announcer *announcer, const struct channel_table *table,
		    const char *session_id);
void announcer_free(struct announcer *announcer);

/* Queues a status message, unless the viewer has left many of them unread. */
void announcer_add_status(struct announcer *announcer, enum status_level level, const char *format,
			  ...) __attribute__((format(printf, 3, 4)));

/* Each returns whether it has put a message in @announcer->json. */
bool announcer_take_queued(struct announcer *announcer);
bool announcer_take_channel_change(struct announcer *announcer);

#endif
