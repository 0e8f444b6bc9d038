// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "output.h"

void text_write(FILE *out, const void *bytes, size_t size, enum text_layout layout)
{
	const uint8_t *text = bytes;
	size_t safe_size = text_count_safe_bytes(text, size, layout);

	if (safe_size)
		fwrite(text, 1, safe_size, out);
	if (safe_size < size) {
		char *escaped = text_escape(text + safe_size, size - safe_size, layout);

		fputs(escaped, out);
		free(escaped);
	}
}

void text_print(const char *string, int width)
{
	text_write(stdout, string, strlen(string), TEXT_ONE_LINE);
	for (int column = width ? text_get_width(string) : 0; column < width; column++)
		putchar(' ');
}

void print_raw_bytes(const void *bytes, size_t size)
{
	static int is_terminal = -1;

	if (is_terminal < 0)
		is_terminal = isatty(STDOUT_FILENO);
	if (is_terminal)
		text_write(stdout, bytes, size, TEXT_MANY_LINES);
	else
		fwrite(bytes, 1, size, stdout);
}

void json_print_line(struct buffer *json)
{
	buffer_add_string(json, "\n");
	fwrite(json->data, 1, json->size, stdout);
	json->size = 0;
}
