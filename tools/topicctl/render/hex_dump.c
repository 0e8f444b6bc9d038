// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "hex_dump.h"
#include "util/text.h"

#define BYTES_PER_LINE 16
#define OFFSET_COLUMNS 10
#define HEX_COLUMNS (3 * BYTES_PER_LINE + 1)

static void print_line(FILE *out, const uint8_t *bytes, size_t size, uint32_t offset)
{
	char line[OFFSET_COLUMNS + HEX_COLUMNS + BYTES_PER_LINE + sizeof("||\n")], *end = line;

	memset(line, ' ', OFFSET_COLUMNS + HEX_COLUMNS);
	for (int shift = 24; shift >= 0; shift -= 8)
		end = text_put_hex(end, (uint8_t)(offset >> shift));
	for (size_t i = 0; i < size; i++)
		text_put_hex(line + OFFSET_COLUMNS + 3 * i, bytes[i]);
	end = line + OFFSET_COLUMNS + HEX_COLUMNS;
	*end++ = '|';
	for (size_t i = 0; i < size; i++)
		*end++ = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	fwrite(line, 1, stpcpy(end, "|\n") - line, out);
}

void print_hex_dump(FILE *out, const uint8_t *bytes, size_t size, size_t max_lines)
{
	size_t printed_size = max_lines ? MIN(size, max_lines * BYTES_PER_LINE) : size;

	for (size_t offset = 0; offset < printed_size; offset += BYTES_PER_LINE)
		print_line(out, bytes + offset, MIN(printed_size - offset, BYTES_PER_LINE), offset);
	if (printed_size < size)
		fprintf(out, "... %zu more bytes\n", size - printed_size);
}
