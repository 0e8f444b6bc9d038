// SPDX-License-Identifier: MIT
/* topicctl type */
#include <string.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/report.h"
#include "describe_error.h"
#include "listing/topic_json.h"

static struct {
	bool shows_schema;
	bool selects_request;
	bool selects_reply;
} options;

/* @is_service says that @type contains a request type and a reply type. */
static void print_type_json(const char *name, const struct topicdev_type *type, bool is_service)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_text(&json, "name", name);
	json_append_type(&json, type);
	if (is_service)
		json_append_service_types(&json, type, options.shows_schema);
	else if (options.shows_schema)
		json_append_schema(&json, type);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
}

static bool has_msg_definition(const struct topicdev_type *type)
{
	return type->schema_size && (!strcmp(type->encoding, TOPICDEV_ENCODING_CDR) ||
				     !strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT));
}

static int print_service_schema(const char *name, const struct topicdev_type *request,
				const struct topicdev_type *reply)
{
	if (!has_msg_definition(request) || !has_msg_definition(reply))
		return report_error(
			"'%s' does not have two .msg types; select one type with --request or --reply",
			name);
	print_raw_bytes(request->schema, request->schema_size);
	puts(((const char *)request->schema)[request->schema_size - 1] == '\n' ? "---" : "\n---");
	print_raw_bytes(reply->schema, reply->schema_size);
	return EXIT_SUCCESS;
}

static int print_type(const struct topicdev_topic *topic)
{
	bool selects_part = options.selects_request || options.selects_reply;
	const struct topicdev_type *type = &topic->type;
	struct topicdev_type request, reply;

	if (selects_part && !topic->service)
		return report_error("--request and --reply require a service, but '%s' is a topic",
				    topic->name);
	if (topic->service && topicdev_split_service_type(type, &request, &reply))
		return report_library_error("describe '%s'", topic->name);
	if (selects_part)
		type = options.selects_request ? &request : &reply;

	if (common_options.json) {
		print_type_json(topic->name, type, topic->service && !selects_part);
	} else if (options.shows_schema && !type->schema_size) {
		return report_error("'%s' has no schema", topic->name);
	} else if (options.shows_schema && topic->service && !selects_part) {
		return print_service_schema(topic->name, &request, &reply);
	} else if (options.shows_schema) {
		print_raw_bytes(type->schema, type->schema_size);
	} else if (*type->name) {
		text_print(type->name, 0);
		putchar('\n');
	} else {
		report_notice("'%s' has no type name", topic->name);
	}
	return EXIT_SUCCESS;
}

static int run_type(int operand_count, char **operands)
{
	struct topicdev_topic *topic;
	int err = topicdev_describe(NULL, operands[0], &topic), status;

	(void)operand_count;
	if (err)
		return report_describe_error(operands[0], err);
	status = print_type(topic);
	free(topic);
	return status;
}

const struct command type_command = {
	.name = "type",
	.operands = "TOPIC",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Print the type or the schema of a topic or service",
	.description = "Prints the name of the type. With --json, the output also includes the "
		       "encoding, hash, size and alignment, and ROS 2's type hash.",
	.options =
		(const struct command_option[]){
			OPTION_FLAG("schema", 's', &options.shows_schema,
				    "print the topic's schema"),
			OPTION_FLAG("request", 0, &options.selects_request,
				    "use a service's request type"),
			OPTION_FLAG("reply", 0, &options.selects_reply,
				    "use a service's reply type"),
			{},
		},
	.rules =
		(const struct option_rule[]){
			RULE_CONFLICT("request", "reply"),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "Print the type's name", "topicctl type imu" },
			{ "Save the type's definition", "topicctl type imu --schema >Imu.msg" },
			{},
		},
	.run = run_type,
};
