/* SPDX-License-Identifier: MIT */
/* String utilities, including the escaping of names and payloads that come from other programs. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TEXT_REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum text_layout {
	TEXT_ONE_LINE,
	TEXT_MANY_LINES, /* newlines and tabs are kept */
};

/*
 * Returns a copy that is safe to print on a terminal. The caller frees it. Control characters,
 * direction overrides and invalid UTF-8 bytes become \n, \t, \r or \xNN.
 */
char *text_escape(const void *bytes, size_t size, enum text_layout layout);

/* Returns the length of the longest prefix of @bytes that text_escape() leaves unchanged. */
size_t text_count_safe_bytes(const void *bytes, size_t size, enum text_layout layout);

/* Returns the number of terminal columns that @string occupies after escaping. */
int text_get_width(const char *string);

/* Returns the length of the longest printable ASCII prefix: the fast path for most text. */
size_t text_count_printable_ascii(const void *bytes, size_t size);

bool text_is_utf8(const void *bytes, size_t size);

/* Guesses whether bytes of an unknown encoding are text rather than binary data. */
bool text_is_readable(const void *bytes, size_t size);

/* Returns whether a terminal interprets code point @c instead of displaying it. */
bool text_is_control(uint32_t c);

/* Writes @byte as two hexadecimal digits, and returns @out + 2. */
static inline char *text_put_hex(char *out, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";

	out[0] = digits[byte >> 4];
	out[1] = digits[byte & 15];
	return out + 2;
}

void text_skip_byte_order_mark(const char **text, size_t *size);

/* Like sprintf(), but returns an allocated string that the caller frees. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *text_vformat(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

#endif
