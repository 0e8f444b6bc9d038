// SPDX-License-Identifier: MIT
/* topicctl call */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/interruptible_output.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/ros_options.h"
#include "cli/stop.h"
#include "connection.h"
#include "pub/input.h"
#include "render/renderer.h"
#include "util/json_append.h"
#include "util/units.h"

#define DEFAULT_SERVER_TIMEOUT_NS (10 * NS_PER_SECOND)
#define MAX_INPUT_SIZE (256 << 20)

static struct {
	int64_t timeout_ns;
	uint64_t count;
	uint64_t max_items;
	double hz;
	const char *file;
	const char *field;
	const char *name;
	bool reads_stdin;
	bool raw;
	bool hex;
} options = { .timeout_ns = TOPICDEV_FOREVER, .name = "topicctl call" };

struct call {
	struct connection connection;
	struct input input;
	const char *value; /* NULL for the default request */
	size_t value_size;
	struct codec *codec; /* NULL if @value is sent unchanged */
	struct renderer renderer;
};

static const char *get_outcome_name(int error)
{
	switch (error) {
	case 0:
		return "reply";
	case -EREMOTEIO:
		return "server-error";
	case -ECONNREFUSED:
		return "not-taken";
	case -ETIMEDOUT:
		return "timeout";
	case -ECONNRESET:
		return "abandoned";
	case -ECANCELED:
		return "cancelled";
	case -EPROTO:
		return "invalid-reply";
	default:
		return "refused";
	}
}

static void begin_outcome_json(struct buffer *json, const char *service, int error)
{
	buffer_add_string(json, "{");
	json_append_text(json, "service", service);
	json_append_text(json, "outcome", get_outcome_name(error));
}

/* @error is an outcome of topicdev_call(), and @cause describes it. */
static int report_failure(const char *service, int error, const char *cause)
{
	struct buffer json = {};

	if (common_options.json) {
		begin_outcome_json(&json, service, error);
		json_append_text(&json, "error",
				 error == -EREMOTEIO ? topicdev_last_server_error() : cause);
		buffer_add_string(&json, "}");
		json_print_line(&json);
		buffer_free(&json);
	}
	flush_output();
	return report_error("%s%s", cause,
			    error == -ECONNREFUSED ? "; the request has not run" :
			    error == -ETIMEDOUT || error == -ECANCELED ?
						     "; the request may have run" :
						     "");
}

static int print_reply(struct call *call, const struct topicdev_message *reply, int64_t duration_ns)
{
	enum render_result result = RENDER_DONE;
	struct buffer json = {};

	if (options.raw) {
		print_raw_bytes(reply->data, reply->size);
	} else if (common_options.json) {
		begin_outcome_json(&json, call->connection.name, 0);
		json_append_count(&json, "server", reply->publisher);
		json_append_count(&json, "duration_ns", duration_ns);
		json_append_count(&json, "size", reply->size);
		result = renderer_append_json(&call->renderer, &json, reply);
		buffer_add_string(&json, "}");
		json_print_line(&json);
		buffer_free(&json);
	} else {
		result = renderer_print_text(&call->renderer, stdout, reply);
	}
	if (!flush_output())
		return EXIT_FAILURE;
	if (result == RENDER_NO_FIELD)
		return report_error("the request has run, but the reply of '%s' has no field '%s'",
				    call->connection.name, options.field);
	if (result == RENDER_UNDECODED)
		report_notice("the reply is shown as hex: %s", codec_error());
	return EXIT_SUCCESS;
}

/* The request is encoded for each call, so that "now" is the time of that call. */
static int make_call(struct call *call)
{
	const struct topicdev_message *reply;
	size_t size = call->value_size;
	void *encoded = NULL;
	int64_t start_ns;
	int err, status;

	if (call->codec &&
	    codec_encode_input(call->codec, call->value, call->value_size, &encoded, &size))
		return report_error("encode the request: %s", codec_error());
	start_ns = get_monotonic_ns();
	err = connection_call(&call->connection, encoded ?: call->value, size, &reply,
			      options.timeout_ns);
	free(encoded);
	if (err)
		return report_failure(call->connection.name, err, topicdev_last_error());
	status = print_reply(call, reply, get_monotonic_ns() - start_ns);
	topicdev_release(reply);
	return status;
}

static int make_calls(struct call *call)
{
	int64_t period_ns = options.hz ? (int64_t)MIN(NS_PER_SECOND / options.hz, 1e18) : 0;
	uint64_t total_count = options.count ?: options.hz ? UINT64_MAX : 1;
	int64_t due_ns = get_monotonic_ns();

	for (uint64_t i = 0; i < total_count; i++) {
		wait_for_fd(-1, 0, due_ns);
		if (stop_requested() && total_count == UINT64_MAX)
			break;
		if (stop_requested())
			return report_error("interrupted after %" PRIu64 " of %" PRIu64 " calls", i,
					    total_count);
		if (make_call(call))
			return EXIT_FAILURE;
		due_ns = MAX(due_ns + period_ns, get_monotonic_ns());
	}
	return EXIT_SUCCESS;
}

static int open_codecs(struct call *call)
{
	const struct topicdev_type *type = &call->connection.request_type;

	if (*type->encoding && !options.raw && codec_open(type, &call->codec))
		return report_error("encode for '%s': %s; --raw sends bytes without encoding them",
				    call->connection.name, codec_error());
	if (!call->value) {
		call->value = call->codec && strcmp(type->encoding, TOPICDEV_ENCODING_TEXT) != 0 ?
				      "{}" :
				      "";
		call->value_size = strlen(call->value);
	}
	if (!options.raw && !renderer_set_type(&call->renderer, &call->connection.reply_type))
		report_notice("showing the reply as hex: %s", codec_error());
	return EXIT_SUCCESS;
}

static int check_type_name(const struct connection *connection, const char *type_operand)
{
	const char *actual = connection->service->type.name;
	char *expected = expand_ros_service_name(type_operand);
	int status = EXIT_SUCCESS;

	if (strcmp(actual, expected) != 0) {
		char *cause = text_format("the service '%s' has the type '%s', not '%s'",
					  connection->name, actual, expected);

		status = report_failure(connection->name, -EPROTOTYPE, cause);
		free(cause);
	}
	free(expected);
	return status;
}

static int connect_to_service(struct connection *connection, const char *name)
{
	int64_t timeout_ns =
		option_is_given("timeout") ? options.timeout_ns : DEFAULT_SERVER_TIMEOUT_NS;
	int err = connection_open(connection, name, options.name, timeout_ns), status;
	char *cause;

	if (!err)
		return EXIT_SUCCESS;
	if (err == -ETIMEDOUT || err == -EINTR) {
		cause = text_format(
			"%s waiting for a server of '%s' ('topicctl doctor SERVICE' finds the cause)",
			err == -EINTR ? "interrupted while" : "timed out", connection->name);
		err = -ECONNREFUSED;
	} else if (err == -ENOTSUP) {
		cause = text_format(
			"'%s' is a topic, not a service; use 'topicctl pub' or 'topicctl echo'",
			connection->name);
	} else {
		cause = text_format("%s", topicdev_last_error());
	}
	status = report_failure(connection->name, err, cause);
	free(cause);
	return status;
}

static int read_value(struct call *call)
{
	if (input_open(&call->input, options.file ?: "-", MAX_INPUT_SIZE) ||
	    input_read_all(&call->input))
		return EXIT_FAILURE;
	call->value = call->input.buffer ?: "";
	call->value_size = call->input.end;
	return EXIT_SUCCESS;
}

/* Returns whether @operand, the only one after the service, is TYPE rather than VALUE. */
static bool is_type_operand(const struct connection *connection, const char *operand)
{
	return has_ros_service_syntax(operand) && !options.raw &&
	       (connection->request_type.schema_size || strstr(operand, "/srv/"));
}

static int call_service(struct call *call, int operand_count, char **operands)
{
	bool reads_input = options.file || options.reads_stdin;
	bool has_type = operand_count == 3 || (operand_count == 2 && reads_input);

	if (reads_input && operand_count > 1 &&
	    (operand_count == 3 || !has_ros_service_syntax(operands[1])))
		return report_usage_error("VALUE cannot be combined with --file or --stdin");
	if (has_type && !has_ros_service_syntax(operands[1]))
		return report_usage_error(
			"'%s' is not a type such as std_srvs/srv/SetBool; quote a VALUE that contains spaces",
			operands[1]);
	if (!options.timeout_ns)
		return report_usage_error("--timeout must be greater than 0");
	if ((reads_input && read_value(call)) || connect_to_service(&call->connection, operands[0]))
		return EXIT_FAILURE;

	has_type |= operand_count == 2 && is_type_operand(&call->connection, operands[1]);
	if (has_type && check_type_name(&call->connection, operands[1]))
		return EXIT_FAILURE;
	if (operand_count > 1 + has_type) {
		call->value = operands[1 + has_type];
		call->value_size = strlen(call->value);
	}
	return open_codecs(call) ?: make_calls(call);
}

static int run_call(int operand_count, char **operands)
{
	struct call call = { .input.fd = -1 };
	int status;

	if (!option_is_given("max-items") && !common_options.json)
		options.max_items = RENDERER_DEFAULT_MAX_ITEMS;
	if (options.hex && common_options.json && options.max_items)
		return report_usage_error("--hex with --json is never truncated");
	stop_on_signals_with_restart();
	begin_interruptible_output();
	renderer_init(&call.renderer, options.max_items, options.field, options.hex);
	status = call_service(&call, operand_count, operands);
	renderer_close(&call.renderer);
	codec_close(call.codec);
	connection_close(&call.connection);
	input_close(&call.input);
	return finish_interruptible_output() ?: status;
}

const struct command call_command = {
	.name = "call",
	.operands = "SERVICE [TYPE] [VALUE]",
	.min_operands = 1,
	.max_operands = 3,
	.summary = "Call a service and print its reply",
	.description =
		"Waits for a server, sends VALUE as the request, and prints the reply as echo prints a "
		"message. The types come from the service. If the request type has a schema, VALUE is "
		"JSON or YAML, and omitted fields get their default values. Otherwise it is sent as it is.\n"
		"Any outcome other than a reply makes the exit status 1, and its message says whether "
		"the request may have run. A call is never retried.\n"
		"TYPE, as in 'ros2 service call', must be the name of the service's type.",
	.options =
		(const struct command_option[]){
			OPTION_DURATION(
				"timeout", 't', "TIME", &options.timeout_ns,
				"wait up to TIME for a server (default: 10s), and up to TIME for each reply (default: no limit)"),
			OPTION_TEXT("file", 'f', "FILE", &options.file, "read VALUE from FILE"),
			OPTION_FLAG("stdin", 0, &options.reads_stdin,
				    "read VALUE from standard input"),
			OPTION_COUNT("count", 'n', "N", &options.count, 1, UINT64_MAX - 1,
				     "make N calls, one after another"),
			OPTION_RATE("rate", 'r', "HZ", &options.hz,
				    "repeat the call at this rate, until one fails"),
			OPTION_FLAG("raw", 0, &options.raw,
				    "send the request and write the reply unchanged"),
			OPTION_FLAG("hex", 'x', &options.hex, "print hex, regardless of the type"),
			OPTION_TEXT("field", 0, "PATH", &options.field,
				    "print one field of the reply"),
			OPTION_COUNT(
				"max-items", 0, "N", &options.max_items, 0, 1 << 26,
				"truncate arrays to N items and hex to N lines; 0 is unlimited (default: 16, or 0 with --json)"),
			OPTION_TEXT("name", 0, "NAME", &options.name,
				    "the name of this client in listings"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("raw", "json hex field max-items"),
			RULE_CONFLICT("hex", "field"),
			RULE_CONFLICT("stdin", "file"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Call a typed service",
			  "topicctl call divide '{dividend: 1, divisor: 4}'" },
			{ "The same, as with 'ros2 service call'",
			  "topicctl call /divide demo/srv/Divide '{dividend: 1, divisor: 4}'" },
			{},
		},
	.run = run_call,
};
