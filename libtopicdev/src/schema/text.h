/* SPDX-License-Identifier: MIT */
/* Formatting parsed definitions as text. */
#ifndef TOPICDEV_SRC_SCHEMA_TEXT_H
#define TOPICDEV_SRC_SCHEMA_TEXT_H

#include <stdio.h>

#include "schema.h"

/* Closes a stream from open_memstream(), and fails if any write to it did. */
int td_close_memory_stream(FILE *stream);

/* Writes @string as a .msg literal, on one line. */
void td_write_quoted_string(FILE *stream, const char *string);

/* Sets @schema->text and @schema->commented_text, for the root and the types that it uses. */
int td_format_schema_text(struct topicdev_schema *schema);

/* Sets @text to the lines that the field digest covers. The caller frees it, also on failure. */
int td_format_digest_text(const struct topicdev_definition *definition, char **text);

#endif
