/* SPDX-License-Identifier: MIT */
/* A section is the .msg text of one type. A schema's text is a series of sections. */
#ifndef TOPICDEV_SRC_SCHEMA_SECTION_H
#define TOPICDEV_SRC_SCHEMA_SECTION_H

#include "lexer.h"
#include "schema.h"

#define TD_TYPE_NAME_MAX 255

/* A type name, split into its parts. */
struct td_type_name {
	char storage[TD_TYPE_NAME_MAX + 1];
	const char *package;
	const char *category; /* "msg", unless the name has another middle part */
	const char *type;
};

struct td_section {
	struct td_definition definition;
	const char *origin; /* for error messages: a file's path, or the root's name */
	struct td_span text;
	unsigned int line_number; /* of the line being parsed; at first, of the line before text */
	const unsigned int *source_lines; /* for translated IDL: the source line of each line */
	enum {
		TD_SECTION_UNPARSED,
		TD_SECTION_PARSING,
		TD_SECTION_PARSED
	} state;
};

struct td_section_table {
	struct topicdev_schema *schema; /* owns the sections' memory */
	struct td_section *sections[TOPICDEV_SCHEMA_MAX_TYPES];
	struct td_section *root;
	size_t count;
	size_t text_size;
};

/* Splits "Type", "package/Type" or "package/msg/Type". Returns false if @text is none of these. */
bool td_split_type_name(struct td_span text, const char *default_package,
			struct td_type_name *name);

/* Returns the length of @type without the suffix _Request, _Response or _Event. */
int td_get_service_name_length(const char *type);

/* Appends a section that points into @text, which starts after the line @line_number. */
int td_add_section(struct td_section_table *table, const struct td_type_name *name,
		   const char *origin, struct td_span text, unsigned int line_number);

/* Appends the two types that ROS 2 derives from a service: NAME_Event, and NAME itself. */
int td_add_derived_service_sections(struct td_section_table *table, const struct td_type_name *name,
				    const char *origin);

struct td_section *td_find_section(const struct td_section_table *table,
				   const struct td_type_name *name);

/* The number of the current line in the file or text that the user wrote. */
static inline unsigned int td_get_source_line(const struct td_section *section)
{
	return section->source_lines ? section->source_lines[section->line_number] :
				       section->line_number;
}

/* Records an error message with the section's origin and current line, and returns -EINVAL. */
int td_section_fail(const struct td_section *section, const char *format, ...)
	__attribute__((cold, format(printf, 2, 3)));

#endif
