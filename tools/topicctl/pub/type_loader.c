// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "bag/schema_resolver.h"
#include "cli/report.h"
#include "cli/ros_options.h"
#include "type_loader.h"
#include "util/definition_path.h"

#define MAX_SCHEMA_FILE_SIZE (4 << 20)

static int load_msg_definition(struct loaded_type *loaded, const struct type_options *options,
			       const char *path)
{
	const char *slash = options->name ? strchr(options->name, '/') : NULL;
	char *package = slash ? check_alloc(strndup(options->name, slash - options->name)) : NULL;
	int err = topicdev_schema_load(path, package, options->include_directories.items,
				       &loaded->definition);

	free(package);
	/* A type that is not built in leaves the library's error message unchanged. */
	if (err == -ENOENT && !options->schema_path && !options->include_directories.count) {
		loaded->definition = bag_load_standard_schema(path);
		err = loaded->definition ? 0 : err;
	}
	if (err && !options->schema_path)
		return report_error(
			"find the type '%s': %s; --schema FILE gives its definition, and --raw publishes without encoding",
			options->name, topicdev_last_error());
	if (err || topicdev_schema_type(loaded->definition,
					options->encoding ?: TOPICDEV_ENCODING_CDR, &loaded->type))
		return report_library_error("read the schema");
	if (options->name)
		loaded->type.name = options->name;
	return 0;
}

struct topicdev_topic *describe_topic_or_required(const char *topic_name)
{
	struct topicdev_topic *topic;

	if (topicdev_describe(NULL, topic_name, &topic))
		topicdev_describe_required(NULL, topic_name, &topic);
	/* That is the type of a waiting client. */
	if (topic && !strcmp(topic->type.encoding, TOPICDEV_ENCODING_SERVICE)) {
		free(topic);
		return NULL;
	}
	return topic;
}

static bool matches_options(const struct topicdev_type *type, const struct type_options *options)
{
	return *type->encoding && (!options->name || !strcmp(options->name, type->name)) &&
	       (!options->encoding || !strcmp(options->encoding, type->encoding));
}

static bool requires_definition(const struct type_options *options)
{
	return options->name && is_ros_type_name(options->name) && !options->allows_no_schema &&
	       (!options->encoding || !strcmp(options->encoding, TOPICDEV_ENCODING_CDR) ||
		!strcmp(options->encoding, TOPICDEV_ENCODING_STRUCT));
}

static int load_named_definition(struct loaded_type *loaded, const struct type_options *options)
{
	char *full_name = expand_ros_type_name(options->name);
	int status = load_msg_definition(loaded, options, full_name);

	free(full_name);
	return status;
}

static int load_implied_type(struct loaded_type *loaded, const struct type_options *options,
			     const char *topic_name)
{
	loaded->required = describe_topic_or_required(topic_name);
	if (!loaded->required || !matches_options(&loaded->required->type, options))
		return requires_definition(options) ? load_named_definition(loaded, options) : 0;
	/* The publisher adopts the type of an existing topic. */
	if (loaded->required->id)
		return 0;
	loaded->type = loaded->required->type;
	if (!loaded->type.hash && topicdev_type_complete(&loaded->type))
		return report_library_error("read the schema of the waiting subscriber");
	return 0;
}

int load_type(struct loaded_type *loaded, const struct type_options *options,
	      const char *topic_name)
{
	*loaded = (struct loaded_type){ .type = { .name = options->name,
						  .encoding = options->encoding } };
	if (options->schema_path && is_definition_path(options->schema_path))
		return load_msg_definition(loaded, options, options->schema_path);
	if (options->include_directories.count) {
		if (options->schema_path || !options->name || !has_ros_type_syntax(options->name))
			return report_usage_error(
				"--include requires a ROS 2 type: TYPE, --type or --schema");
		return load_named_definition(loaded, options);
	}
	if (!options->schema_path)
		return load_implied_type(loaded, options, topic_name);
	if (!options->encoding || !options->name)
		return report_usage_error(
			"a schema other than a ROS 2 definition requires --encoding and --type");
	if (input_open(&loaded->schema_file, options->schema_path, MAX_SCHEMA_FILE_SIZE) ||
	    input_read_all(&loaded->schema_file))
		return EXIT_FAILURE;
	loaded->type.schema = loaded->schema_file.buffer;
	loaded->type.schema_size = loaded->schema_file.end;
	return topicdev_type_complete(&loaded->type) ? report_library_error("read the schema") : 0;
}

void free_type(struct loaded_type *loaded)
{
	topicdev_schema_free(loaded->definition);
	input_close(&loaded->schema_file);
	free(loaded->required);
}
