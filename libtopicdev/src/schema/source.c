// SPDX-License-Identifier: MIT
#include "base/error.h"
#include "idl.h"
#include "source.h"

static int add_service_part(struct td_section_table *table, const struct td_type_name *name,
			    const char *suffix, const char *origin, struct td_span text,
			    unsigned int line_number)
{
	struct td_type_name part = { .package = name->package, .category = name->category };

	part.type = td_schema_format(table->schema, "%.*s%s",
				     td_get_service_name_length(name->type), name->type, suffix);
	if (!part.type)
		return td_fail_no_memory();
	return td_add_section(table, &part, origin, text, line_number);
}

/* The text of a type in the category "srv" may be a whole service, which "---" divides. */
static int add_message_or_service(struct td_section_table *table, const struct td_type_name *name,
				  const char *origin, struct td_span text, unsigned int line_number)
{
	struct td_span request = { text.start, text.start }, response = text, line;
	unsigned int separator_line_number = line_number;
	bool may_be_service = !strcmp(name->category, "srv");

	for (; may_be_service && td_lex_line(&response, &line); request.end = response.start) {
		int err;

		separator_line_number++;
		if (!td_span_equals(line, "---"))
			continue;
		err = add_service_part(table, name, "_Request", origin, request, line_number);
		if (!err)
			err = add_service_part(table, name, "_Response", origin, response,
					       separator_line_number);
		return err ?: td_add_derived_service_sections(table, name, origin);
	}
	return td_add_section(table, name, origin, text, line_number);
}

/* Each line of "=" ends a section, and the next line that is not blank names the following one. */
static int split_sections(struct td_section_table *table, const struct td_type_name *first_name,
			  const char *origin, struct td_span input)
{
	unsigned int line_number = 0, start_line_number = 0;
	const struct td_type_name *name = first_name;
	bool expect_name = false;
	struct td_span text = { input.start, input.start }, line;
	struct td_type_name next_name;

	for (; td_lex_line(&input, &line); text.end = input.start) {
		line_number++;
		if (expect_name && !td_span_is_empty(line)) {
			if (!td_lex_token(&line, "MSG") || !td_lex_token(&line, ":") ||
			    !td_split_type_name(line, first_name->package, &next_name))
				return td_fail(EINVAL, "%s: line %u: expected 'MSG: package/Type'",
					       origin, line_number);
			name = &next_name;
			expect_name = false;
			text.start = input.start;
			start_line_number = line_number;
		} else if (td_lex_token(&line, "===")) {
			int err = add_message_or_service(table, name, origin, text,
							 start_line_number);

			if (err)
				return err;
			expect_name = true;
		}
	}
	return expect_name ? 0 :
			     add_message_or_service(table, name, origin, text, start_line_number);
}

static bool has_ros2idl_header(struct td_span input)
{
	struct td_span line;

	return td_lex_line(&input, &line) && td_lex_token(&line, "===") &&
	       td_lex_line(&input, &line) && td_lex_token(&line, "IDL:");
}

/* The modules of an IDL file override the package that its path implies. */
static struct td_section *find_root(const struct td_section_table *table,
				    const struct td_type_name *name)
{
	struct td_section *same_type = NULL;

	for (size_t i = 0; i < table->count; i++) {
		const struct td_definition *definition = &table->sections[i]->definition;

		if (strcmp(definition->type, name->type) != 0)
			continue;
		if (!strcmp(definition->package, name->package))
			return table->sections[i];
		same_type = same_type ?: table->sections[i];
	}
	return same_type;
}

int td_add_source(struct td_section_table *table, const char *name, const char *origin,
		  struct td_span text, bool is_idl)
{
	struct td_type_name type_name;
	int err;

	if (td_span_size(text) > TOPICDEV_SCHEMA_MAX_TEXT - table->text_size)
		return td_fail(E2BIG, "%s: a schema can have at most %d bytes of text", origin,
			       TOPICDEV_SCHEMA_MAX_TEXT);
	table->text_size += td_span_size(text);
	if (!td_split_type_name(td_span_from_string(name), TOPICDEV_SCHEMA_DEFAULT_PACKAGE,
				&type_name))
		return td_fail(EINVAL, "%s: invalid type name '%s'; expected package/msg/Type",
			       origin, name);
	/* The size of a C string literal includes its terminating NUL. */
	if (!td_span_is_empty(text) && !text.end[-1])
		text.end--;
	if (memchr(text.start, '\0', td_span_size(text)))
		return td_fail(EINVAL,
			       "%s: the text contains a NUL byte; save it as UTF-8, not UTF-16",
			       origin);

	if (is_idl || has_ros2idl_header(text))
		err = td_add_idl_sections(table, type_name.package, origin, text);
	else
		err = split_sections(table, &type_name, origin, text);
	if (err || table->root)
		return err;
	table->root = find_root(table, &type_name);
	return table->root ? 0 : td_fail(EINVAL, "%s: the text does not define %s", origin, name);
}
