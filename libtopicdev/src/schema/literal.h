/* SPDX-License-Identifier: MIT */
/* The values of constants and defaults in .msg text. */
#ifndef TOPICDEV_SRC_SCHEMA_LITERAL_H
#define TOPICDEV_SRC_SCHEMA_LITERAL_H

#include "section.h"

/* Parses @text as one item of @field. @schema owns the memory, and @section locates an error. */
int td_parse_literal(struct topicdev_schema *schema, const struct td_section *section,
		     struct td_span text, const struct topicdev_field *field,
		     struct topicdev_literal *literal);

#endif
