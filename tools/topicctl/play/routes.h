/* SPDX-License-Identifier: MIT */
/* Decides on which topic, and with which contract, each stream of a recording is played. */
#ifndef TOPICCTL_ROUTES_H
#define TOPICCTL_ROUTES_H

#include "cli/command.h"
#include "recording/contract.h"
#include "recording/input.h"

/* One of the publishers of an output topic. */
struct output_publisher {
	struct output_publisher *next;
	char *key; /* see contract_format_latch_key() */

	/* Maintained by publishers.c. */
	struct topicdev_publisher *handle; /* NULL while closed */
	uint64_t last_use; /* the topic's played_count at its last message */
};

/* Shared by the streams that have identical channels. Their user_data points to it. */
struct route {
	struct route *next; /* in output_topic.routes */
	struct output_topic *topic;
	const struct mcap_channel *channel;
	struct contract contract;
	/* @contract, or the equal contract of an earlier route. Compare these by address. */
	struct contract *publish_contract;
	/* Plays this route if the topic keeps a history for each publisher. */
	struct output_publisher *publisher;
	bool is_unplayable; /* the cause has been reported */
};

struct output_topic {
	struct output_topic *next;
	const char *name; /* canonical, after remapping */
	struct route *routes;
	struct output_publisher *publishers; /* never empty */

	bool is_node_output; /* in lockstep, a node publishes it instead of the recording */

	/* Maintained by publishers.c. */
	const struct contract *current_contract; /* NULL while the topic has no publisher */
	uint64_t played_count, rejected_count, failed_count, skipped_count;
	bool has_described_failure;
	bool is_unread; /* in lockstep, as of the session's generation checked_generation */
	uint64_t checked_generation; /* plus 1, or 0 */

	/* Maintained by subscribers.c. */
	struct buffer refused_ids; /* of uint64_t */
	size_t refused_count;
};

struct routing_table {
	struct output_topic *topics, **topics_tail; /* in order of first appearance */
	void *tree; /* for tsearch(), by name */
};

#define for_each_output_topic(t, table) \
	for (struct output_topic *t = (table)->topics; t; t = t->next)

/*
 * Gives a route to each selected stream that has messages, and deselects the other streams. Each
 * of @remaps is FROM=TO. A stream that cannot be played is reported, and is no error. Returns
 * 0 or the exit status. Free @table in both cases.
 */
int routing_table_build(struct routing_table *table, const struct recording *input,
			const struct string_list *remaps);
void routing_table_free(struct routing_table *table);

/* Returns the topic that is played under the canonical @name, or NULL. */
struct output_topic *routing_table_find(const struct routing_table *table, const char *name);

#endif
