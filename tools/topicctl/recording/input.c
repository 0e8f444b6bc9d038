// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <sys/stat.h>

#include "bag/directory.h"
#include "bag/metadata.h"
#include "bag/schema_resolver.h"
#include "bag/storage_file.h"
#include "cli/output.h"
#include "cli/report.h"
#include "contract.h"
#include "input.h"
#include "mcap/part.h"
#include "ros_channel.h"
#include "selection.h"
#include "topic_name.h"
#include "topic_stats.h"
#include "util/text.h"
#include "util/units.h"

static void select_streams(struct recording *input)
{
	struct buffer streams = {};

	for (size_t r = 0; r < input->query.reader_count; r++) {
		put_bytes(&streams, make_buffer_span(&input->query.readers[r]->streams));
		mcap_time_range_merge(&input->time_range, input->query.readers[r]->time_range);
	}
	input->stream_count = buffer_count(&streams, struct mcap_stream *);
	*buffer_append(&streams, struct mcap_stream *) = NULL;
	input->streams = buffer_items(&streams, struct mcap_stream *);
	for (size_t i = 0; i < input->stream_count; i++) {
		input->streams[i]->user_index = i;
		input->streams[i]->selected = selection_matches(input->streams[i]->channel.topic);
	}
}

/* Without this check, a misspelled name would look like a topic without messages. */
static int check_topic_names(const struct recording *input)
{
	for (size_t i = 0; i < selection.topics.count; i++) {
		const char *name = selection.topics.items[i];
		bool found = false;

		for_each_stream(s, input)
			found |= !compare_topic_names((*s)->channel.topic, name);
		if (!found)
			return report_error("select %s: the recording has no such topic", name);
	}
	return 0;
}

/* Saturates. An @offset of INT64_MAX means that there is no limit. */
static uint64_t add_time_offset(uint64_t time, int64_t offset)
{
	return offset == INT64_MAX || time + offset < time ? UINT64_MAX : time + offset;
}

static int select_time_range(struct recording *input)
{
	uint64_t duration_ns = input->time_range.end - input->time_range.start;

	if ((uint64_t)selection.start_ns > duration_ns)
		return report_error("start at %s: the recording lasts %s",
				    format_duration((double)selection.start_ns).text,
				    format_duration((double)duration_ns).text);
	if (selection.start_ns)
		input->query.first_time =
			add_time_offset(input->time_range.start, selection.start_ns);
	input->query.last_time = add_time_offset(input->time_range.start, selection.end_ns);
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	const uint64_t *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

/* Skips the repeated latched messages of each part whose previous part is present and intact. */
static void skip_repeated_messages(const struct mcap_query *query)
{
	size_t count = query->reader_count;
	struct mcap_part *parts = check_alloc(calloc(count, sizeof(*parts)));
	uint64_t *intact_ids = check_alloc(calloc(count, sizeof(*intact_ids)));

	for (size_t i = 0; i < count; i++) {
		parts[i] = mcap_part_read(query->readers[i]);
		intact_ids[i] = query->readers[i]->corruption ? 0 : parts[i].id;
		mcap_reader_free_buffers(query->readers[i]);
	}
	qsort(intact_ids, count, sizeof(*intact_ids), compare_ids);
	for (size_t i = 0; i < count; i++)
		if (parts[i].previous_id && bsearch(&parts[i].previous_id, intact_ids, count,
						    sizeof(*intact_ids), compare_ids))
			query->readers[i]->first_offset = parts[i].offset;
	free(intact_ids);
	free(parts);
}

static void report_warning(const char *message)
{
	report_notice("%s", message);
}

/* Expands a directory, or the metadata.yaml in it, to its storage files. */
static int add_path(struct recording *input, const char *path)
{
	size_t length = strlen(path);
	struct stat status;
	char *directory, *error;

	if (!strcmp(basename(path), BAG_METADATA_NAME) && !stat(path, &status)) {
		length -= strlen(BAG_METADATA_NAME);
	} else if (stat(path, &status) || !S_ISDIR(status.st_mode)) {
		*buffer_append(&input->files, struct bag_file) =
			(struct bag_file){ .path = check_alloc(strdup(path)) };
		return 0;
	}
	directory = check_alloc(length ? strndup(path, length) : strdup("."));
	error = bag_list_files(directory, &input->files, report_warning);
	if (error)
		report_error("read %s: %s", directory, error);
	free(directory);
	free(error);
	return error ? EXIT_FAILURE : 0;
}

/* Makes each stream show the topic, type and payloads that were published. */
static void prepare_streams(struct mcap_reader *reader, const struct bag_file *file,
			    struct bag_schema_resolver *resolver)
{
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++) {
		struct mcap_stream *stream = mcap_reader_get_stream(reader, i);
		bool is_foreign = !contract_is_stored(&stream->channel);

		/* A part may be read without its metadata.yaml. CDR never begins like zstd. */
		if (file->has_compressed_messages)
			stream->payload_compression = MCAP_PAYLOAD_ZSTD;
		else if (is_foreign && !strcmp(stream->channel.encoding, TOPICDEV_ENCODING_CDR))
			stream->payload_compression = MCAP_PAYLOAD_DETECT;
		if (ros_channel_is_converted(&stream->channel))
			ros_channel_restore(reader, stream);
		if (is_foreign)
			bag_resolve_schema(resolver, reader, stream);
	}
}

/*
 * Opens the files from the index @first on, which one operand named. An unreadable file of a
 * directory does not prevent reading its other files.
 */
static int open_files(struct recording *input, size_t first, enum mcap_read_mode mode,
		      struct bag_schema_resolver *resolver)
{
	/* In the other modes, recording_close() reports the first corruption as an error. */
	mcap_warning_handler on_warning = mode == MCAP_RECOVER ? report_warning : NULL;
	int status = EXIT_FAILURE;

	for (size_t i = first; i < buffer_count(&input->files, struct bag_file); i++) {
		const struct bag_file *file = &buffer_items(&input->files, struct bag_file)[i];
		struct mcap_reader *reader;
		char *error = bag_open_file(&reader, file->path, mode, on_warning);

		if (error) {
			input->status = report_error("read %s: %s", file->path, error);
			free(error);
			continue;
		}
		prepare_streams(reader, file, resolver);
		*buffer_append(&input->readers, struct mcap_reader *) = reader;
		input->query.readers = buffer_items(&input->readers, struct mcap_reader *);
		input->query.reader_count++;
		status = 0;
	}
	return status;
}

static int open_paths(struct recording *input, const char *const *paths, size_t path_count,
		      enum mcap_read_mode mode)
{
	struct bag_schema_resolver resolver = {};
	int status = 0;

	for (size_t i = 0; i < path_count && !status; i++) {
		size_t first = buffer_count(&input->files, struct bag_file);

		status = add_path(input, paths[i]) ?: open_files(input, first, mode, &resolver);
	}
	bag_schema_resolver_free(&resolver);
	if (!status && input->query.reader_count > 1)
		skip_repeated_messages(&input->query);
	return status;
}

/* Reports each topic once, whatever the number of its streams. */
static int report_skipped_messages(const struct recording *input)
{
	struct stats_table table = {};
	int status = 0;

	for (size_t i = 0; i < input->stream_count; i++) {
		const struct mcap_stream *stream = input->streams[i];
		struct topic_stats *stats;

		if (!stream->skipped_count)
			continue;
		stats = stats_table_get(&table, stream->channel.topic);
		stats->lost_count += stream->skipped_count;
		stats->error = stats->error ?: check_alloc(strdup(stream->skip_cause));
	}
	for_each_topic_stats(t, &table)
		status = report_error("read %s: skipped %" PRIu64 " unreadable message%s: %s",
				      (*t)->topic, (*t)->lost_count,
				      get_plural_suffix((*t)->lost_count), (*t)->error);
	stats_table_free(&table);
	return status;
}

int recording_open(struct recording *input, const char *const *paths, size_t path_count,
		   enum mcap_read_mode mode)
{
	int status = selection_prepare();

	if (status)
		return status;
	*input = (struct recording){};
	status = open_paths(input, paths, path_count, mode);
	if (!status) {
		select_streams(input);
		status = check_topic_names(input) ?: select_time_range(input);
	}
	if (status)
		recording_close(input);
	return status;
}

int recording_close(struct recording *input)
{
	int status = flush_output() ? input->status : EXIT_FAILURE;

	status |= report_skipped_messages(input);
	for (size_t i = 0; i < input->query.reader_count; i++) {
		struct mcap_reader *reader = input->query.readers[i];

		if (reader->corruption && reader->mode != MCAP_RECOVER)
			status = report_error(
				"read %s: the file is corrupt or truncated: %s; 'topicctl file recover' copies the intact data",
				reader->path, reader->corruption);
		mcap_reader_close(reader);
	}
	for (size_t i = 0; i < buffer_count(&input->files, struct bag_file); i++)
		free(buffer_items(&input->files, struct bag_file)[i].path);
	buffer_free(&input->files);
	buffer_free(&input->readers);
	free(input->streams);
	return status;
}
