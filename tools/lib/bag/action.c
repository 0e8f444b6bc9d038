// SPDX-License-Identifier: MIT
#include <glob.h>

#include <topicdev/schema.h>

#include "action.h"
#include "mcap/bytes.h"
#include "util/text.h"

#define PART_COUNT 3
#define GOAL_ID "unique_identifier_msgs/UUID goal_id\n"
#define EVENT(service)                                                                     \
	"service_msgs/ServiceEventInfo info\n$" service "_Request[<=1] request\n$" service \
	"_Response[<=1] response\n"

/* The first PART_COUNT types are the parts of the file. "$" stands for the action's full name. */
static const struct {
	const char *suffix;
	const char *text;
} derived_types[] = {
	{ "_Goal", NULL },
	{ "_Result", NULL },
	{ "_Feedback", NULL },
	{ "_FeedbackMessage", GOAL_ID "$_Feedback feedback\n" },
	{ "_SendGoal_Request", GOAL_ID "$_Goal goal\n" },
	{ "_SendGoal_Response", "bool accepted\nbuiltin_interfaces/Time stamp\n" },
	{ "_SendGoal_Event", EVENT("_SendGoal") },
	{ "_GetResult_Request", GOAL_ID },
	{ "_GetResult_Response", "int8 status\n$_Result result\n" },
	{ "_GetResult_Event", EVENT("_GetResult") },
};

#define DERIVED_TYPE_COUNT (sizeof(derived_types) / sizeof(*derived_types))

/* Returns the text after the last part, or NULL unless there are PART_COUNT parts. */
static const char *split_parts(const char *text, struct span parts[PART_COUNT])
{
	const char *start = text, *line = text;
	int count = 0;

	while (*line && strncmp(line, "===", 3) != 0) {
		const char *end = strchrnul(line, '\n');

		end += *end != '\0';
		if (!strncmp(line + strspn(line, " \t"), "---", 3)) {
			if (count == PART_COUNT - 1)
				return NULL;
			parts[count++] = make_span(start, line - start);
			start = end;
		}
		line = end;
	}
	parts[count] = make_span(start, line - start);
	return count == PART_COUNT - 1 ? line : NULL;
}

static void append_type(struct buffer *output, size_t index, const struct span *parts,
			const char *action)
{
	if (index < PART_COUNT)
		put_bytes(output, parts[index]);
	for (const char *c = derived_types[index].text; c && *c; c++)
		put_bytes(output, *c == '$' ? make_string_span(action) : make_span(c, 1));
}

char *bag_expand_action(const struct bag_type_name *name, const char *text)
{
	struct span parts[PART_COUNT];
	const char *sections = split_parts(text, parts);
	struct buffer output = {};
	size_t root = 0;
	char *action;

	while (root < DERIVED_TYPE_COUNT && strcmp(derived_types[root].suffix, name->suffix) != 0)
		root++;
	if (!sections || root == DERIVED_TYPE_COUNT)
		return NULL;
	action = text_format("%s/action/%s", name->package, name->interface);
	append_type(&output, root, parts, action);
	for (size_t i = 0; i < DERIVED_TYPE_COUNT; i++) {
		buffer_add_string(&output, BAG_SECTION_PREFIX);
		buffer_add_string(&output, action);
		buffer_add_string(&output, derived_types[i].suffix);
		buffer_add_string(&output, "\n");
		append_type(&output, i, parts, action);
	}
	buffer_add_string(&output,
			  BAG_SECTION_PREFIX "unique_identifier_msgs/UUID\nuint8[16] uuid\n");
	buffer_add(&output, sections, strlen(sections) + 1);
	free(action);
	return (char *)output.data;
}

static char *read_action_file(const char *prefix, const struct bag_type_name *name)
{
	char *path =
		text_format("%s/share/%s/action/%s.action", prefix, name->package, name->interface);
	FILE *file = fopen(path, "re");
	char *text = NULL;

	if (file) {
		text = check_alloc(malloc(TOPICDEV_SCHEMA_MAX_TEXT + 1));
		text[fread(text, 1, TOPICDEV_SCHEMA_MAX_TEXT, file)] = '\0';
		fclose(file);
	}
	free(path);
	return text;
}

char *bag_read_installed_action(const struct bag_type_name *name)
{
	char *prefixes = check_alloc(strdup(getenv("AMENT_PREFIX_PATH") ?: ""));
	char *remaining = prefixes, *text = NULL;
	glob_t releases = {};

	while (remaining && !text) {
		const char *prefix = strsep(&remaining, ":");

		text = *prefix ? read_action_file(prefix, name) : NULL;
	}
	if (!text && !glob("/opt/ros/*", GLOB_ONLYDIR, NULL, &releases))
		for (size_t i = releases.gl_pathc; i-- && !text;)
			text = read_action_file(releases.gl_pathv[i], name);
	globfree(&releases);
	free(prefixes);
	return text;
}
