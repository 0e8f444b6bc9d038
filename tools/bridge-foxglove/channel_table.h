/* SPDX-License-Identifier: MIT */
/* The channels of the topics that exist now. A replaced topic gets a new channel with a new ID. */
#ifndef BRIDGE_FOXGLOVE_CHANNEL_TABLE_H
#define BRIDGE_FOXGLOVE_CHANNEL_TABLE_H

#include "channel.h"

struct channel_table {
	bool include_restricted;
	struct topicdev_watch *watch;
	struct buffer channels; /* of struct channel *, sorted by ID */
	void *topic_index; /* a tsearch() tree of the channels, by topic ID */
	uint32_t last_id;
	uint64_t removal_count;
	bool has_reported_restricted;
};

/* Both return an exit status, after reporting any error. Close @table also after a failure. */
int channel_table_open(struct channel_table *table);
/* Call when @table->watch is readable. */
int channel_table_update(struct channel_table *table);

void channel_table_close(struct channel_table *table);

/* Returns the channel with the lowest ID that is at least @id, or NULL. */
struct channel *channel_table_find_from(const struct channel_table *table, uint32_t id);

/* Returns the channel with @id, or NULL. */
struct channel *channel_table_find(const struct channel_table *table, uint32_t id);

#endif
