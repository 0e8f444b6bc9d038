/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_UNICODE_H
#define TOPICDEV_SRC_SCHEMA_UNICODE_H

#include <stddef.h>
#include <stdint.h>

#define REPLACEMENT_CHARACTER 0xfffd

/* Writes 1 to 4 bytes, U+FFFD for an invalid @code_point, and returns the output's end. */
char *td_encode_utf8(char *output, uint32_t code_point);

/* Consumes one character before @end, and returns its code point, or -1 if it is malformed. */
int32_t td_decode_utf8(const char **input, const char *end);

/* Returns the length of the UTF-8 @text in UTF-16 code units, or -1 if it is malformed. */
int64_t td_count_utf16_units(const char *text, size_t length);

#endif
