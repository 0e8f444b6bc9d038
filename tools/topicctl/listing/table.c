// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "cli/output.h"
#include "table.h"
#include "util/text.h"

#define COLUMN_GAP 2

void table_add_cell(struct table *table, const char *format, ...)
{
	va_list args;

	if (table->cell_count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->cells =
			check_alloc(reallocarray(table->cells, table->capacity, sizeof(char *)));
	}
	va_start(args, format);
	table->cells[table->cell_count++] = text_vformat(format, args);
	va_end(args);
}

void table_add_headings(struct table *table, const char *headings)
{
	while (*headings) {
		int length = (int)strcspn(headings, " ");

		table_add_cell(table, "%.*s", length, headings);
		headings += length + (headings[length] == ' ');
	}
}

void table_print(struct table *table, FILE *out)
{
	size_t column_count = strlen(table->alignment);
	int *widths = check_alloc(calloc(column_count + table->cell_count, sizeof(*widths)));
	int *cell_widths = widths + column_count;
	int pending_spaces = 0;

	for (size_t i = 0; i < table->cell_count; i++) {
		cell_widths[i] = text_get_width(table->cells[i]);
		widths[i % column_count] = MAX(widths[i % column_count], cell_widths[i]);
	}
	for (size_t i = 0; i < table->cell_count; i++) {
		size_t column = i % column_count;
		int padding = widths[column] - cell_widths[i];
		bool align_right = table->alignment[column] == 'r';

		/* Padding is written only before text, so that no line has trailing spaces. */
		pending_spaces += align_right ? padding : 0;
		if (table->cells[i][0]) {
			for (; pending_spaces; pending_spaces--)
				putc(' ', out);
			text_write(out, table->cells[i], strlen(table->cells[i]), TEXT_ONE_LINE);
		}
		pending_spaces += COLUMN_GAP + (align_right ? 0 : padding);
		if (column == column_count - 1) {
			fputc('\n', out);
			pending_spaces = 0;
		}
		free(table->cells[i]);
	}
	free(table->cells);
	free(widths);
}
