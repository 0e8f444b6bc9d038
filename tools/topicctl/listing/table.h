/* SPDX-License-Identifier: MIT */
/* Prints text in aligned columns, escaped for a terminal. */
#ifndef TOPICCTL_TABLE_H
#define TOPICCTL_TABLE_H

#include <stdio.h>

#include "cli/report.h"

struct table {
	const char *alignment; /* 'l' (left) or 'r' (right) for each column */
	char **cells;
	size_t cell_count;
	size_t capacity;
};

/* Appends one cell. Cells fill each row from left to right. */
void table_add_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* Adds a cell for each of the space-separated @headings. */
void table_add_headings(struct table *table, const char *headings);

/* Prints the table and frees its cells. */
void table_print(struct table *table, FILE *out);

#endif
