// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <search.h>

#include "action.h"
#include "channel_keys.h"
#include "mcap/definitions.h"
#include "schema_resolver.h"
#include "standard_types.h"
#include "util/text.h"

#define HASH_PREFIX "RIHS"

/* In order of preference. */
enum source {
	SOURCE_INSTALLED,
	SOURCE_STANDARD,
	SOURCE_COUNT
};

struct cached_type {
	char *name;
	struct topicdev_schema *schemas[SOURCE_COUNT]; /* NULL if the source lacks the type */
	char hashes[SOURCE_COUNT][TOPICDEV_ROS_HASH_SIZE];
};

static struct topicdev_schema *load_type(const struct bag_type_name *name, enum source source);

static char *format_name(const struct bag_type_name *name)
{
	return text_format("%s/%s/%s%s", name->package, name->category, name->interface,
			   name->suffix);
}

/* Appends the sections for the message type, if any, that the field declaration @line uses. */
static void append_dependency(struct buffer *output, const char *line, const char *package,
			      enum source source)
{
	int length = (int)strcspn(line, " \t\r\n[<#");
	const char *slash = memrchr(line, '/', length);
	char *reference =
		text_format("%s%s%.*s", slash ? "" : package, slash ? "" : "/", length, line);
	struct topicdev_schema *schema = NULL;
	struct bag_type_name name;

	if (bag_parse_type_name(reference, &name) && isupper(*name.interface) &&
	    !strcmp(name.category, "msg"))
		schema = load_type(&name, source);
	if (schema) {
		buffer_add_string(output, BAG_SECTION_PREFIX);
		buffer_add_string(output, reference);
		buffer_add_string(output, "\n");
		buffer_add_string(output, topicdev_schema_text(schema));
	}
	topicdev_schema_free(schema);
	free(reference);
}

/* Parses @text, which lacks the types that it uses. Those come from @source. */
static struct topicdev_schema *parse_with_dependencies(const struct bag_type_name *name,
						       const char *text, enum source source)
{
	struct topicdev_schema *schema;
	struct buffer complete = {};
	char *full_name = format_name(name);

	buffer_add_string(&complete, text);
	for (const char *line = text; *line; line = strchrnul(line, '\n')) {
		line += strspn(line, " \t\r\n");
		append_dependency(&complete, line, name->package, source);
	}
	topicdev_schema_parse(full_name, complete.data, complete.size, &schema);
	buffer_free(&complete);
	free(full_name);
	return schema;
}

static struct topicdev_schema *load_action(const struct bag_type_name *name, enum source source)
{
	char *installed_text = source == SOURCE_INSTALLED ? bag_read_installed_action(name) : NULL;
	const char *action =
		source == SOURCE_INSTALLED ? installed_text : bag_find_standard_type(name);
	char *text = action ? bag_expand_action(name, action) : NULL;
	struct topicdev_schema *schema = text ? parse_with_dependencies(name, text, source) : NULL;

	free(text);
	free(installed_text);
	return schema;
}

static struct topicdev_schema *load_type(const struct bag_type_name *name, enum source source)
{
	struct topicdev_schema *schema;
	char *full_name;

	if (!strcmp(name->category, "action"))
		return load_action(name, source);
	if (source == SOURCE_STANDARD) {
		const char *text = bag_find_standard_type(name);

		return text ? parse_with_dependencies(name, text, source) : NULL;
	}
	if (strcmp(name->category, "msg") != 0 && strcmp(name->category, "srv") != 0)
		return NULL;
	full_name = format_name(name);
	topicdev_schema_load(full_name, NULL, NULL, &schema);
	free(full_name);
	return schema;
}

struct topicdev_schema *bag_load_standard_schema(const char *type_name)
{
	struct bag_type_name name;

	return bag_parse_type_name(type_name, &name) ? load_type(&name, SOURCE_STANDARD) : NULL;
}

static int compare_types(const void *a, const void *b)
{
	return strcmp(((const struct cached_type *)a)->name, ((const struct cached_type *)b)->name);
}

static void free_type(void *item)
{
	struct cached_type *type = item;

	for (int i = 0; i < SOURCE_COUNT; i++)
		topicdev_schema_free(type->schemas[i]);
	free(type->name);
	free(type);
}

static const struct cached_type *get_type(struct bag_schema_resolver *resolver,
					  const struct bag_type_name *name)
{
	struct cached_type *new_type = check_alloc(calloc(1, sizeof(*new_type))), *type;

	new_type->name = format_name(name);
	type = *(struct cached_type **)check_alloc(
		tsearch(new_type, &resolver->tree, compare_types));
	if (type != new_type) {
		free_type(new_type);
		return type;
	}
	for (int i = 0; i < SOURCE_COUNT; i++) {
		type->schemas[i] = load_type(name, i);
		if (type->schemas[i] &&
		    topicdev_schema_get_ros_hash(type->schemas[i], type->hashes[i]))
			exit_out_of_memory();
	}
	return type;
}

/* Another version of a type would decode wrongly, so a type hash in the bag must match. */
static const char *find_definition(struct bag_schema_resolver *resolver,
				   const struct bag_type_name *name, struct span hash)
{
	const struct cached_type *type = get_type(resolver, name);

	for (int i = 0; i < SOURCE_COUNT; i++)
		if (type->schemas[i] && (!span_starts_with(hash, HASH_PREFIX "01_") ||
					 span_equals(hash, type->hashes[i])))
			return topicdev_schema_text(type->schemas[i]);
	return NULL;
}

/* rosbag2 begins a service or an action with a line of "=" and a line that names it. */
static const char *skip_root_header(const char *text)
{
	const char *label = text + strspn(text, "=\r\n");

	if (*text == '=' && (!strncmp(label, "SRV:", 4) || !strncmp(label, "ACTION:", 7) ||
			     !strncmp(label, "MSG:", 4)))
		return strchrnul(label, '\n');
	return text;
}

static void set_schema(struct mcap_reader *reader, struct mcap_stream *stream, const char *text)
{
	struct mcap_schema schema = { stream->channel.schema->name, "ros2msg",
				      make_string_span(text) };

	if (*text == '=' && !strncmp(text + strspn(text, "=\r\n"), "IDL:", 4))
		schema.encoding = "ros2idl";
	stream->channel.schema = mcap_copy_schema(reader, &schema) ?: stream->channel.schema;
}

/* Some releases of rosbag2 give the text of a service the encoding "unknown". */
static void convert_definition(struct mcap_reader *reader, struct mcap_stream *stream,
			       const struct bag_type_name *name)
{
	const struct mcap_schema *schema = stream->channel.schema;
	char *text = span_strdup(schema->data);
	const char *root = skip_root_header(text);
	char *expanded = strcmp(name->category, "action") ? NULL : bag_expand_action(name, root);

	if (expanded || root != text || strcmp(schema->encoding, "ros2msg") != 0)
		set_schema(reader, stream, expanded ?: root);
	free(expanded);
	free(text);
}

void bag_resolve_schema(struct bag_schema_resolver *resolver, struct mcap_reader *reader,
			struct mcap_stream *stream)
{
	const struct mcap_schema *schema = stream->channel.schema;
	const char *definition = NULL;
	struct bag_type_name name;
	struct span hash;

	if (strcmp(stream->channel.encoding, TOPICDEV_ENCODING_CDR) != 0 || !schema ||
	    !bag_parse_type_name(schema->name, &name) ||
	    schema->data.size > TOPICDEV_SCHEMA_MAX_TEXT)
		return;
	if (!map_find(stream->channel.metadata, BAG_TYPE_HASH_KEY, &hash))
		hash = make_span("", 0);

	/* A tool that upgrades a bag may store placeholders as the hash and as the definition. */
	if (!schema->data.size || (hash.size && !span_starts_with(hash, HASH_PREFIX)))
		definition = find_definition(resolver, &name, hash);
	if (definition)
		set_schema(reader, stream, definition);
	else if (schema->data.size && (!*schema->encoding || !strcmp(schema->encoding, "unknown") ||
				       !strcmp(schema->encoding, "ros2msg")))
		convert_definition(reader, stream, &name);
}

void bag_schema_resolver_free(struct bag_schema_resolver *resolver)
{
	tdestroy(resolver->tree, free_type);
}
