// SPDX-License-Identifier: MIT
#include <search.h>

#include "contract.h"
#include "topic_name.h"
#include "topic_stats.h"
#include "util/json_append.h"
#include "util/units.h"

#define LOST_RECORD_NAME "topicdev.lost"
#define UNREADABLE_RECORD_NAME "topicdev.unreadable"

static int compare_stats(const void *a, const void *b)
{
	return compare_topic_names(((const struct topic_stats *)a)->topic,
				   ((const struct topic_stats *)b)->topic);
}

static int compare_stats_pointers(const void *a, const void *b)
{
	return compare_stats(*(void *const *)a, *(void *const *)b);
}

struct topic_stats *stats_table_get(struct stats_table *table, const char *topic)
{
	struct topic_stats key = { .topic = (char *)topic }, *stats;
	struct topic_stats **existing = tfind(&key, &table->tree, compare_stats);

	if (existing)
		return *existing;
	stats = check_alloc(calloc(1, sizeof(*stats)));
	stats->topic = check_alloc(strdup(topic));
	check_alloc(tsearch(stats, &table->tree, compare_stats));
	*buffer_append(&table->list, struct topic_stats *) = stats;
	return stats;
}

struct topic_stats stats_table_sum(const struct stats_table *table)
{
	struct topic_stats sum = {};

	for_each_topic_stats(t, table) {
		sum.message_count += (*t)->message_count;
		sum.lost_count += (*t)->lost_count;
	}
	return sum;
}

void stats_table_sort(struct stats_table *table)
{
	if (table->list.size)
		qsort(table->list.data, buffer_count(&table->list, void *), sizeof(void *),
		      compare_stats_pointers);
}

static void free_stats(void *item)
{
	struct topic_stats *stats = item;

	free(stats->topic);
	free(stats->error);
	buffer_free(&stats->publishers);
	free(stats);
}

void stats_table_free(struct stats_table *table)
{
	tdestroy(table->tree, free_stats);
	buffer_free(&table->list);
}

bool is_loss_record(struct span name)
{
	return span_equals(name, LOST_RECORD_NAME) || span_equals(name, UNREADABLE_RECORD_NAME);
}

static void put_new_losses(struct topic_stats *stats, struct buffer *losses, struct buffer *errors)
{
	char *topic = contract_escape_name(stats->topic);

	map_put_number(losses, topic, 10, stats->lost_count - stats->stored_lost_count);
	stats->stored_lost_count = stats->lost_count;
	if (stats->error && !stats->error_stored) {
		char *error = contract_escape_name(stats->error);

		map_put_string(errors, topic, error);
		stats->error_stored = true;
		free(error);
	}
	free(topic);
}

void stats_table_write_losses(struct stats_table *table, struct mcap_writer *writer)
{
	struct buffer losses = {}, errors = {};

	for_each_topic_stats(t, table)
		if ((*t)->lost_count || (*t)->error)
			put_new_losses(*t, &losses, &errors);
	if (losses.size)
		mcap_writer_add_metadata(writer, LOST_RECORD_NAME, make_buffer_span(&losses));
	if (errors.size)
		mcap_writer_add_metadata(writer, UNREADABLE_RECORD_NAME, make_buffer_span(&errors));
	buffer_free(&losses);
	buffer_free(&errors);
}

void stats_table_read_losses(struct stats_table *table, struct span name, struct span map)
{
	bool has_counts = span_equals(name, LOST_RECORD_NAME);
	struct span key, value;

	while (map_take_entry(&map, &key, &value)) {
		char *topic = span_strdup(key), *text = span_strdup(value);
		struct topic_stats *stats = stats_table_get(table, topic);
		uint64_t count;

		if (has_counts && parse_count(text, &count))
			stats->lost_count += count;
		else if (!has_counts && !stats->error)
			stats->error = span_strdup(value);
		free(topic);
		free(text);
	}
}

void json_begin_topic_stats(struct buffer *json, const struct topic_stats *stats)
{
	json_append_comma(json);
	buffer_add_string(json, "{");
	json_append_text(json, "topic", stats->topic);
	json_append_count(json, "messages", stats->message_count);
	json_append_count(json, "lost", stats->lost_count);
	json_append_text(json, "unreadable", stats->error);
}
