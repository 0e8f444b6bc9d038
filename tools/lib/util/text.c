// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "alloc.h"
#include "text.h"

#define ASCII_ESCAPE 0x1b
#define MAX_ESCAPE_LENGTH 4
#define REPEAT_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

size_t text_count_printable_ascii(const void *bytes, size_t size)
{
	const uint8_t *text = bytes;
	size_t offset = 0;

	/* Eight bytes at a time: a byte outside ' '..'~' sets the top bit of one of the terms. */
	for (uint64_t word; size - offset >= sizeof(word); offset += sizeof(word)) {
		memcpy(&word, text + offset, sizeof(word));
		if (((word - REPEAT_BYTE(' ')) | (word + REPEAT_BYTE(1))) & REPEAT_BYTE(0x80))
			break;
	}
	while (offset < size && text[offset] >= ' ' && text[offset] <= '~')
		offset++;
	return offset;
}

bool text_is_control(uint32_t c)
{
	return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

size_t text_count_safe_bytes(const void *bytes, size_t size, enum text_layout layout)
{
	const uint8_t *text = bytes;
	size_t offset = 0;

	while (offset < size) {
		int length;
		ucs4_t c;

		if (text[offset] >= ' ' && text[offset] <= '~') {
			offset += text_count_printable_ascii(text + offset, size - offset);
			continue;
		}
		length = u8_mbtoucr(&c, text + offset, size - offset);
		if (length < 0 || (text_is_control(c) &&
				   !(layout == TEXT_MANY_LINES && (c == '\n' || c == '\t'))))
			break;
		offset += length;
	}
	return offset;
}

/*
 * Escapes one byte. The remaining bytes of a multi-byte control character are invalid UTF-8 on their
 * own, so they are escaped in turn.
 */
static char *put_escape(char *out, uint8_t byte)
{
	char hex[MAX_ESCAPE_LENGTH + 1] = "\\x";

	text_put_hex(hex + 2, byte);
	return stpcpy(out, byte == '\n' ? "\\n" :
			   byte == '\t' ? "\\t" :
			   byte == '\r' ? "\\r" :
					  hex);
}

char *text_escape(const void *bytes, size_t size, enum text_layout layout)
{
	char *escaped = check_alloc(reallocarray(NULL, size + 1, MAX_ESCAPE_LENGTH)),
	     *out = escaped;
	const uint8_t *text = bytes;

	for (size_t offset = 0; offset < size; offset++) {
		size_t length = text_count_safe_bytes(text + offset, size - offset, layout);

		out = mempcpy(out, text + offset, length);
		offset += length;
		if (offset < size)
			out = put_escape(out, text[offset]);
	}
	*out = '\0';
	return escaped;
}

int text_get_width(const char *string)
{
	size_t size = strlen(string);
	char *escaped;
	int width;

	if (text_count_printable_ascii(string, size) == size)
		return (int)size;
	escaped = text_escape(string, size, TEXT_ONE_LINE);
	width = u8_strwidth((const uint8_t *)escaped, "UTF-8");
	free(escaped);
	return width;
}

void text_skip_byte_order_mark(const char **text, size_t *size)
{
	static const char byte_order_mark[] = { '\xef', '\xbb', '\xbf' };

	if (*size >= sizeof(byte_order_mark) &&
	    !memcmp(*text, byte_order_mark, sizeof(byte_order_mark))) {
		*text += sizeof(byte_order_mark);
		*size -= sizeof(byte_order_mark);
	}
}

bool text_is_utf8(const void *bytes, size_t size)
{
	size_t ascii_size = text_count_printable_ascii(bytes, size);

	return ascii_size == size ||
	       !u8_check((const uint8_t *)bytes + ascii_size, size - ascii_size);
}

/* Small binary integers are valid UTF-8 too, but text has only a few kinds of control character. */
bool text_is_readable(const void *bytes, size_t size)
{
	const uint8_t *text = bytes;

	for (size_t i = text_count_printable_ascii(text, size); i < size; i++)
		if (text[i] < ' ' && (text[i] < '\a' || text[i] > '\r') && text[i] != ASCII_ESCAPE)
			return false;
	return text_is_utf8(text, size);
}

char *text_vformat(const char *format, va_list args)
{
	char *text;

	return check_alloc(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return text;
}
