// SPDX-License-Identifier: MIT
#include <stdbool.h>

#include "csv.h"

#define JSON_PUNCTUATION "{}[],:"

/* Returns the end of the string or the other scalar that starts at @json. */
static const char *skip_scalar(const char *json, const char *end)
{
	if (*json != '"') {
		while (json < end && !strchr(JSON_PUNCTUATION, *json))
			json++;
		return json;
	}
	for (json++; *json != '"'; json++)
		json += *json == '\\';
	return json + 1;
}

/* @text is the content of a JSON string. */
static void append_string_cell(struct buffer *csv, const char *text, size_t size)
{
	bool needs_quotes = !size || memchr(text, ',', size) || memchr(text, '"', size);

	buffer_add(csv, "\"", needs_quotes);
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\\' && (text[i + 1] == '"' || text[i + 1] == '\\'))
			i++;
		buffer_add(csv, "\"", text[i] == '"');
		buffer_add(csv, text + i, 1);
	}
	buffer_add(csv, "\"", needs_quotes);
}

void csv_append_row(struct buffer *csv, const char *json, size_t size)
{
	const char *end = json + size;
	bool has_cells = false;

	for (const char *next; json < end; json = next) {
		next = skip_scalar(json, end);
		if (next == json) {
			next++;
		} else if (next == end || *next != ':') {
			buffer_add(csv, ",", has_cells);
			has_cells = true;
			if (*json == '"')
				append_string_cell(csv, json + 1, next - json - 2);
			else
				buffer_add(csv, json, next - json);
		}
	}
	buffer_add_string(csv, "\n");
}
