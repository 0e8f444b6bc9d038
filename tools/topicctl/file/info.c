// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/output.h"
#include "recording/clock_step.h"
#include "recording/contract.h"
#include "recording/input.h"
#include "recording/topic_stats.h"
#include "rules.h"
#include "util/json_append.h"
#include "util/text.h"
#include "util/units.h"

/* A longer name shifts only its own row, instead of widening the column. */
#define MAX_TOPIC_COLUMN_WIDTH 60

static bool verify_all;

/* What the output shows of one kind of auxiliary record. */
struct record_list {
	struct buffer json; /* an array, without the closing bracket */
	struct buffer names; /* consecutive length-prefixed strings */
};

struct file_summary {
	struct mcap_reader *reader;
	struct stats_table stats_table;
	struct record_list metadata, attachments;
	struct buffer clock_steps; /* of struct clock_step */
};

static void json_append_span(struct buffer *json, const char *key, struct span text)
{
	json_append_key(json, key);
	json_append_string(json, text.data, text.size);
}

static void json_append_map(struct buffer *json, const char *name, struct span map)
{
	struct span key, value;

	json_append_key(json, name);
	buffer_add_string(json, "{");
	while (map_take_entry(&map, &key, &value)) {
		json_append_comma(json);
		json_append_string(json, key.data, key.size);
		buffer_add_string(json, ":");
		json_append_string(json, value.data, value.size);
	}
	buffer_add_string(json, "}");
}

/* Adds @name to @list, and begins the record's JSON object, which the caller closes. */
static struct buffer *begin_list_entry(struct record_list *list, struct span name)
{
	put_prefixed(&list->names, name);
	json_append_comma(&list->json);
	buffer_add_string(&list->json, "{");
	json_append_span(&list->json, "name", name);
	return &list->json;
}

static void add_metadata(struct file_summary *summary, struct span body)
{
	struct span name = take_prefixed(&body), map = take_prefixed(&body);
	struct clock_step step;
	struct buffer *json;

	if (clock_step_read(&step, name, map))
		*buffer_append(&summary->clock_steps, struct clock_step) = step;
	if (is_loss_record(name)) {
		stats_table_read_losses(&summary->stats_table, name, map);
		return;
	}
	json = begin_list_entry(&summary->metadata, name);
	json_append_map(json, "entries", map);
	buffer_add_string(json, "}");
}

static void add_attachment(struct file_summary *summary, struct span body)
{
	struct mcap_attachment attachment;
	struct buffer *json;

	take_attachment(&body, &attachment);
	json = begin_list_entry(&summary->attachments, attachment.name);
	json_append_span(json, "media_type", attachment.media_type);
	json_append_count(json, "size", attachment.data.size);
	json_append_count(json, "log_time", attachment.log_time);
	json_append_count(json, "create_time", attachment.create_time);
	buffer_add_string(json, "}");
}

static void build_summary(struct file_summary *summary, struct mcap_reader *reader)
{
	*summary = (struct file_summary){ .reader = reader };
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++) {
		const struct mcap_stream *stream = mcap_reader_get_stream(reader, i);
		struct topic_stats *stats =
			stats_table_get(&summary->stats_table, stream->channel.topic);

		stats->message_count += stream->message_count;
		stats->channel = stats->channel ?: &stream->channel;
	}

	buffer_add_string(&summary->metadata.json, "[");
	buffer_add_string(&summary->attachments.json, "[");
	for (size_t i = 0; i < mcap_reader_count_aux_records(reader); i++) {
		struct mcap_aux_view record;

		if (!mcap_reader_read_aux_record(reader, i, &record))
			continue;
		if (record.opcode == MCAP_METADATA)
			add_metadata(summary, record.body);
		else
			add_attachment(summary, record.body);
	}
	mcap_reader_free_buffers(reader);
	stats_table_sort(&summary->stats_table);
}

static void free_summary(struct file_summary *summary)
{
	buffer_free(&summary->metadata.json);
	buffer_free(&summary->metadata.names);
	buffer_free(&summary->attachments.json);
	buffer_free(&summary->attachments.names);
	buffer_free(&summary->clock_steps);
	stats_table_free(&summary->stats_table);
}

static struct span get_type_name(const struct topic_stats *stats)
{
	return stats->channel ? contract_get_type_name(stats->channel) : make_span("", 0);
}

static const char *get_compression_name(int compression)
{
	return mcap_compression_names[compression] ?: "unknown";
}

static const char *get_storage_name(const struct mcap_reader *reader)
{
	return reader->storage_ops ? reader->storage_ops->name : "mcap";
}

static void json_append_chunk_totals(struct buffer *json, const struct mcap_reader *reader)
{
	json_append_key(json, "chunks");
	buffer_add_string(json, "[");
	for (int i = 0; i <= MCAP_UNKNOWN_COMPRESSION; i++) {
		const struct mcap_chunk_totals *totals = &reader->chunk_totals[i];

		if (!totals->count)
			continue;
		json_append_comma(json);
		buffer_add_string(json, "{");
		json_append_text(json, "compression", get_compression_name(i));
		json_append_count(json, "count", totals->count);
		json_append_count(json, "compressed_size", totals->compressed_size);
		json_append_count(json, "uncompressed_size", totals->uncompressed_size);
		buffer_add_string(json, "}");
	}
	buffer_add_string(json, "]");
}

static void json_append_channel(struct buffer *json, const struct mcap_stream *stream)
{
	const struct mcap_channel *channel = &stream->stored_channel;

	json_append_comma(json);
	buffer_add_string(json, "{");
	json_append_count(json, "id", stream->id);
	json_append_text(json, "topic", channel->topic);
	json_append_text(json, "encoding", channel->encoding);
	json_append_count(json, "messages", stream->message_count);
	json_append_key(json, "schema");
	if (channel->schema) {
		buffer_add_string(json, "{");
		json_append_count(json, "id", stream->schema_id);
		json_append_text(json, "name", channel->schema->name);
		json_append_text(json, "encoding", channel->schema->encoding);
		json_append_count(json, "size", channel->schema->data.size);
		buffer_add_string(json, "}");
	} else {
		buffer_add_string(json, "null");
	}
	json_append_map(json, "metadata", channel->metadata);
	buffer_add_string(json, "}");
}

static void json_append_record_list(struct buffer *json, const char *key,
				    const struct record_list *list)
{
	json_append_key(json, key);
	buffer_add(json, list->json.data, list->json.size);
	buffer_add_string(json, "]");
}

static void print_json(const struct file_summary *summary)
{
	const struct mcap_reader *reader = summary->reader;
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_text(&json, "file", reader->path);
	json_append_count(&json, "size", reader->size);
	json_append_text(&json, "storage", get_storage_name(reader));
	json_append_text(&json, "profile", reader->profile);
	json_append_text(&json, "library", reader->library);
	json_append_flag(&json, "indexed", reader->indexed);
	json_append_text(&json, "damage", reader->corruption);
	json_append_count(&json, "messages", reader->time_range.message_count);
	json_append_count(&json, "lost", stats_table_sum(&summary->stats_table).lost_count);
	json_append_count(&json, "start_time", reader->time_range.start);
	json_append_count(&json, "end_time", reader->time_range.end);
	json_append_chunk_totals(&json, reader);

	json_append_key(&json, "topics");
	buffer_add_string(&json, "[");
	for_each_topic_stats(t, &summary->stats_table) {
		json_begin_topic_stats(&json, *t);
		json_append_span(&json, "type", get_type_name(*t));
		buffer_add_string(&json, "}");
	}
	buffer_add_string(&json, "]");

	json_append_key(&json, "channels");
	buffer_add_string(&json, "[");
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		json_append_channel(&json, mcap_reader_get_stream(reader, i));
	buffer_add_string(&json, "]");

	json_append_record_list(&json, "metadata", &summary->metadata);
	json_append_record_list(&json, "attachments", &summary->attachments);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
}

/* Prints nothing if @text is empty. */
static void print_field(const char *label, const char *text)
{
	if (!*text)
		return;
	printf("%-12s", label);
	text_print(text, 0);
	putchar('\n');
}

static void print_record_names(const char *label, const struct record_list *list)
{
	for (struct span names = make_buffer_span(&list->names); names.size;) {
		char *name = span_strdup(take_prefixed(&names));

		print_field(label, name);
		free(name);
	}
}

static void print_clock_steps(const struct buffer *steps)
{
	for (size_t i = 0; i < buffer_count(steps, struct clock_step); i++) {
		char *description = clock_step_format(buffer_items(steps, struct clock_step)[i]);

		print_field("Clock step:", description);
		free(description);
	}
}

static void print_topics(const struct stats_table *table, const struct mcap_time_range *range)
{
	double duration_s = (double)(range->end - range->start) / 1e9;
	int name_width = (int)strlen("TOPIC");

	if (!table->list.size)
		return;
	for_each_topic_stats(t, table)
		name_width =
			MIN(MAX(name_width, text_get_width((*t)->topic)), MAX_TOPIC_COLUMN_WIDTH);
	printf("\n%-*s  %10s  %8s  %9s  %-9s TYPE\n", name_width, "TOPIC", "MESSAGES", "LOST", "HZ",
	       "ENCODING");
	for_each_topic_stats(t, table) {
		const struct topic_stats *stats = *t;
		char *type_name = span_strdup(get_type_name(stats));

		text_print(stats->topic, name_width);
		printf("  %10" PRIu64 "  %8" PRIu64 "  %9.1f  ", stats->message_count,
		       stats->lost_count,
		       duration_s > 0 ? (double)stats->message_count / duration_s : 0);
		text_print(stats->channel ? stats->channel->encoding : "-", 9);
		putchar(' ');
		text_print(*type_name ? type_name : "-", 0);
		if (stats->error) {
			fputs("  unreadable: ", stdout);
			text_print(stats->error, 0);
		}
		putchar('\n');
		free(type_name);
	}
}

static void print_time_range(const struct mcap_time_range *range)
{
	if (!range->message_count)
		return;
	print_field("Start:", format_time(range->start).text);
	print_field("End:", format_time(range->end).text);
	print_field("Duration:", format_duration((double)(range->end - range->start)).text);
}

static void print_message_counts(uint64_t message_count, const struct stats_table *table)
{
	printf("Messages:   %" PRIu64 ", %" PRIu64 " lost\n", message_count,
	       stats_table_sum(table).lost_count);
}

static void print_text(const struct file_summary *summary)
{
	const struct mcap_reader *reader = summary->reader;
	const struct mcap_time_range *range = &reader->time_range;

	print_field("File:", reader->path);
	print_field("Size:", format_size((double)reader->size).text);
	if (reader->storage_ops)
		print_field("Storage:", get_storage_name(reader));
	print_field("Written by:", reader->library);
	print_field("Profile:", reader->profile);
	print_time_range(range);
	print_clock_steps(&summary->clock_steps);
	print_message_counts(range->message_count, &summary->stats_table);
	for (int i = 0; i <= MCAP_UNKNOWN_COMPRESSION; i++) {
		const struct mcap_chunk_totals *totals = &reader->chunk_totals[i];

		if (totals->count)
			printf("Chunks:     %" PRIu64 " %s, %s holding %s, %s\n", totals->count,
			       i == MCAP_UNCOMPRESSED ? "uncompressed" : get_compression_name(i),
			       format_size((double)totals->compressed_size).text,
			       format_size((double)totals->uncompressed_size).text,
			       reader->indexed ? "indexed" : "not indexed");
	}
	print_record_names("Metadata:", &summary->metadata);
	print_record_names("Attachment:", &summary->attachments);
	print_topics(&summary->stats_table, range);
}

static void add_to_totals(struct stats_table *totals, const struct stats_table *table)
{
	for_each_topic_stats(t, table) {
		struct topic_stats *total = stats_table_get(totals, (*t)->topic);

		total->message_count += (*t)->message_count;
		total->lost_count += (*t)->lost_count;
		total->channel = total->channel ?: (*t)->channel;
		if (!total->error && (*t)->error)
			total->error = check_alloc(strdup((*t)->error));
	}
}

/* A part of a split recording begins with copies of messages that an earlier part contains. */
static void subtract_repeated_messages(struct stats_table *totals, struct mcap_reader *reader)
{
	struct mcap_query query = { &reader, 1, .last_time = UINT64_MAX, .file_order = true };
	uint64_t first_offset = reader->first_offset;
	struct mcap_message message;
	struct mcap_cursor *cursor;
	struct mcap_stream *stream;

	if (!reader->blocks.size ||
	    buffer_items(&reader->blocks, struct mcap_block)->offset >= first_offset)
		return;
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		mcap_reader_get_stream(reader, i)->selected = true;
	reader->first_offset = 0;
	cursor = mcap_cursor_open(&query);
	while ((stream = mcap_cursor_next(cursor, &message)) &&
	       mcap_cursor_get_offset(cursor) < first_offset) {
		struct topic_stats *total = stats_table_get(totals, stream->channel.topic);

		/* A corrupt summary can state fewer messages than the chunks contain. */
		if (total->message_count)
			total->message_count--;
	}
	mcap_cursor_close(cursor);
	reader->first_offset = first_offset;
}

static void print_totals(const struct recording *input, struct stats_table *totals)
{
	uint64_t size = 0;

	for (size_t i = 0; i < input->query.reader_count; i++) {
		size += input->query.readers[i]->size;
		subtract_repeated_messages(totals, input->query.readers[i]);
	}
	stats_table_sort(totals);
	printf("\nTotal:      %zu files\n", input->query.reader_count);
	print_field("Size:", format_size((double)size).text);
	print_time_range(&input->time_range);
	print_message_counts(stats_table_sum(totals).message_count, totals);
	print_topics(totals, &input->time_range);
}

static void describe_file(struct mcap_reader *reader, struct stats_table *totals)
{
	static bool needs_separator;
	struct file_summary summary;

	build_summary(&summary, reader);
	if (common_options.json) {
		print_json(&summary);
	} else {
		if (needs_separator)
			putchar('\n');
		needs_separator = true;
		print_text(&summary);
		add_to_totals(totals, &summary.stats_table);
	}
	free_summary(&summary);
}

/* Opening a file verifies its checksums, but does not decompress or unwrap its payloads. */
static void verify_payloads(struct recording *input)
{
	struct mcap_message message;
	struct mcap_cursor *cursor;

	for_each_stream(s, input)
		(*s)->selected = (*s)->payload_compression || (*s)->unwrap_payload;
	input->query.file_order = true;
	cursor = mcap_cursor_open(&input->query);
	while (mcap_cursor_next(cursor, &message))
		continue;
	mcap_cursor_close(cursor);
}

static int describe_path(const char *path)
{
	struct stats_table totals = {};
	struct recording input;
	int status =
		recording_open(&input, &path, 1, verify_all ? MCAP_VERIFY_ALL : MCAP_TRUST_INDEX);

	if (status)
		return status;
	if (verify_all)
		verify_payloads(&input);
	for (size_t i = 0; i < input.query.reader_count; i++)
		describe_file(input.query.readers[i], &totals);
	if (!common_options.json && input.query.reader_count > 1)
		print_totals(&input, &totals);
	stats_table_free(&totals);
	return recording_close(&input);
}

static int run_file_info(int count, char **operands)
{
	int status = EXIT_SUCCESS;

	for (int i = 0; i < count; i++)
		status |= describe_path(operands[i]);
	return status;
}

static const struct command_option options[] = {
	OPTION_FLAG("check", 0, &verify_all, "read the whole file and verify every checksum"),
	{},
};

static const struct option_rule rules[] = { FILE_DOMAIN_RULE, {} };

static const struct command_example examples[] = {
	{ "List the topics and losses of a recording", "topicctl file info run.mcap" },
	{ "Verify a copy", "topicctl file info --check /mnt/usb/run.mcap" },
	{},
};

const struct command file_info_command = {
	.name = "file info",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = UNLIMITED_OPERANDS,
	.summary = "Describe an MCAP file or a ROS 2 bag",
	.description =
		"Print the time range and the topics of an MCAP file, or of each file of a ROS 2 bag, and the number of messages that the recorder lost. Without --json, the totals of a directory follow its files. For a corrupt or truncated file, the output covers the data before the corruption and the exit status is 1.",
	.options = options,
	.rules = rules,
	.examples = examples,
	.run = run_file_info,
};
