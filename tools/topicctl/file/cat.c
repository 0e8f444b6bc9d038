// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/report.h"
#include "codec/codec.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/stop.h"
#include "recording/contract.h"
#include "recording/input.h"
#include "recording/selection.h"
#include "recording/topic_stats.h"
#include "rules.h"
#include "util/json_append.h"
#include "util/text.h"
#include "util/units.h"

/* Limits on the payload in a line of text, unless --data is given. */
#define MAX_HEX_BYTES 32
static const struct codec_limits line_limits = { .items = 16, .text = 256 };

static struct {
	uint64_t count;
	bool data, raw;
} config = { .count = UINT64_MAX };

/* The topics with payloads that were printed as hex. An entry's lost_count counts invalid ones. */
static struct stats_table undecoded_topics;

/* A stream's user_data, created at its first message. */
struct decoder {
	struct codec *codec; /* NULL if the type cannot be decoded */
	bool has_invalid_schema;
};

/* Prints @cause unless the topic already has one. */
static struct topic_stats *report_undecoded(const struct mcap_stream *stream, const char *cause)
{
	struct topic_stats *stats = stats_table_get(&undecoded_topics, stream->channel.topic);

	if (!stats->error) {
		stats->error = check_alloc(strdup(cause));
		report_notice("%s is printed as hex: %s", stats->topic, cause);
	}
	return stats;
}

static struct decoder *create_decoder(const struct mcap_stream *stream)
{
	struct topicdev_type type = contract_get_stored_type(&stream->channel);
	struct decoder *decoder = check_alloc(calloc(1, sizeof(*decoder)));
	int err = codec_open(&type, &decoder->codec);
	char *cause;

	if (!err || !*type.encoding || !strcmp(type.encoding, CONTRACT_UNTYPED_ENCODING))
		return decoder;
	cause = contract_lacks_definition(&stream->channel) ?
			text_format(MISSING_DEFINITION_FORMAT, type.name) :
			text_format("%s", codec_error());
	report_undecoded(stream, cause);
	free(cause);
	decoder->has_invalid_schema = err != -ENOTSUP;
	return decoder;
}

static bool decode_payload(struct mcap_stream *stream, struct span payload,
			   const struct codec_limits *limits, struct buffer *json)
{
	struct decoder *decoder = stream->user_data ?: create_decoder(stream);

	stream->user_data = decoder;
	if (decoder->codec &&
	    !codec_decode(decoder->codec, payload.data, payload.size, limits, json))
		return true;
	if (decoder->codec || decoder->has_invalid_schema)
		report_undecoded(stream, codec_error())->lost_count++;
	return false;
}

static int report_invalid_payloads(void)
{
	int status = 0;

	for_each_topic_stats(t, &undecoded_topics)
		if ((*t)->lost_count)
			status = report_error(
				"decode %s: %" PRIu64 " message%s could not be decoded",
				(*t)->topic, (*t)->lost_count, get_plural_suffix((*t)->lost_count));
	stats_table_free(&undecoded_topics);
	return status;
}

static void append_json_message(struct buffer *line, struct mcap_stream *stream,
				const struct mcap_message *message)
{
	size_t size_without_data;

	buffer_add_string(line, "{\"topic\":");
	json_append_string(line, stream->channel.topic, strlen(stream->channel.topic));
	json_append_count(line, "channel", stream->id);
	json_append_count(line, "sequence", message->sequence);
	json_append_count(line, "log_time", message->log_time);
	json_append_count(line, "publish_time", message->publish_time);
	json_append_count(line, "size", message->data.size);
	size_without_data = line->size;
	if (config.data)
		json_append_key(line, "data");
	if (config.data && !decode_payload(stream, message->data, NULL, line)) {
		line->size = size_without_data;
		json_append_key(line, "hex");
		json_append_hex_string(line, message->data.data, message->data.size);
	}
	buffer_add_string(line, "}");
}

static void append_payload_text(struct buffer *line, struct mcap_stream *stream,
				struct span payload)
{
	size_t hex_size = config.data ? payload.size : MIN(payload.size, MAX_HEX_BYTES);

	if (decode_payload(stream, payload, config.data ? NULL : &line_limits, line))
		return;
	json_append_hex(line, payload.data, hex_size);
	if (hex_size < payload.size)
		buffer_add_string(line, "...");
}

static void print_message(struct buffer *line, struct mcap_stream *stream,
			  const struct mcap_message *message)
{
	line->size = 0;
	if (common_options.json) {
		append_json_message(line, stream, message);
	} else {
		printf("%" PRIu64 ".%09" PRIu64 "  ", message->log_time / NS_PER_SECOND,
		       message->log_time % NS_PER_SECOND);
		text_print(stream->channel.topic, 0);
		printf("  #%" PRIu32 "  %zu B  ", message->sequence, message->data.size);
		append_payload_text(line, stream, message->data);
	}
	buffer_add_string(line, "\n");
	fwrite(line->data, 1, line->size, stdout);
}

static int run_file_cat(int count, char **operands)
{
	struct mcap_message message;
	struct mcap_cursor *cursor;
	struct mcap_stream *stream;
	struct buffer line = {};
	uint64_t printed_count = 0;
	struct recording input;
	int status;

	if (config.raw && (common_options.json || config.data))
		return report_usage_error("--raw cannot be combined with --json or --data");
	if (config.raw && isatty(STDOUT_FILENO))
		return report_usage_error("--raw cannot write to a terminal");
	status = recording_open(&input, (const char *const *)operands, count, MCAP_TRUST_INDEX);
	if (status)
		return status;

	stop_on_signals_with_restart();
	begin_interruptible_output();
	cursor = mcap_cursor_open(&input.query);
	while (printed_count < config.count && !ferror(stdout) &&
	       (stream = mcap_cursor_next(cursor, &message))) {
		if (stop_requested()) {
			status = report_error("file cat: interrupted after %" PRIu64
					      " messages; the remaining messages were not written",
					      printed_count);
			break;
		}
		printed_count++;
		if (config.raw)
			fwrite(message.data.data, 1, message.data.size, stdout);
		else
			print_message(&line, stream, &message);
	}
	mcap_cursor_close(cursor);
	buffer_free(&line);

	for_each_stream(s, &input) {
		struct decoder *decoder = (*s)->user_data;

		codec_close(decoder ? decoder->codec : NULL);
		free(decoder);
	}
	status |= finish_interruptible_output();
	status |= report_invalid_payloads();
	return recording_close(&input) ?: status;
}

static const struct command_option options[] = {
	SELECTION_OPTIONS,
	OPTION_COUNT("count", 'n', "N", &config.count, 1, UINT64_MAX, "stop after N messages"),
	OPTION_FLAG(
		"data", 'd', &config.data,
		"print complete payloads; in JSON as \"data\", or as \"hex\" if the type is unknown"),
	OPTION_FLAG("raw", 0, &config.raw, "write only the payloads"),
	{},
};

static const struct option_rule rules[] = { FILE_DOMAIN_RULE, {} };

static const struct command_example examples[] = {
	{ "Print the first 20 messages", "topicctl file cat run.mcap -n 20" },
	{ "Export a topic as JSON Lines", "topicctl file cat run.mcap -t imu --json --data" },
	{},
};

const struct command file_cat_command = {
	.name = "file cat",
	.operands = "FILE...",
	.min_operands = 1,
	.max_operands = UNLIMITED_OPERANDS,
	.summary = "Print the messages of MCAP files and ROS 2 bags",
	.description =
		"Print the messages of MCAP files and ROS 2 bags in order of log time, one per line. A line has the log time, topic, sequence number, size and the start of the decoded payload. A payload that cannot be decoded is printed as hex, and the cause is reported once for each topic.",
	.options = options,
	.rules = rules,
	.examples = examples,
	.run = run_file_cat,
};
