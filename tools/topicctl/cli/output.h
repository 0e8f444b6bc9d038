/* SPDX-License-Identifier: MIT */
/* Writes text and JSON from other programs so that it cannot control a terminal. */
#ifndef TOPICCTL_OUTPUT_H
#define TOPICCTL_OUTPUT_H

#include <stdio.h>

#include "util/buffer.h"
#include "util/text.h"

/* Writes @bytes to @out, escaped as by text_escape(). */
void text_write(FILE *out, const void *bytes, size_t size, enum text_layout layout);

/* Prints @string on standard output, escaped and padded to @width columns. */
void text_print(const char *string, int width);

/* Prints @bytes on standard output: escaped if that is a terminal, and otherwise unchanged. */
void print_raw_bytes(const void *bytes, size_t size);

/* Prints @json as one line on standard output, and empties the buffer. */
void json_print_line(struct buffer *json);

#endif
