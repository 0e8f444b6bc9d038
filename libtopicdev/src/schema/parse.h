/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_PARSE_H
#define TOPICDEV_SRC_SCHEMA_PARSE_H

#include "section.h"

struct td_parser {
	struct td_section_table table;
	size_t member_count; /* fields and constants of all parsed sections */
	unsigned int depth; /* sections that are being parsed */
	/*
	 * Optional. Adds to the table the type @name, which @referrer uses and which the table lacks.
	 * @reference is the name as it was written.
	 */
	int (*load_type)(struct td_parser *parser, const struct td_section *referrer,
			 const struct td_type_name *name, struct td_span reference);
	const char *const *search_directories; /* for load_type() */
};

/* Creates the schema. Add the root's text to @parser->table next, then call td_parser_finish(). */
int td_parser_start(struct td_parser *parser);

/*
 * Parses the root's section and stores the result in @schema. If @err, the status of the earlier
 * steps, is an error, or if parsing fails, frees the schema and returns that error.
 */
int td_parser_finish(struct td_parser *parser, int err, struct topicdev_schema **schema);

#endif
