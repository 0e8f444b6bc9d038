// SPDX-License-Identifier: MIT
#include <stdbool.h>

#include "unicode.h"

/* Indexed by the number of continuation bytes. */
static const uint32_t min_code_points[] = { 0, 0x80, 0x800, 0x10000 };
static const uint8_t lead_bits[] = { 0, 0xc0, 0xe0, 0xf0 };

static bool is_valid_code_point(uint32_t code_point)
{
	return code_point <= 0x10ffff && (code_point < 0xd800 || code_point > 0xdfff);
}

char *td_encode_utf8(char *output, uint32_t code_point)
{
	int count = 3;

	if (!is_valid_code_point(code_point))
		code_point = REPLACEMENT_CHARACTER;
	while (code_point < min_code_points[count])
		count--;
	*output++ = (char)(lead_bits[count] | code_point >> 6 * count);
	while (count--)
		*output++ = (char)(0x80 | (code_point >> 6 * count & 0x3f));
	return output;
}

int32_t td_decode_utf8(const char **input, const char *end)
{
	uint32_t code_point = (uint8_t)*(*input)++;
	int count = 3;

	if (code_point < 0x80)
		return (int32_t)code_point;
	while (code_point < lead_bits[count])
		count--;
	if (!count || end - *input < count)
		return -1;
	code_point -= lead_bits[count];
	for (int i = 0; i < count; i++, ++*input) {
		if ((**input & 0xc0) != 0x80)
			return -1;
		code_point = code_point << 6 | (**input & 0x3f);
	}
	if (code_point < min_code_points[count] || !is_valid_code_point(code_point))
		return -1;
	return (int32_t)code_point;
}

int64_t td_count_utf16_units(const char *text, size_t length)
{
	int64_t count = 0;

	for (const char *end = text + length; text < end;) {
		int32_t code_point = td_decode_utf8(&text, end);

		if (code_point < 0)
			return -1;
		count += code_point > 0xffff ? 2 : 1;
	}
	return count;
}
