// SPDX-License-Identifier: MIT
/* file filter and file recover: both copy the selected, readable messages to a new file. */
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/report.h"
#include "mcap/part.h"
#include "recording/latched.h"
#include "recording/output.h"
#include "recording/selection.h"
#include "recording/topic_stats.h"
#include "rules.h"
#include "stream_copy.h"
#include "util/json_append.h"
#include "util/units.h"

/* The buffer only has to keep the workers busy: a copy loses nothing when the writer blocks. */
static struct mcap_writer_options output = { .buffer_size = 12 << 20 };
static bool convert_for_ros;

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat status, other;

	return !stat(path, &status) && !stat(other_path, &other) && status.st_dev == other.st_dev &&
	       status.st_ino == other.st_ino;
}

static int check_output(const struct recording *input)
{
	if (!strcmp(output.path, "-") && (common_options.json || isatty(STDOUT_FILENO)))
		return report_usage_error(
			"'-o -' cannot be combined with --json or write to a terminal");
	if (!strcmp(output.path, "-"))
		return output.overwrite ?
			       report_usage_error("'-o -' cannot be combined with --force") :
			       0;
	for (size_t i = 0; i < input->query.reader_count; i++) {
		char *path = check_alloc(strdup(input->query.readers[i]->path));
		bool is_directory = is_directory_output(output.path);
		bool is_input = is_same_file(output.path, is_directory ? dirname(path) : path);

		free(path);
		if (is_input)
			return report_error("create %s: the %s is also an input", output.path,
					    is_directory ? "directory" : "file");
	}
	return 0;
}

/* Only ROS 2 writes the storage formats other than MCAP, and they have no profile. */
static bool has_only_ros_inputs(const struct mcap_query *query)
{
	for (size_t i = 0; i < query->reader_count; i++)
		if (!query->readers[i]->storage_ops &&
		    strcmp(query->readers[i]->profile, "ros2") != 0)
			return false;
	return true;
}

/* Returns NULL unless all inputs have the same, nonempty profile. */
static const char *get_common_profile(const struct mcap_query *query)
{
	for (size_t i = 1; i < query->reader_count; i++)
		if (strcmp(query->readers[i]->profile, query->readers[0]->profile) != 0)
			return NULL;
	return *query->readers[0]->profile ? query->readers[0]->profile : NULL;
}

/* Copies only the entries of the selected topics. */
static void copy_loss_record(struct mcap_writer *writer, struct span name, struct span map)
{
	char *record_name = span_strdup(name);
	struct buffer selected = {};
	struct span key, value;

	while (map_take_entry(&map, &key, &value)) {
		char *topic = span_strdup(key);

		if (selection_matches(topic)) {
			put_prefixed(&selected, key);
			put_prefixed(&selected, value);
		}
		free(topic);
	}
	if (selected.size)
		mcap_writer_add_metadata(writer, record_name, make_buffer_span(&selected));
	buffer_free(&selected);
	free(record_name);
}

static void copy_aux_records(struct mcap_writer *writer, struct mcap_reader *reader)
{
	/* The part record is positional, so copy_messages() writes it. */
	size_t first = mcap_part_read(reader).offset ? 1 : 0;

	for (size_t i = first; i < mcap_reader_count_aux_records(reader); i++) {
		struct mcap_aux_view record;
		struct span name;

		if (!mcap_reader_read_aux_record(reader, i, &record))
			continue;
		name = take_prefixed(&record.body);
		if (record.opcode == MCAP_METADATA && is_loss_record(name))
			copy_loss_record(writer, name, take_prefixed(&record.body));
		else
			mcap_writer_add_record(writer, record.bytes);
	}
	mcap_reader_free_buffers(reader);
}

static int report_copy_error(const char *error)
{
	return error ? report_error("write %s: %s", output.path, error) : 0;
}

/* Points each selected stream's user_data at its entry in @copies. */
static int copy_channels(struct mcap_writer *writer, const struct recording *input,
			 struct stream_copy *copies)
{
	const char *error = NULL;

	for (size_t i = 0; i < input->stream_count && !error; i++) {
		struct mcap_stream *stream = input->streams[i];

		stream->user_data = &copies[i];
		if (stream->selected)
			error = stream_copy_init(&copies[i], writer, stream, convert_for_ros);
	}
	return report_copy_error(error);
}

static int copy_message(void *writer, const struct mcap_stream *stream,
			const struct mcap_message *message)
{
	return report_copy_error(stream_copy_add_message(stream->user_data, writer, message));
}

/* Marks the end of a part's repeated messages in its copy. Does nothing after the first call. */
static void write_part_record(struct mcap_writer *writer, struct mcap_part *part)
{
	struct buffer record = {};

	if (!part->previous_id)
		return;
	mcap_part_build(&(struct mcap_part){ .previous_id = part->previous_id }, &record);
	mcap_writer_flush(writer);
	mcap_writer_add_record(writer, make_buffer_span(&record));
	buffer_free(&record);
	part->previous_id = 0;
}

static int copy_messages(struct mcap_writer *writer, struct recording *input)
{
	const struct mcap_stream *stream;
	struct mcap_message message;
	struct mcap_cursor *cursor;
	struct mcap_part part = {};
	int status = restore_latched_messages(input, copy_message, writer);

	input->query.file_order = input->query.reader_count == 1;
	if (input->query.file_order && !input->query.first_time)
		part = mcap_part_read(input->query.readers[0]);
	cursor = mcap_cursor_open(&input->query);
	while (!status && !mcap_writer_has_failed(writer) &&
	       (stream = mcap_cursor_next(cursor, &message))) {
		if (mcap_cursor_get_offset(cursor) > part.offset)
			write_part_record(writer, &part);
		status = copy_message(writer, stream, &message);
	}
	write_part_record(writer, &part);
	mcap_cursor_close(cursor);
	return status;
}

static const char *find_corruption(const struct mcap_query *query)
{
	for (size_t i = 0; i < query->reader_count; i++)
		if (query->readers[i]->corruption)
			return query->readers[i]->corruption;
	return NULL;
}

static void report_totals(const struct recording *input, const struct mcap_write_totals *totals)
{
	struct buffer json = {};

	report_notice("wrote %" PRIu64 " messages to %s (%s)", totals->message_count, output.path,
		      format_size((double)totals->size).text);
	if (!common_options.json)
		return;
	buffer_add_string(&json, "{");
	json_append_text(&json, "file", output.path);
	json_append_count(&json, "size", totals->size);
	json_append_count(&json, "messages", totals->message_count);
	json_append_text(&json, "damage", find_corruption(&input->query));
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
}

static int write_copy(struct recording *input)
{
	struct mcap_write_totals totals;
	struct mcap_writer *writer;
	struct stream_copy *copies;
	int status;

	output.profile = convert_for_ros ? "ros2" : get_common_profile(&input->query);
	output.expects_ros2 = has_only_ros_inputs(&input->query);
	writer = open_output(output);
	if (!writer)
		return EXIT_FAILURE;

	copies = check_alloc(calloc(input->stream_count + 1, sizeof(*copies)));
	status = copy_channels(writer, input, copies) ?: copy_messages(writer, input);
	for (size_t i = 0; i < input->stream_count; i++)
		stream_copy_free(&copies[i]);
	free(copies);
	for (size_t i = 0; i < input->query.reader_count; i++)
		copy_aux_records(writer, input->query.readers[i]);

	status |= close_output(writer, &totals);
	report_totals(input, &totals);
	return status;
}

static int run_copy(int count, char **paths, enum mcap_read_mode mode)
{
	struct recording input;
	int status;

	if (!output.path)
		return report_usage_error("expected -o OUT");
	status = recording_open(&input, (const char *const *)paths, count, mode);
	if (status)
		return status;

	status = check_output(&input);
	if (!status && input.query.readers[0]->corruption && !input.stream_count &&
	    !mcap_reader_count_aux_records(input.query.readers[0]))
		status = report_error("read %s: the file has no intact data", paths[0]);
	status = status ?: write_copy(&input);
	return recording_close(&input) ?: status;
}

static int run_file_filter(int count, char **operands)
{
	return run_copy(count, operands, MCAP_TRUST_INDEX);
}

static int run_file_recover(int count, char **operands)
{
	return run_copy(count, operands, MCAP_RECOVER);
}

/* clang-format off */
#define OUTPUT_OPTIONS \
	OPTION_TEXT("output", 'o', "OUT", &output.path, "the output file, NAME/ for a bag directory, or - for standard output"), \
	OPTION_FLAG("force", 0, &output.overwrite, "overwrite an existing file"), \
	COMPRESSION_OPTION(output)
/* clang-format on */

static const struct command_option filter_options[] = {
	OUTPUT_OPTIONS,
	SELECTION_OPTIONS,
	OPTION_FLAG("ros2", 0, &convert_for_ros,
		    "convert every topic to CDR, so that ROS 2 tools read the copy"),
	{},
};
static const struct command_option recover_options[] = { OUTPUT_OPTIONS, {} };

static const struct option_rule rules[] = { FILE_DOMAIN_RULE, {} };

static const struct command_example filter_examples[] = {
	{ "Copy one minute, without the cameras",
	  "topicctl file filter run.mcap -o cut.mcap --start 5m --end 6m -x ^camera/" },
	{ "Join the parts of a split recording", "topicctl file filter run_*.mcap -o whole.mcap" },
	{ "Make a ROS 2 bag of a recording that has protobuf topics",
	  "topicctl file filter --ros2 run.mcap -o run-ros2/" },
	{},
};

static const struct command_example recover_examples[] = {
	{ "Recover a recording after a power failure",
	  "topicctl file recover run.mcap -o saved.mcap" },
	{},
};

const struct command file_filter_command = {
	.name = "file filter",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = UNLIMITED_OPERANDS,
	.summary = "Copy selected topics or a time range to a new MCAP file",
	.description =
		"Copy selected topics or a time range of MCAP files and ROS 2 bags to a new MCAP file, with the metadata and attachments. Several files are merged by log time. With --start, the copy begins with the messages that topics with a history held at that time. With --ros2, a protobuf message becomes JSON in a std_msgs/msg/String.",
	.options = filter_options,
	.rules = rules,
	.examples = filter_examples,
	.run = run_file_filter,
};

const struct command file_recover_command = {
	.name = "file recover",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Copy the intact data of a corrupt MCAP file",
	.description =
		"Copy every intact chunk of a corrupt or truncated MCAP file to a new, indexed file, and report each part that is skipped. The input file is not modified.",
	.options = recover_options,
	.rules = rules,
	.examples = recover_examples,
	.run = run_file_recover,
};
