// SPDX-License-Identifier: MIT
/*
 * The storage files define the topics and counts, so only the list of files and the compression
 * are read. libyaml's event interface expands no alias, and allows a limit on nesting.
 */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yaml.h>

#include "metadata.h"
#include "util/text.h"

#define MAX_FILE_SIZE (64 << 20)
#define MAX_DEPTH 32

struct parser {
	yaml_parser_t yaml;
	yaml_event_t event; /* the current event */
	int depth; /* the number of open sequences and mappings */
	char *error;
	struct bag_metadata *metadata;
	char *storage, *compression_format, *compression_mode;
};

static bool is_collection_start(const yaml_event_t *event)
{
	return event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_MAPPING_START_EVENT;
}

static void fail_at_line(struct parser *parser, yaml_mark_t mark, const char *cause)
{
	if (!parser->error)
		parser->error = text_format("line %zu: %s", mark.line + 1, cause);
}

/* Returns false after an error and at the end of the input. */
static bool read_event(struct parser *parser)
{
	yaml_event_t *event = &parser->event;

	if (parser->error)
		return false;
	yaml_event_delete(event);
	if (!yaml_parser_parse(&parser->yaml, event))
		fail_at_line(parser, parser->yaml.problem_mark,
			     parser->yaml.problem ?: "out of memory");
	parser->depth += is_collection_start(event);
	parser->depth -=
		event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT;
	if (parser->depth > MAX_DEPTH)
		fail_at_line(parser, event->start_mark, "the nesting is too deep");
	return !parser->error && event->type != YAML_STREAM_END_EVENT &&
	       event->type != YAML_NO_EVENT;
}

/* Returns a copy of the current event's text, or NULL if the event is not a scalar. */
static char *copy_scalar(const struct parser *parser)
{
	if (parser->event.type != YAML_SCALAR_EVENT)
		return NULL;
	return check_alloc(strdup((const char *)parser->event.data.scalar.value));
}

static void read_string(struct parser *parser, char **value)
{
	free(*value);
	*value = copy_scalar(parser);
	if (!*value)
		fail_at_line(parser, parser->event.start_mark, "expected a string");
}

static void skip_to_depth(struct parser *parser, int depth)
{
	while (parser->depth > depth && read_event(parser))
		continue;
}

/* If the current event starts a mapping, calls @visit at the first event of each of its values. */
static void read_mapping(struct parser *parser, void (*visit)(struct parser *, const char *key))
{
	int depth = parser->depth;

	if (parser->event.type != YAML_MAPPING_START_EVENT)
		return;
	while (read_event(parser) && parser->depth >= depth) {
		char *key = copy_scalar(parser);

		skip_to_depth(parser, depth);
		if (read_event(parser) && key)
			visit(parser, key);
		skip_to_depth(parser, depth);
		free(key);
	}
}

static void read_file_names(struct parser *parser)
{
	if (parser->event.type != YAML_SEQUENCE_START_EVENT)
		fail_at_line(parser, parser->event.start_mark, "relative_file_paths is not a list");
	while (read_event(parser) && parser->event.type != YAML_SEQUENCE_END_EVENT) {
		char **name = buffer_append(&parser->metadata->file_names, char *);

		*name = NULL;
		read_string(parser, name);
	}
}

static void visit_custom_data(struct parser *parser, const char *key)
{
	if (!strcmp(key, BAG_RECORDING_KEY))
		read_string(parser, &parser->metadata->recording_name);
}

static void visit_information(struct parser *parser, const char *key)
{
	if (!strcmp(key, "relative_file_paths"))
		read_file_names(parser);
	else if (!strcmp(key, "storage_identifier"))
		read_string(parser, &parser->storage);
	else if (!strcmp(key, "compression_format"))
		read_string(parser, &parser->compression_format);
	else if (!strcmp(key, "compression_mode"))
		read_string(parser, &parser->compression_mode);
	else if (!strcmp(key, "custom_data"))
		read_mapping(parser, visit_custom_data);
}

static void visit_root(struct parser *parser, const char *key)
{
	if (!strcmp(key, "rosbag2_bagfile_information"))
		read_mapping(parser, visit_information);
}

static bool is_unset(const char *value)
{
	return !value || !*value || !strcasecmp(value, "none") || !strcmp(value, "~") ||
	       !strcmp(value, "null");
}

static char *validate_values(const struct parser *parser)
{
	const char *mode = parser->compression_mode, *format = parser->compression_format ?: "";

	if (!is_unset(parser->storage) && strcmp(parser->storage, "mcap") != 0 &&
	    strcmp(parser->storage, "sqlite3") != 0)
		return text_format("storage_identifier is '%s', not mcap or sqlite3",
				   parser->storage);
	if (is_unset(mode))
		return NULL;
	parser->metadata->has_compressed_messages = !strcasecmp(mode, "message");
	if (!parser->metadata->has_compressed_messages && strcasecmp(mode, "file") != 0)
		return text_format("compression_mode is '%s', not FILE or MESSAGE", mode);
	if (strcasecmp(format, "zstd") != 0)
		return text_format("compression_format is '%s', not zstd", format);
	return NULL;
}

static char *parse_file(FILE *file, struct bag_metadata *metadata)
{
	struct parser parser = { .metadata = metadata };

	if (!yaml_parser_initialize(&parser.yaml))
		exit_out_of_memory();
	yaml_parser_set_input_file(&parser.yaml, file);
	while (read_event(&parser) && !parser.depth)
		continue;
	read_mapping(&parser, visit_root);
	parser.error = parser.error ?: validate_values(&parser);
	yaml_event_delete(&parser.event);
	yaml_parser_delete(&parser.yaml);
	free(parser.storage);
	free(parser.compression_format);
	free(parser.compression_mode);
	return parser.error;
}

char *bag_read_metadata(const char *path, struct bag_metadata *metadata)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	char *error;
	FILE *file;

	*metadata = (struct bag_metadata){};
	if (fd < 0)
		return text_format("%s", strerror(errno));
	file = check_alloc(fdopen(fd, "r"));
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		error = text_format("not a regular file");
	else if (status.st_size > MAX_FILE_SIZE)
		error = text_format("the size exceeds the limit of %d MiB", MAX_FILE_SIZE >> 20);
	else
		error = parse_file(file, metadata);
	fclose(file);
	return error;
}

void bag_metadata_free(struct bag_metadata *metadata)
{
	for (size_t i = 0; i < buffer_count(&metadata->file_names, char *); i++)
		free(buffer_items(&metadata->file_names, char *)[i]);
	buffer_free(&metadata->file_names);
	free(metadata->recording_name);
}
