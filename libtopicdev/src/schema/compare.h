/* SPDX-License-Identifier: MIT */
/* Comparing two definitions, for error messages and for conversion. */
#ifndef TOPICDEV_SRC_SCHEMA_COMPARE_H
#define TOPICDEV_SRC_SCHEMA_COMPARE_H

#include <topicdev/schema.h>

struct td_type_text {
	char chars[192];
};

/* Returns the index of the field @name, or -1. */
int td_find_field(const struct topicdev_definition *definition, const char *name);

/* Formats the type of @field as in a .msg file, such as "string<=8[3]". */
struct td_type_text td_format_field_type(const struct topicdev_field *field);

/*
 * Describes the first field in which a topic's definition, @actual, differs from the caller's,
 * @required. Returns false, leaving @text unchanged, if the fields are the same.
 */
bool td_describe_difference(const struct topicdev_definition *actual,
			    const struct topicdev_definition *required, char *text,
			    size_t capacity);

#endif
