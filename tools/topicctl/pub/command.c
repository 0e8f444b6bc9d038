// SPDX-License-Identifier: MIT
/* The command line of "topicctl pub", which also has the form and the options of "ros2 topic pub". */
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/report.h"
#include "cli/ros_options.h"
#include "pub.h"
#include "util/units.h"

#define ROS_DEFAULT_HZ 1

#define FIRST_CLOCK TOPICDEV_CLOCK_UNIX
#define CLOCK_COUNT (TOPICDEV_CLOCK_DEVICE - FIRST_CLOCK + 1)

/* The choices of --clock, terminated by NULL. */
static const char *clock_names[CLOCK_COUNT + 1];

static __attribute__((constructor)) void init_clock_names(void)
{
	for (int i = 0; i < CLOCK_COUNT; i++)
		clock_names[i] = topicdev_clock_name(FIRST_CLOCK + i);
}

static struct pub_options options = {
	.name = "topicctl pub",
	.stall_timeout_ns = 3 * NS_PER_SECOND,
	.timeout_ns = TOPICDEV_FOREVER,
};

/* The options that are translated to members of @options. */
static struct {
	const char *times;
	const char *yaml_file;
	int clock; /* an index into clock_names, or -1 */
	bool once;
	bool reads_stdin;
} arguments = { .clock = -1 };

/* Returns whether @operand, the only one after the topic, is TYPE rather than TEXT. */
static bool is_type_operand(const char *operand)
{
	struct topicdev_topic *topic;
	bool is_type;

	if (!has_ros_type_syntax(operand) || options.raw || options.type.name)
		return false;
	if (options.type.encoding && !strcmp(options.type.encoding, TOPICDEV_ENCODING_TEXT))
		return false;
	if (options.file || options.lines || arguments.reads_stdin || options.type.schema_path)
		return true;
	topic = describe_topic_or_required(options.topic_name);
	is_type = topic ? topic->type.schema_size : is_ros_type_name(operand);
	free(topic);
	return is_type;
}

/* -t is --times after TYPE, as in ROS 2, and otherwise --timeout. */
static int apply_times(bool has_type)
{
	if (!has_type && option_is_given_by_letter("times")) {
		uint64_t number;

		if (option_is_given("timeout"))
			return report_usage_error(
				"without TYPE, -t is --timeout, which is also given");
		if (!parse_duration(arguments.times, &options.timeout_ns))
			return report_usage_error(
				"--timeout: '%s' is not a duration such as 2s or 250ms",
				arguments.times);
		if (!options.min_subscribers && parse_count(arguments.times, &number))
			report_notice(
				"without TYPE, -t is --timeout; --times %s repeats the message",
				arguments.times);
		return 0;
	}
	if (arguments.once || options.count)
		return report_usage_error("--times cannot be combined with --once or --count");
	if (!parse_count(arguments.times, &options.count) || options.count == UINT64_MAX)
		return report_usage_error(
			"--times: '%s' is not a whole number; --timeout sets a timeout",
			arguments.times);
	if (!options.count && !has_type && !options.hz)
		return report_usage_error("--times 0 means no limit, and requires --rate");
	return 0;
}

static int apply_qos(void)
{
	struct ros_qos qos = get_ros_qos();

	if (!qos.transient_local &&
	    (option_is_given("qos-depth") || option_is_given("qos-history")))
		return report_usage_error(
			"--qos-depth and --qos-history require --qos-durability transient_local; otherwise omit them, because each subscriber has its own queue");
	if (qos.transient_local && qos.keep_all)
		return report_usage_error(
			"--qos-history keep_all is not supported: use keep_last with --qos-depth N");
	if (options.latch && !qos.transient_local && option_is_given("qos-durability"))
		return report_usage_error(
			"--latch requires --qos-durability to be transient_local");
	if (qos.transient_local)
		options.history = qos.depth ?: 1;
	if (qos.best_effort)
		options.stall_timeout_ns = 0;
	options.allows_losses = qos.best_effort;
	return 0;
}

/* "ros2 topic pub" repeats its message, and waits for a subscriber if the count is limited. */
static void apply_ros_defaults(void)
{
	bool is_latched_once = options.latch && !options.count;

	if (!options.text && !options.file && !arguments.reads_stdin)
		options.text = "{}";
	if (!options.hz && options.count != 1 && !is_latched_once)
		options.hz = ROS_DEFAULT_HZ;
	if (options.count && !options.latch && !option_is_given("wait-subscribers") &&
	    !option_is_given("wait-matching-subscriptions")) {
		options.min_subscribers = 1;
		options.announces_wait = true;
	}
}

static int check_combinations(void)
{
	if (options.text && (options.file || options.lines || arguments.reads_stdin))
		return report_usage_error(
			"TEXT cannot be combined with --file, --yaml-file, --stdin or --lines");
	if (!options.text && !options.file && !options.lines && !arguments.reads_stdin &&
	    isatty(STDIN_FILENO))
		return report_usage_error("expected TEXT, --file or --lines");
	if (options.hz && options.stall_timeout_ns && option_is_given("patience"))
		return report_usage_error(
			"--patience cannot be combined with a rate, which never waits for a reject-newest queue");
	if (option_is_given("keep-alive") && options.hz && !options.count && !options.lines &&
	    !options.documents)
		return report_usage_error(
			"--keep-alive requires --once or --times, because a repeated message has no last one");
	if (!options.min_subscribers && option_is_given("max-wait-time-secs"))
		return report_usage_error("--max-wait-time-secs requires --wait-subscribers");
	return 0;
}

static int run_pub(int operand_count, char **operands)
{
	char *type_name = NULL;
	bool has_type;
	int status;

	options.topic_name = topicdev_canonical_name(operands[0]);
	options.clock = arguments.clock < 0 ? TOPICDEV_CLOCK_UNSET : FIRST_CLOCK + arguments.clock;
	options.file = options.file ?: arguments.yaml_file;
	options.documents = arguments.yaml_file;
	options.type.allows_no_schema = options.raw;
	has_type = operand_count == 3 || (operand_count == 2 && is_type_operand(operands[1]));
	if (operand_count > 1 + has_type)
		options.text = operands[1 + has_type];
	if (has_type && !has_ros_type_syntax(operands[1]))
		return report_usage_error(
			"'%s' is not a type such as std_msgs/msg/String; quote a TEXT that contains spaces",
			operands[1]);
	if (has_type && options.type.name)
		return report_usage_error("TYPE cannot be combined with --type");
	if (arguments.times && apply_times(has_type))
		return EXIT_USAGE;
	if (arguments.once)
		options.count = 1;
	if (!option_is_given("max-wait-time-secs"))
		options.subscriber_timeout_ns = options.timeout_ns;
	if (has_type && !options.lines && !option_is_given("file"))
		apply_ros_defaults();
	if (apply_qos() || check_combinations())
		return EXIT_USAGE;

	if (has_type)
		options.type.name = type_name = expand_ros_type_name(operands[1]);
	status = publish_messages(&options);
	free(type_name);
	return status;
}

const struct command pub_command = {
	.name = "pub",
	.operands = "TOPIC [TYPE] [TEXT]",
	.min_operands = 1,
	.max_operands = 3,
	.summary = "Publish text, a file, lines, JSON or YAML",
	.description =
		"Publishes TEXT, or else the contents of a file or of standard input, either as one "
		"message or as one message per line. If the topic has a schema, each message is given "
		"as JSON or YAML and encoded, and omitted fields get their default values. If the topic does "
		"not exist, it is created, by default with the type that a waiting subscriber requires. "
		"pub never prevents another program from publishing: if that "
		"program cannot share the topic, it replaces the topic and pub exits with an error.\n"
		"Without --rate, pub publishes as fast as the subscribers receive, like a pipe. It "
		"waits for every full reject-newest queue, including those of watchers. If a subscriber "
		"receives nothing for the time given by --patience, pub stops waiting for it. A rejected "
		"message is reported and makes the exit status 1. Subscribers with the block policy are "
		"always waited for.\n"
		"With a TYPE such as std_msgs/msg/String, the defaults are those of 'ros2 topic pub': the "
		"message is repeated once a second, and --once and --times first wait for one subscriber.",
	.options =
		(const struct command_option[]){
			OPTION_TEXT("file", 'f', "FILE", &options.file,
				    "read FILE instead of standard input"),
			OPTION_FLAG("lines", 'l', &options.lines, "publish each line as a message"),
			OPTION_FLAG("raw", 0, &options.raw,
				    "do not encode, and keep the CR of a CRLF"),
			OPTION_RATE("rate", 'r', "HZ", &options.hz,
				    "publish at this rate; a single message is repeated"),
			OPTION_COUNT("count", 'n', "N", &options.count, 1, UINT64_MAX - 1,
				     "publish the message N times, or at most N lines"),
			OPTION_FLAG("once", '1', &arguments.once, "the same as --count 1"),
			OPTION_TEXT("times", 't', "N", &arguments.times,
				    "the same as --count; without TYPE, -t stands for --timeout"),
			OPTION_FLAG(
				"latch", 0, &options.latch,
				"keep the last message for late subscribers, and run until stopped"),
			OPTION_COUNT("history", 0, "N", &options.history, 1, UINT32_MAX,
				     "create the topic with a history of N messages"),
			OPTION_COUNT("wait-subscribers", 'w', "N", &options.min_subscribers, 0,
				     UINT32_MAX,
				     "first wait for N subscribers, including watchers"),
			OPTION_DURATION(
				"timeout", 0, "TIME", &options.timeout_ns,
				"fail after waiting TIME for --wait-subscribers or for a blocking subscriber"),
			OPTION_DURATION(
				"patience", 0, "TIME", &options.stall_timeout_ns,
				"wait up to TIME for free space in a reject-newest queue (default: 3s)"),
			OPTION_FLAG("close", 0, &options.close,
				    "close the topic after the last message, so that echo exits"),
			OPTION_FLAG("multi-publisher", 0, &options.multi_publisher,
				    "allow other publishers on the topic"),
			OPTION_CHOICE(
				"clock", 0, "CLOCK", &arguments.clock, clock_names,
				"the clock of the source times, by default that of the topic or unix"),
			OPTION_TEXT("type", 0, "NAME", &options.type.name,
				    "the type name; a ROS 2 type is looked up as with TYPE"),
			OPTION_TEXT(
				"encoding", 0, "NAME", &options.type.encoding,
				"text, json, cdr (the default for a .msg file), struct or protobuf"),
			OPTION_TEXT(
				"schema", 0, "FILE", &options.type.schema_path,
				"a ROS 2 file or type name, a protobuf descriptor set or a JSON Schema"),
			OPTION_LIST("include", 'I', "DIR", &options.type.include_directories,
				    "also search DIR for the types that a .msg file uses"),
			OPTION_TEXT("name", 0, "NAME", &options.name,
				    "the name of this publisher in listings"),
			OPTION_TEXT("node-name", 0, "NAME", &options.node_name,
				    "the name of this publisher's node in listings"),
			OPTION_FLAG("stdin", 0, &arguments.reads_stdin,
				    "read the message from standard input, also after TYPE"),
			OPTION_TEXT(
				"yaml-file", 0, "FILE", &arguments.yaml_file,
				"publish each YAML document of FILE, such as the output of echo"),
			OPTION_COUNT("print", 'p', "N", &options.print_interval, 0, UINT64_MAX,
				     "print every Nth message (default: 0, none)"),
			OPTION_DURATION("keep-alive", 0, "TIME", &options.keep_alive_ns,
					"keep the topic open for TIME after the last message"),
			OPTION_COUNT("wait-matching-subscriptions", 0, "N",
				     &options.min_subscribers, 0, UINT32_MAX,
				     "the same as --wait-subscribers"),
			OPTION_DURATION("max-wait-time-secs", 0, "TIME",
					&options.subscriber_timeout_ns,
					"fail after waiting TIME for --wait-subscribers"),
			ROS_QOS_OPTIONS,
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("once", "count rate"),
			RULE_CONFLICT("yaml-file", "file lines raw stdin"),
			RULE_CONFLICT("stdin", "file"),
			RULE_CONFLICT("print", "json"),
			RULE_CONFLICT("keep-alive", "latch"),
			RULE_CONFLICT("wait-matching-subscriptions", "wait-subscribers"),
			RULE_CONFLICT("history", "qos-durability qos-profile"),
			RULE_CONFLICT("patience", "qos-reliability qos-profile"),
			RULE_VALUE_HINT("count", "--node-name sets the name of the node"),
			ROS_UNSUPPORTED_RULES,
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Publish a text message twice a second",
			  "topicctl pub chatter hello --rate 2" },
			{ "Send a file's lines to a subscriber, and close the topic",
			  "topicctl pub log --lines --wait-subscribers 1 --close <run.log" },
			{ "Publish on a typed topic; the schema is needed only if no program has it yet",
			  "topicctl pub cmd_vel '{\"linear\": {\"x\": 0.5}}' --schema Twist.msg" },
			{ "Publish once, as with 'ros2 topic pub'",
			  "topicctl pub --once /cmd_vel geometry_msgs/msg/Twist '{linear: {x: 0.5}}'" },
			{ "Keep a value for late subscribers",
			  "topicctl pub robot/mode idle --latch" },
			{},
		},
	.run = run_pub,
};
