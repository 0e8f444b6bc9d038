// SPDX-License-Identifier: MIT
/* topicctl echo */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/ros_options.h"
#include "cli/stop.h"
#include "csv.h"
#include "listing/endpoint_list.h"
#include "render/renderer.h"
#include "subscription.h"
#include "util/frame_notice.h"
#include "util/json_append.h"
#include "util/units.h"

#define MAX_ITEMS_UNSET UINT64_MAX

/* The choices of --policy, indexed by enum topicdev_policy and terminated by NULL. */
static const char *policy_names[TOPICDEV_BLOCK + 2];

static __attribute__((constructor)) void init_policy_names(void)
{
	for (int policy = 0; policy <= TOPICDEV_BLOCK; policy++)
		policy_names[policy] = topicdev_policy_name(policy);
}

static struct {
	uint64_t count;
	int64_t timeout_ns;
	uint64_t depth;
	uint64_t history;
	uint64_t max_items;
	uint64_t truncate_length;
	int policy;
	bool csv;
	bool flow_style;
	bool full_length;
	bool hides_arrays;
	bool hides_strings;
	bool ignores_losses;
	bool once;
	bool raw;
	bool hex;
	bool active;
	bool follow;
	const char *field;
	const char *type;
	const char *name;
} options = { .timeout_ns = TOPICDEV_FOREVER,
	      .max_items = MAX_ITEMS_UNSET,
	      .name = "topicctl echo" };

struct echo {
	struct subscription subscription;
	struct renderer renderer;
	uint64_t topic_id;
	uint64_t printed_count;
	bool has_reported_frames;
	struct buffer line;
	struct buffer csv_row;
};

static enum render_result print_json(struct echo *echo, const struct topicdev_message *message)
{
	struct buffer *line = &echo->line;
	enum render_result result;

	line->size = 0;
	buffer_add_string(line, "{");
	json_append_text(line, "topic", echo->subscription.topic_name);
	json_append_count(line, "sequence", message->sequence);
	json_append_count(line, "publish_time", message->publish_time_ns);
	json_append_count(line, "source_time", message->source_time_ns);
	json_append_text(line, "clock", topicdev_clock_name(echo->subscription.topic->clock));
	json_append_count(line, "publisher", message->publisher);
	json_append_count(line, "size", message->size);
	json_append_count(line, "lost", message->lost);
	result = renderer_append_json(&echo->renderer, line, message);
	buffer_add_string(line, "}");
	if (result != RENDER_NO_FIELD)
		json_print_line(line);
	return result;
}

/* For --csv and --flow-style, which are both derived from the payload's JSON. */
static enum render_result print_one_line(struct echo *echo, const struct topicdev_message *message)
{
	struct buffer *line = &echo->line;
	enum render_result result;
	const char *value;
	size_t size;

	line->size = 0;
	buffer_add_string(line, "{");
	result = renderer_append_json(&echo->renderer, line, message);
	if (result == RENDER_NO_FIELD)
		return result;
	value = (const char *)memchr(line->data, ':', line->size) + 1;
	size = (const char *)line->data + line->size - value;
	if (options.csv) {
		echo->csv_row.size = 0;
		csv_append_row(&echo->csv_row, value, size);
		fwrite(echo->csv_row.data, 1, echo->csv_row.size, stdout);
	} else {
		fwrite(value, 1, size, stdout);
		fputs("\n---\n", stdout);
	}
	return result;
}

static int print_message(struct echo *echo, const struct topicdev_message *message)
{
	const struct subscription *subscription = &echo->subscription;
	enum render_result result = RENDER_DONE;
	size_t metadata_size;

	if (subscription->topic->id != echo->topic_id) {
		echo->topic_id = subscription->topic->id;
		if (!options.raw && !renderer_set_type(&echo->renderer, &subscription->topic->type))
			report_ordered_notice("showing '%s' as hex: %s", subscription->topic_name,
					      codec_error());
	}
	if (needs_frame_notice(message, &echo->has_reported_frames, &metadata_size))
		report_ordered_notice("'%s' " APPENDED_PLANES_NOTICE, subscription->topic_name,
				      metadata_size);
	if (message->lost && !options.ignores_losses)
		report_ordered_notice("lost %" PRIu64 " message%s before sequence %" PRIu64,
				      message->lost, get_plural_suffix(message->lost),
				      message->sequence);

	if (options.raw)
		print_raw_bytes(message->data, message->size);
	else if (common_options.json)
		result = print_json(echo, message);
	else if (options.csv || options.flow_style)
		result = print_one_line(echo, message);
	else
		result = renderer_print_text(&echo->renderer, stdout, message);

	if (result == RENDER_NO_FIELD)
		return report_error("message %" PRIu64 " of '%s' has no field '%s'",
				    message->sequence, subscription->topic_name, options.field);
	if (result == RENDER_UNDECODED) {
		report_ordered_notice("message %" PRIu64 " is shown as hex: %s", message->sequence,
				      codec_error());
	}
	echo->printed_count++;
	return ferror_unlocked(stdout) && !flush_output() ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Returns an exit status. With an evicting policy, losses are reported but are not a failure. */
static int report_losses(const struct echo *echo)
{
	uint64_t lost = echo->subscription.lost_count;

	if (options.ignores_losses || (!lost && !echo->subscription.has_missed_topics))
		return EXIT_SUCCESS;

	if (lost)
		report_ordered_notice("printed %" PRIu64 " and lost %" PRIu64
				      " in total; a larger --depth or --active may help",
				      echo->printed_count, lost);
	if (policy_evicts_messages(options.policy))
		return EXIT_SUCCESS;
	return EXIT_FAILURE;
}

static int report_end(const struct echo *echo, enum receive_result result)
{
	const char *name = echo->subscription.topic_name;

	if (result == RECEIVE_ERROR)
		return EXIT_FAILURE;
	if (result == RECEIVE_MESSAGE || stop_requested())
		return EXIT_SUCCESS;
	if (result == RECEIVE_TIMEOUT && !echo->printed_count)
		return report_error(
			"no message on '%s' in %s; run 'topicctl doctor TOPIC' to find the cause",
			name, format_duration((double)options.timeout_ns).text);
	if (options.count)
		return report_error("'%s' %s after %" PRIu64 " of %" PRIu64 " messages", name,
				    result == RECEIVE_END ? "was closed" : "timed out",
				    echo->printed_count, options.count);
	return EXIT_SUCCESS;
}

static int open_subscription(struct subscription *subscription, const char *name,
			     const char *type_operand)
{
	char *type_name = type_operand ? expand_ros_type_name(type_operand) : NULL;
	struct topicdev_type type = { .name = type_name ?: options.type };
	struct topicdev_subscriber_options subscriber_options = {
		.name = options.name,
		.type = &type,
		.policy = options.policy,
		.depth = options.depth,
		.history = options.history,
		.passive = !options.active && options.policy != TOPICDEV_BLOCK,
		.follow = options.follow,
		.append_planes = true,
		.unaligned_frames = true,
	};
	int status;

	subscription->ignores_losses = options.ignores_losses;
	status = subscription_open(subscription, name, subscriber_options);
	free(type_name);
	return status;
}

static void apply_qos(void)
{
	struct ros_qos qos = get_ros_qos();

	if (!qos.keep_all && (qos.keep_last || qos.best_effort))
		options.policy = TOPICDEV_DROP_OLDEST;
	options.depth = options.depth ?: qos.depth;
	if (qos.transient_local)
		options.history = qos.depth ?: UINT32_MAX;
}

static void init_renderer(struct renderer *renderer)
{
	uint64_t max_items = options.truncate_length ?: options.max_items;

	if (max_items == MAX_ITEMS_UNSET)
		max_items = common_options.json || options.csv || options.full_length ?
				    0 :
				    RENDERER_DEFAULT_MAX_ITEMS;
	renderer_init(renderer, max_items, options.field, options.hex);
	renderer->writer.hides_arrays = options.hides_arrays;
	renderer->writer.hides_strings = options.hides_strings;
	if (options.truncate_length)
		renderer->limits.text = options.truncate_length;
	/* The items of a hidden array need not be formatted. */
	if (options.hides_arrays && !options.field)
		renderer->limits.items = 1;
}

static int run_echo(int operand_count, char **operands)
{
	const char *type_operand = operand_count > 1 ? operands[1] : NULL;
	enum receive_result result = RECEIVE_MESSAGE;
	struct echo echo = { .subscription.suggest_history = true };
	int status;

	if (type_operand && !has_ros_type_syntax(type_operand))
		return report_usage_error(
			"'%s' is not a type such as std_msgs/msg/String; echo reads one topic, and --type takes any type name",
			type_operand);
	if (type_operand && options.type)
		return report_usage_error("TYPE cannot be combined with --type");
	if (options.hex && common_options.json &&
	    (options.truncate_length || (options.max_items && option_is_given("max-items"))))
		return report_usage_error("--hex with --json is never truncated");
	if (options.once)
		options.count = 1;
	apply_qos();
	if (open_subscription(&echo.subscription, operands[0], type_operand))
		return EXIT_FAILURE;
	init_renderer(&echo.renderer);

	while (result == RECEIVE_MESSAGE && echo.printed_count < (options.count ?: UINT64_MAX)) {
		const struct topicdev_message *message;

		result = subscription_receive(&echo.subscription, &message,
					      get_deadline_ns(options.timeout_ns));
		if (result == RECEIVE_MESSAGE && print_message(&echo, message))
			result = RECEIVE_ERROR;
	}
	if (result == RECEIVE_TIMEOUT)
		subscription_report_trailing_loss(&echo.subscription);
	status = report_losses(&echo);
	status |= report_end(&echo, result);
	status |= finish_interruptible_output();
	buffer_free(&echo.line);
	buffer_free(&echo.csv_row);
	renderer_close(&echo.renderer);
	subscription_close(&echo.subscription);
	return status;
}

const struct command echo_command = {
	.name = "echo",
	.operands = "TOPIC [TYPE]",
	.min_operands = 1,
	.max_operands = 2,
	.summary = "Print the messages of a topic",
	.description =
		"Decodes text, JSON, CDR, protobuf and plain structs with the topic's schema, and prints "
		"any other payload as hex. The topic does not have to exist yet, and its publishers may "
		"restart. The command exits when the topic is closed.\n"
		"By default echo is a watcher (a passive subscriber): it does not keep the topic alive "
		"and never blocks a publisher. Each loss is reported at its position in the stream. A "
		"loss makes the exit status 1, unless the policy is drop-oldest or keep-latest.\n"
		"TYPE is the same as --type. It and the options from --csv on are those of 'ros2 topic echo'.",
	.options =
		(const struct command_option[]){
			OPTION_COUNT("count", 'n', "N", &options.count, 1, UINT64_MAX,
				     "exit after N messages"),
			OPTION_FLAG("once", '1', &options.once, "the same as --count 1"),
			OPTION_DURATION(
				"timeout", 't', "TIME", &options.timeout_ns,
				"exit after TIME without a message; fail if there were no messages, or fewer than --count"),
			OPTION_FLAG("raw", 0, &options.raw,
				    "write the payloads unchanged, without separators"),
			OPTION_FLAG("hex", 'x', &options.hex, "print hex, regardless of the type"),
			OPTION_TEXT("field", 0, "PATH", &options.field,
				    "print one field, such as header.stamp or poses[0].position"),
			OPTION_COUNT(
				"max-items", 0, "N", &options.max_items, 0, 1 << 26,
				"truncate arrays to N items and hex to N lines; 0 is unlimited (default: 16, or 0 with --json)"),
			OPTION_COUNT("history", 0, "N", &options.history, 0, UINT32_MAX,
				     "start with up to N messages from each publisher's history"),
			OPTION_COUNT("depth", 0, "N", &options.depth, 1, UINT32_MAX,
				     "queue up to N messages (default: 4096)"),
			OPTION_CHOICE("policy", 0, "POLICY", &options.policy, policy_names,
				      "the policy for a full queue (block implies --active)"),
			OPTION_FLAG("active", 0, &options.active,
				    "subscribe as an active subscriber instead of a watcher"),
			OPTION_FLAG(
				"follow", 0, &options.follow,
				"when the topic is closed, wait for a new one with the same name"),
			OPTION_TEXT("type", 0, "NAME", &options.type, "require this type name"),
			OPTION_TEXT("name", 0, "NAME", &options.name,
				    "the name of this subscriber in listings"),
			OPTION_FLAG("csv", 0, &options.csv,
				    "print the values of each message as one line of CSV"),
			OPTION_FLAG("flow-style", 0, &options.flow_style,
				    "print the fields of each message on one line"),
			OPTION_FLAG("full-length", 'f', &options.full_length,
				    "the same as --max-items 0"),
			OPTION_COUNT("truncate-length", 'l', "N", &options.truncate_length, 1,
				     1 << 26, "truncate arrays to N items and strings to N bytes"),
			OPTION_FLAG("no-arr", 0, &options.hides_arrays,
				    "print only the length of each array field"),
			OPTION_FLAG("no-str", 0, &options.hides_strings,
				    "print only the length of each string field"),
			OPTION_FLAG("no-lost-messages", 0, &options.ignores_losses,
				    "do not report losses, or fail because of them"),
			ROS_QOS_OPTIONS,
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT(
				"raw",
				"json hex field max-items csv flow-style full-length truncate-length no-arr no-str"),
			RULE_CONFLICT("hex", "field csv flow-style no-arr no-str"),
			RULE_CONFLICT("json", "csv flow-style"),
			RULE_CONFLICT("csv", "flow-style"),
			RULE_CONFLICT("once", "count"),
			RULE_CONFLICT("max-items", "full-length truncate-length"),
			RULE_CONFLICT("full-length", "truncate-length"),
			RULE_CONFLICT("policy", "qos-profile qos-reliability qos-history"),
			RULE_CONFLICT("depth", "qos-profile qos-depth"),
			RULE_CONFLICT("history", "qos-profile qos-durability"),
			RULE_UNSUPPORTED("filter", 0,
					 "use --json | jq 'select(.data.FIELD == VALUE)'"),
			RULE_UNSUPPORTED(
				"include-message-info", 'i',
				"use --json, which has each message's times and sequence number"),
			RULE_UNSUPPORTED("lost-messages", 0,
					 "omit it, because losses are reported by default"),
			RULE_UNSUPPORTED("clear", 'c',
					 "use 'topicctl monitor TOPIC' and press Enter"),
			ROS_UNSUPPORTED_RULES,
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Watch one field", "topicctl echo imu --field angular_velocity" },
			{ "Read a latched value",
			  "topicctl echo robot/mode --history 1 --count 1" },
			{ "Save one frame",
			  "topicctl echo camera/front --raw --count 1 >frame.rgb" },
			{},
		},
	.run = run_echo,
};
