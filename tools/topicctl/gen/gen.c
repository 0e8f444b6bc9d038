// SPDX-License-Identifier: MIT
/* topicctl gen: a C header from a .msg file or a protobuf descriptor set. */
#include <stdio.h>

#include "c_header.h"
#include "cli/command.h"
#include "codec/codec.h"
#include "listing/topic_json.h"
#include "cli/output.h"
#include "cli/report.h"

static const char *const encoding_names[] = { TOPICDEV_ENCODING_STRUCT, TOPICDEV_ENCODING_CDR,
					      NULL };

static struct {
	const char *output;
	struct string_list directories;
	const char *package;
	int encoding;
	const char *protobuf;
} options = { .encoding = -1 };

static void print_type_json(const struct topicdev_type *type)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_type(&json, type);
	json_append_schema(&json, type);
	buffer_add_string(&json, "}");
	json_print_line(&json);
	buffer_free(&json);
}

static int write_output(const struct topicdev_schema *schema, const struct topicdev_type *type)
{
	if (options.output && !freopen(options.output, "we", stdout))
		exit(report_errno("cannot write %s", options.output));
	if (common_options.json)
		print_type_json(type);
	else
		c_header_print(schema, type);
	return EXIT_SUCCESS;
}

static int generate_from_protobuf(const char *path)
{
	static char descriptors[TOPICDEV_SCHEMA_MAX_TEXT + 1];
	struct topicdev_type type = {
		.name = options.protobuf,
		.encoding = TOPICDEV_ENCODING_PROTOBUF,
		.schema_name = options.protobuf,
		.schema = descriptors,
	};
	FILE *file = fopen(path, "re");
	struct codec *codec;
	int status;

	if (!file)
		return report_errno("cannot open %s", path);
	type.schema_size = fread(descriptors, 1, sizeof(descriptors), file);
	status = ferror(file) ? report_errno("cannot read %s", path) : EXIT_SUCCESS;
	fclose(file);
	if (status)
		return status;
	if (codec_open(&type, &codec))
		return report_error("%s: %s", path, codec_error());
	codec_close(codec);
	topicdev_type_complete(&type);
	return write_output(NULL, &type);
}

static const char *select_encoding(const struct topicdev_schema *schema)
{
	if (options.encoding >= 0)
		return encoding_names[options.encoding];
	return topicdev_schema_root(schema)->size ? TOPICDEV_ENCODING_STRUCT :
						    TOPICDEV_ENCODING_CDR;
}

/* If the root of @schema is a whole service, appends the headers of its request and response. */
static int append_service_parts(const struct topicdev_schema *schema, const char *path)
{
	const struct topicdev_definition *root = topicdev_schema_root(schema);
	struct topicdev_schema *parts[2];
	int status = EXIT_SUCCESS;

	if (!strstr(root->name, "/srv/") || !root->field_count || !root->fields[0].nested ||
	    strcmp(root->fields[0].name, "request_message") != 0)
		return status;
	if (topicdev_schema_load_service(path, options.package, options.directories.items,
					 &parts[0], &parts[1]))
		return report_error("%s", topicdev_last_error());
	for (int i = 0; i < 2; i++) {
		struct topicdev_type type;

		if (topicdev_schema_type(parts[i], select_encoding(parts[i]), &type))
			status = report_error("%s", topicdev_last_error());
		else
			c_header_print(parts[i], &type);
		topicdev_schema_free(parts[i]);
	}
	return status;
}

static int generate_from_msg(const char *path)
{
	struct topicdev_schema *schema;
	struct topicdev_type type;
	int status;

	if (topicdev_schema_load(path, options.package, options.directories.items, &schema))
		status = report_error("%s", topicdev_last_error());
	else if (topicdev_schema_type(schema, select_encoding(schema), &type))
		status = report_error("%s; or use --encoding cdr", topicdev_last_error());
	else
		status = write_output(schema, &type);
	if (!status && !common_options.json)
		status = append_service_parts(schema, path);
	topicdev_schema_free(schema);
	return status;
}

static int run_gen(int count __attribute__((unused)), char **operands)
{
	return options.protobuf ? generate_from_protobuf(operands[0]) :
				  generate_from_msg(operands[0]);
}

static const struct command_option option_table[] = {
	OPTION_TEXT("output", 'o', "FILE", &options.output,
		    "write to FILE instead of standard output"),
	OPTION_LIST("include", 'I', "DIR", &options.directories,
		    "also search DIR for nested types"),
	OPTION_TEXT("package", 0, "NAME", &options.package,
		    "the type's package (default: NAME for NAME/msg/Type.msg, else none)"),
	OPTION_CHOICE("encoding", 0, "ENCODING", &options.encoding, encoding_names,
		      "the encoding (default: struct if the type has a fixed size)"),
	OPTION_TEXT("protobuf", 0, "MESSAGE", &options.protobuf,
		    "FILE is a descriptor set from protoc; generate the type of MESSAGE"),
	{},
};

static const struct command_example examples[] = {
	{ "Generate a struct to share between C, C++ and Python",
	  "topicctl gen Pose.msg -o pose.h" },
	{ "Generate a ROS 2 type of variable size",
	  "topicctl gen --encoding cdr sensor_msgs/msg/Image.msg" },
	{ "Generate a protobuf type from the output of protoc --include_imports -o",
	  "topicctl gen --protobuf robot.Status status.desc" },
	{},
};

const struct command gen_command = {
	.name = "gen",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Generate a C header from a .msg file",
	.description =
		"Prints a header for C and C++ with the constants of a ROS 2 .msg file, and a struct "
		"topicdev_type that holds its schema and hash. For the encoding struct, the header has "
		"the plain struct, in which every string and array needs a bound, as in string<=32 or "
		"float32[<=8]. For cdr, it has a zero-copy view, and for C++ an owning value.\n"
		"The search for nested types covers the file's directory, its sibling packages, "
		"the -I directories and $AMENT_PREFIX_PATH. In place of FILE, a type name of the form "
		"package/Type or package/msg/Type is searched for in the last two.",
	.options = option_table,
	.examples = examples,
	.run = run_gen,
};
