/* SPDX-License-Identifier: MIT */
/*
 * The JSON writer of all tools. It appends directly to a buffer, which is about ten times faster
 * than building a json-c tree. The output has no whitespace and is safe to print on a terminal.
 * Callers add brackets and braces with buffer_add_string().
 */
#ifndef UTIL_JSON_APPEND_H
#define UTIL_JSON_APPEND_H

#include <stdbool.h>

#include "buffer.h"

/* Appends a quoted string. Each byte that is not valid UTF-8 becomes U+FFFD. */
void json_append_string(struct buffer *json, const void *bytes, size_t size);
void json_append_hex_string(struct buffer *json, const void *bytes, size_t size);

/* These two append the contents of a string, without the quotes. */
void json_append_escaped(struct buffer *json, const void *bytes, size_t size);
void json_append_hex(struct buffer *json, const void *bytes, size_t size);

void json_append_unsigned(struct buffer *json, uint64_t number);
void json_append_signed(struct buffer *json, int64_t number);

/*
 * NaN and the infinities, which JSON cannot represent, become strings. With @is_float, @number is
 * formatted at single precision, so that 0.1f gives 0.1.
 */
void json_append_real(struct buffer *json, double number, bool is_float);

/* Appends the separator before an array item or an object member, except before the first. */
static inline void json_append_comma(struct buffer *json)
{
	uint8_t last = json->data[json->size - 1];

	if (last != '[' && last != '{')
		buffer_add_string(json, ",");
}

/* Starts an object member. @name must not contain characters that need escaping. */
static inline void json_append_key(struct buffer *json, const char *name)
{
	json_append_comma(json);
	buffer_add_string(json, "\"");
	buffer_add_string(json, name);
	buffer_add_string(json, "\":");
}

/* Each of the following appends a complete object member. A NULL @string gives null. */
static inline void json_append_count(struct buffer *json, const char *name, uint64_t count)
{
	json_append_key(json, name);
	json_append_unsigned(json, count);
}

void json_append_flag(struct buffer *json, const char *name, bool value);
void json_append_text(struct buffer *json, const char *name, const char *string);
void json_append_number(struct buffer *json, const char *name, double number);

/* Appends a string member @text_name if text_is_readable(), and otherwise hex as @hex_name. */
void json_append_text_or_hex(struct buffer *json, const char *text_name, const char *hex_name,
			     const void *bytes, size_t size);

#endif
