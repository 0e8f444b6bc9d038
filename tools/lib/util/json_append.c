// SPDX-License-Identifier: MIT
#include <math.h>
#include <unistr.h>

#include "decimal.h"
#include "json_append.h"
#include "text.h"

/* Appends the first character of @text, escaped if necessary. Returns the bytes consumed. */
static size_t append_character(struct buffer *json, const uint8_t *text, size_t size)
{
	static const char controls[] = "\b\f\n\r\t", letters[] = "bfnrt";
	ucs4_t c;
	int length = u8_mbtoucr(&c, text, size);
	const char *control = *text ? strchr(controls, *text) : NULL;

	if (length < 0) {
		buffer_add_string(json, TEXT_REPLACEMENT_CHARACTER);
		return 1;
	}
	if (control) {
		buffer_add(json, (char[]){ '\\', letters[control - controls] }, 2);
	} else if (text_is_control(c)) {
		buffer_add_string(json, "\\u");
		json_append_hex(json, (uint8_t[]){ c >> 8, c }, 2);
	} else {
		buffer_add(json, text, length);
	}
	return length;
}

static void append_printable_ascii(struct buffer *json, const uint8_t *text, size_t size)
{
	uint8_t *out;

	if (!memchr(text, '"', size) && !memchr(text, '\\', size)) {
		buffer_add(json, text, size);
		return;
	}
	for (out = buffer_reserve(json, 2 * size); size; size--, text++) {
		if (*text == '"' || *text == '\\')
			*out++ = '\\';
		*out++ = *text;
	}
	json->size = out - json->data;
}

void json_append_escaped(struct buffer *json, const void *bytes, size_t size)
{
	const uint8_t *text = bytes;

	for (size_t offset = 0; offset < size;) {
		size_t ascii_size = text_count_printable_ascii(text + offset, size - offset);

		if (ascii_size)
			append_printable_ascii(json, text + offset, ascii_size);
		offset += ascii_size;
		if (offset < size)
			offset += append_character(json, text + offset, size - offset);
	}
}

void json_append_string(struct buffer *json, const void *bytes, size_t size)
{
	buffer_add_string(json, "\"");
	json_append_escaped(json, bytes, size);
	buffer_add_string(json, "\"");
}

void json_append_hex(struct buffer *json, const void *bytes, size_t size)
{
	char *out = buffer_extend(json, 2 * size);

	for (size_t i = 0; i < size; i++)
		out = text_put_hex(out, ((const uint8_t *)bytes)[i]);
}

void json_append_hex_string(struct buffer *json, const void *bytes, size_t size)
{
	buffer_add_string(json, "\"");
	json_append_hex(json, bytes, size);
	buffer_add_string(json, "\"");
}

void json_append_unsigned(struct buffer *json, uint64_t number)
{
	uint8_t *out = buffer_reserve(json, DECIMAL_INTEGER_DIGITS);

	json->size += decimal_put_integer((char *)out, number);
}

void json_append_signed(struct buffer *json, int64_t number)
{
	if (number < 0)
		buffer_add_string(json, "-");
	json_append_unsigned(json, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void json_append_real(struct buffer *json, double number, bool is_float)
{
	if (isnan(number))
		buffer_add_string(json, "\"NaN\"");
	else if (isinf(number))
		buffer_add_string(json, number < 0 ? "\"-Infinity\"" : "\"Infinity\"");
	else if (number == 0) /* most parsers take "-0" for an integer, which has no sign */
		buffer_add_string(json, signbit(number) ? "-0.0" : "0");
	else if (is_float)
		buffer_add_string(json, decimal_from_float((float)number).text);
	else
		buffer_add_string(json, decimal_from_double(number).text);
}

void json_append_flag(struct buffer *json, const char *name, bool value)
{
	json_append_key(json, name);
	buffer_add_string(json, value ? "true" : "false");
}

void json_append_text(struct buffer *json, const char *name, const char *string)
{
	json_append_key(json, name);
	if (string)
		json_append_string(json, string, strlen(string));
	else
		buffer_add_string(json, "null");
}

void json_append_number(struct buffer *json, const char *name, double number)
{
	json_append_key(json, name);
	json_append_real(json, number, false);
}

void json_append_text_or_hex(struct buffer *json, const char *text_name, const char *hex_name,
			     const void *bytes, size_t size)
{
	if (text_is_readable(bytes, size)) {
		json_append_key(json, text_name);
		json_append_string(json, bytes, size);
	} else {
		json_append_key(json, hex_name);
		json_append_hex_string(json, bytes, size);
	}
}
