// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include <topicdev/discovery.h>

#include "capture.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "recording/output.h"
#include "recording/selection.h"
#include "util/json_append.h"
#include "util/text.h"
#include "util/units.h"

/* This plus the writer's sync interval is under 1 s, which bounds the loss at a power failure. */
#define FLUSH_INTERVAL_NS (400 * NS_PER_MS)

static struct {
	bool all;
	bool native;
	uint64_t depth;
	int64_t duration_ns;
	struct mcap_writer_options writer;
} config = { .writer = { .buffer_size = 256 << 20, .write_stream = write_interruptibly } };

static void show_status(const struct stats_table *stats_table, const struct mcap_writer *writer,
			int64_t elapsed_ns)
{
	struct topic_stats sum = stats_table_sum(stats_table);

	report_progress("recording  %s  %zu topics  %" PRIu64 " messages  %s  %" PRIu64 " lost",
			format_duration((double)elapsed_ns).text,
			buffer_count(&stats_table->list, void *), sum.message_count,
			format_size((double)mcap_writer_get_written_size(writer)).text,
			sum.lost_count);
}

static void record_until_stopped(struct capture *capture, struct mcap_writer *writer,
				 struct stats_table *stats_table)
{
	int64_t start = get_monotonic_ns(), now = start, next_flush = start + FLUSH_INTERVAL_NS;
	int64_t end = config.duration_ns ? start + config.duration_ns : NO_DEADLINE;
	bool warned = false;

	while (now < end && !stop_requested() && !mcap_writer_has_failed(writer)) {
		capture_poll(capture, writer, MIN(next_flush, end));
		now = get_monotonic_ns();
		if (now < next_flush)
			continue;
		next_flush = now + FLUSH_INTERVAL_NS;
		capture_check_wall_clock(capture, writer);
		/* Now rather than at the end, so that a truncated file has the losses too. */
		stats_table_write_losses(stats_table, writer);
		mcap_writer_flush(writer);
		if (!warned && stats_table_sum(stats_table).lost_count) {
			report_notice(
				"messages are being lost; see --depth, --buffer and --compression");
			warned = true;
		}
		show_status(stats_table, writer, now - start);
	}
}

static void print_json(const struct stats_table *stats_table,
		       const struct mcap_write_totals *totals)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_text(&json, "file", config.writer.path);
	json_append_count(&json, "files", totals->file_count);
	json_append_count(&json, "size", totals->size);
	json_append_count(&json, "messages", totals->message_count);
	json_append_count(&json, "lost", stats_table_sum(stats_table).lost_count);
	json_append_key(&json, "topics");
	buffer_add_string(&json, "[");
	for_each_topic_stats(t, stats_table) {
		json_begin_topic_stats(&json, *t);
		buffer_add_string(&json, "}");
	}
	buffer_add_string(&json, "]}");
	json_print_line(&json);
	buffer_free(&json);
}

static int report_results(struct stats_table *stats_table, const struct mcap_write_totals *totals)
{
	int status = EXIT_SUCCESS;

	stats_table_sort(stats_table);
	for_each_topic_stats(t, stats_table) {
		const struct topic_stats *stats = *t;

		if (stats->lost_count)
			status = report_error(
				"record %s: lost %" PRIu64 " messages, recorded %" PRIu64,
				stats->topic, stats->lost_count, stats->message_count);
		else if (stats->error)
			status = report_error("record %s: not recorded completely", stats->topic);
		else if (!stats->message_count && selection_has_name(stats->topic))
			report_notice("nothing was published on %s", stats->topic);
	}
	report_notice("recorded %" PRIu64 " messages, lost %" PRIu64 ": %s in %u file%s",
		      totals->message_count, stats_table_sum(stats_table).lost_count,
		      format_size((double)totals->size).text, totals->file_count,
		      get_plural_suffix(totals->file_count));
	if (common_options.json)
		print_json(stats_table, totals);
	return status;
}

static int check_options(void)
{
	static char default_path[64];
	time_t now = time(NULL);

	if (config.all && (selection.topics.count || selection.include.count))
		return report_usage_error("--all cannot be combined with TOPIC or --include");
	if (!config.all && !selection.topics.count && !selection.include.count)
		return report_usage_error("expected TOPIC, --include or --all");

	if (selection_has_name(""))
		return report_usage_error("TOPIC is empty");
	for (size_t i = 0; i < selection.topics.count; i++)
		if (selection_excludes(selection.topics.items[i]))
			report_notice("%s is not recorded, because --exclude matches it",
				      selection.topics.items[i]);
	if (option_is_given("duration") && !config.duration_ns)
		return report_usage_error("--duration must be above zero");
	if (option_is_given("split-time") && !config.writer.split_ns)
		return report_usage_error("--split-time must be above zero");

	if (!config.writer.path) {
		strftime(default_path, sizeof(default_path), "topics_%Y%m%d_%H%M%S.mcap",
			 localtime(&now));
		config.writer.path = default_path;
	} else if (!strcmp(config.writer.path, "-")) {
		if (common_options.json || config.writer.split_size || config.writer.split_ns)
			return report_usage_error(
				"'-o -' cannot be combined with --json, --split-size or --split-time");
		if (config.writer.overwrite)
			return report_usage_error("'-o -' cannot be combined with --force");
		if (isatty(STDOUT_FILENO))
			return report_usage_error("'-o -' cannot write to a terminal");
	}
	return 0;
}

/* Returns the first @length bytes of @text as one word of a shell. The caller frees it. */
static char *quote_word(const char *text, size_t length)
{
	static const char safe[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-";
	const char *quote = strspn(text, safe) < length ? "'" : "";
	struct buffer word = {};

	buffer_add_string(&word, *text == '-' ? "./" : "");
	buffer_add_string(&word, quote);
	for (size_t i = 0; i < length; i++)
		if (text[i] == '\'')
			buffer_add_string(&word, "'\\''");
		else
			buffer_add(&word, &text[i], 1);
	buffer_add(&word, quote, strlen(quote) + 1);
	return (char *)word.data;
}

/* Returns the command that converts this recording to a ROS 2 bag. The caller frees it. */
static char *format_conversion_command(void)
{
	const char *path = strcmp(config.writer.path, "-") ? config.writer.path : "FILE";
	const char *suffix = is_directory_output(path)	? "/" :
			     fnmatch("*.mcap", path, 0) ? "" :
							  ".mcap";
	bool has_parts = mcap_is_split(&config.writer) && !is_directory_output(path);
	char *stem = quote_word(path, strlen(path) - strlen(suffix));
	char *command = text_format("topicctl file filter --ros2 %s%s%s -o %s-ros2/", stem,
				    has_parts ? "_[0-9][0-9][0-9]*" : "", suffix, stem);

	free(stem);
	return command;
}

static int run_record(int count, char **operands)
{
	struct stats_table stats_table = {};
	struct topicdev_limits limits;
	struct mcap_writer *writer;
	struct mcap_write_totals totals;
	struct capture *capture;
	char *conversion_command;
	int status;

	selection.topics = (struct string_list){ (const char **)operands, count };
	status = selection_prepare() ?: check_options();
	if (status)
		return status;
	if (topicdev_get_limits(&limits))
		return report_library_error("record");
	if (config.depth > limits.max_depth)
		return report_usage_error("--depth: the module allows at most %u",
					  limits.max_depth);

	stop_on_signals();
	begin_interruptible_output();
	signal(SIGPIPE, SIG_IGN);
	config.writer.expects_ros2 = !config.native;
	conversion_command = format_conversion_command();
	capture = capture_open(&stats_table,
			       &(struct capture_options){
				       .match_unnamed = config.all || selection.include.count,
				       .depth = config.depth,
				       .is_native = config.native,
				       .conversion_command = conversion_command,
			       });
	writer = capture ? open_output(config.writer) : NULL;
	status = EXIT_FAILURE;
	if (writer) {
		report_notice("ready: recording to %s; press Ctrl-C to stop", config.writer.path);
		record_until_stopped(capture, writer, &stats_table);
		capture_finish(capture, writer);
		capture_check_wall_clock(capture, writer);
		stats_table_write_losses(&stats_table, writer);
		status = close_output(writer, &totals);
		status |= report_results(&stats_table, &totals);
	}
	if (capture)
		capture_close(capture);
	stats_table_free(&stats_table);
	free(conversion_command);
	return finish_interruptible_output() ?: status;
}

static const struct command_option options[] = {
	OPTION_FLAG("all", 'a', &config.all, "record every topic, including topics created later"),
	PATTERN_OPTIONS,
	OPTION_TEXT(
		"output", 'o', "FILE", &config.writer.path,
		"the output file, NAME/ for a bag directory, or - for standard output (default: topics_DATE_TIME.mcap)"),
	OPTION_FLAG("force", 0, &config.writer.overwrite,
		    "overwrite an existing file, or all parts of a split recording"),
	COMPRESSION_OPTION(config.writer),
	OPTION_FLAG("native", 0, &config.native,
		    "store text, JSON and untyped payloads as they are, which ROS 2 cannot read"),
	OPTION_DURATION("duration", 'd', "TIME", &config.duration_ns, "stop after TIME"),
	OPTION_SIZE("split-size", 0, "SIZE", &config.writer.split_size, 16 << 10, UINT64_MAX,
		    "start a new file before the current file exceeds SIZE"),
	OPTION_DURATION("split-time", 0, "TIME", &config.writer.split_ns,
			"start a new file every TIME"),
	OPTION_SIZE("buffer", 0, "SIZE", &config.writer.buffer_size, 1 << 20, SIZE_MAX / 2,
		    "the memory for messages that are not yet written (default: 256MiB)"),
	OPTION_COUNT("depth", 0, "N", &config.depth, 1, UINT32_MAX,
		     "the queue depth for each topic (default: 4096, or 512 when quota is low)"),
	{},
};

static const struct command_example examples[] = {
	{ "Record every topic except the cameras", "topicctl record -a -x ^camera/ -o run.mcap" },
	{ "Record two topics for a minute", "topicctl record imu odom --duration 1m" },
	{ "Write run_000.mcap, run_001.mcap and so on",
	  "topicctl record -a -o run.mcap --split-size 2GB" },
	{},
};

const struct command record_command = {
	.name = "record",
	.operands = "[TOPIC]...",
	.max_operands = UNLIMITED_OPERANDS,
	.summary = "Record topics to an MCAP file",
	.description =
		"Record topics to an MCAP file, which Foxglove and ROS 2 tools can open. A topic that does not exist yet is recorded from its first message. The history that a topic keeps for late subscribers is recorded too.\n"
		"The recorder never blocks a publisher or prevents one from starting. If it loses messages or cannot read a topic, it stores that in the file, prints it and exits with status 1. After SIGKILL or a power failure, at most the last second is missing.",
	.options = options,
	.examples = examples,
	.run = run_record,
};
