/* SPDX-License-Identifier: MIT */
/* The recorded and lost messages of each topic, and the Metadata records that store the losses. */
#ifndef TOPICCTL_TOPIC_STATS_H
#define TOPICCTL_TOPIC_STATS_H

#include "mcap/writer.h"

struct topic_stats {
	char *topic;
	uint64_t message_count;
	uint64_t lost_count;
	char *error; /* why the topic is not recorded completely, or NULL */

	/* When recording: what stats_table_write_losses() has already written. */
	uint64_t stored_lost_count;
	bool error_stored;
	struct buffer publishers; /* see record/publisher_index.c */

	/* When reading: the topic's first channel, or NULL. */
	const struct mcap_channel *channel;
};

/* A zero-initialized table is empty. */
struct stats_table {
	void *tree; /* for tsearch(), by topic name */
	struct buffer list; /* of struct topic_stats * */
};

#define for_each_topic_stats(t, table)                                                    \
	for (struct topic_stats **t = buffer_items(&(table)->list, struct topic_stats *); \
	     t && (uint8_t *)t < (table)->list.data + (table)->list.size; t++)

/* Returns the entry of @topic, which is added if it does not exist. */
struct topic_stats *stats_table_get(struct stats_table *table, const char *topic);

/* Returns an entry that has the total message_count and lost_count. */
struct topic_stats stats_table_sum(const struct stats_table *table);

void stats_table_sort(struct stats_table *table);
void stats_table_free(struct stats_table *table);

/* Whether a Metadata record with this name holds losses or errors, keyed by topic name. */
bool is_loss_record(struct span name);

/* Writes the losses and errors that are new since the previous call. */
void stats_table_write_losses(struct stats_table *table, struct mcap_writer *writer);

/* Adds the entries of a Metadata record for which is_loss_record() is true. */
void stats_table_read_losses(struct stats_table *table, struct span name, struct span map);

/* Appends an array item: an object with the members of @stats. The caller closes the object. */
void json_begin_topic_stats(struct buffer *json, const struct topic_stats *stats);

#endif
