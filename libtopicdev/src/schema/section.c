// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "section.h"

int td_section_fail(const struct td_section *section, const char *format, ...)
{
	char cause[512];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	return td_fail(EINVAL, "%s: line %u: %s", section->origin, td_get_source_line(section),
		       cause);
}

bool td_split_type_name(struct td_span text, const char *default_package, struct td_type_name *name)
{
	char *remainder = name->storage;
	const char *parts[3];
	size_t part_count = 0;

	if (td_span_size(text) > TD_TYPE_NAME_MAX)
		return false;
	*(char *)mempcpy(name->storage, text.start, td_span_size(text)) = '\0';
	while (remainder) {
		const char *part = strsep(&remainder, "/");
		struct td_span input = td_span_from_string(part);

		if (part_count == 3 || !td_is_letter(*part) ||
		    td_span_size(td_lex_word(&input)) != strlen(part))
			return false;
		parts[part_count++] = part;
	}
	name->package = part_count > 1 ? parts[0] : default_package;
	name->category = part_count > 2 ? parts[1] : "msg";
	name->type = parts[part_count - 1];
	return true;
}

int td_add_section(struct td_section_table *table, const struct td_type_name *name,
		   const char *origin, struct td_span text, unsigned int line_number)
{
	struct topicdev_schema *schema = table->schema;
	struct td_definition *definition;
	struct td_section *section;

	if (table->count == TOPICDEV_SCHEMA_MAX_TYPES)
		return td_fail(E2BIG, "%s: a schema can have at most %d types", origin,
			       TOPICDEV_SCHEMA_MAX_TYPES);
	section = td_schema_alloc(schema, sizeof(*section));
	if (!section)
		return td_fail_no_memory();
	section->origin = origin;
	section->text = text;
	section->line_number = line_number;
	definition = &section->definition;
	definition->package = td_schema_format(schema, "%s", name->package);
	definition->category = td_schema_format(schema, "%s", name->category);
	definition->type = td_schema_format(schema, "%s", name->type);
	definition->public.name =
		td_schema_format(schema, "%s/%s/%s", name->package, name->category, name->type);
	if (!definition->package || !definition->category || !definition->type ||
	    !definition->public.name)
		return td_fail_no_memory();
	table->sections[table->count++] = section;
	return 0;
}

int td_get_service_name_length(const char *type)
{
	const char *suffix = strrchr(type, '_');

	if (suffix && (!strcmp(suffix, "_Request") || !strcmp(suffix, "_Response") ||
		       !strcmp(suffix, "_Event")))
		return (int)(suffix - type);
	return (int)strlen(type);
}

int td_add_derived_service_sections(struct td_section_table *table, const struct td_type_name *name,
				    const char *origin)
{
	struct topicdev_schema *schema = table->schema;
	int length = td_get_service_name_length(name->type), err;
	struct td_type_name service = { .package = name->package, .category = "srv" };
	struct td_type_name event = service;
	const char *full_name, *event_text, *service_text;

	service.type = td_schema_format(schema, "%.*s", length, name->type);
	event.type = td_schema_format(schema, "%.*s_Event", length, name->type);
	full_name = td_schema_format(schema, "%s/srv/%.*s", name->package, length, name->type);
	if (!service.type || !event.type || !full_name)
		return td_fail_no_memory();
	event_text = td_schema_format(schema,
				      "service_msgs/ServiceEventInfo info\n"
				      "%s_Request[<=1] request\n%s_Response[<=1] response\n",
				      full_name, full_name);
	service_text = td_schema_format(schema,
					"%s_Request request_message\n%s_Response response_message\n"
					"%s_Event event_message\n",
					full_name, full_name, full_name);
	if (!event_text || !service_text)
		return td_fail_no_memory();
	err = td_add_section(table, &event, origin, td_span_from_string(event_text), 0);
	if (!err)
		err = td_add_section(table, &service, origin, td_span_from_string(service_text), 0);
	return err;
}

static bool is_whole_service(const struct td_definition *definition)
{
	return !strcmp(definition->category, "srv") &&
	       !definition->type[td_get_service_name_length(definition->type)];
}

/* A reference without a category also matches a part of a service, such as NAME_Request. */
struct td_section *td_find_section(const struct td_section_table *table,
				   const struct td_type_name *name)
{
	struct td_section *other_category = NULL;

	for (size_t i = 0; i < table->count; i++) {
		const struct td_definition *definition = &table->sections[i]->definition;

		if (strcmp(definition->type, name->type) != 0 ||
		    strcmp(definition->package, name->package) != 0)
			continue;
		if (!strcmp(definition->category, name->category))
			return table->sections[i];
		if (!other_category && !is_whole_service(definition))
			other_category = table->sections[i];
	}
	return other_category;
}
