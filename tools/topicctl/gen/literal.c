// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <topicdev/cdr.h>

#include "cli/report.h"
#include "literal.h"
#include "util/alloc.h"
#include "util/decimal.h"

#define MAX_LITERAL_WIDTH 84

void print_string(const void *bytes, size_t size, const char *line_break)
{
	const unsigned char *text = bytes;
	int column = 0;

	putchar('"');
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\n')
			column = MAX_LITERAL_WIDTH + printf("\\n");
		else if (text[i] < ' ' || text[i] > '~')
			column += printf("\\%03o", text[i]);
		else if (strchr("\"\\?", text[i])) /* two question marks could start a trigraph */
			column += printf("\\%c", text[i]);
		else
			column += putchar_unlocked(text[i]) != EOF;
		if (line_break && column >= MAX_LITERAL_WIDTH && i + 1 < size) {
			printf("\"%s\"", line_break);
			column = 0;
		}
	}
	putchar('"');
}

static void print_real(double real, bool is_float32)
{
	struct decimal digits =
		is_float32 ? decimal_from_float((float)real) : decimal_from_double(real);

	if (isfinite(real))
		printf("(%s%s%s)", digits.text, strpbrk(digits.text, ".e") ? "" : ".0",
		       is_float32 ? "f" : "");
	else
		printf("(%s__builtin_%s)", real < 0 ? "-" : "",
		       isnan(real) ? "nanf(\"\")" : "inff()");
}

void print_literal(enum topicdev_kind kind, const struct topicdev_literal *literal)
{
	if (kind == TOPICDEV_KIND_STRING || kind == TOPICDEV_KIND_WSTRING)
		print_string(literal->text, strlen(literal->text), NULL);
	else if (kind >= TOPICDEV_KIND_FLOAT32)
		print_real(literal->real, kind == TOPICDEV_KIND_FLOAT32);
	else if (kind == TOPICDEV_KIND_INT64 && literal->bits == (uint64_t)INT64_MIN)
		fputs("INT64_MIN", stdout);
	else if (kind == TOPICDEV_KIND_INT64)
		printf("(%sLL)", literal->text);
	else if (kind == TOPICDEV_KIND_UINT64)
		printf("%sULL", literal->text);
	else if (kind == TOPICDEV_KIND_UINT32)
		printf("%sU", literal->text);
	else
		printf(*literal->text == '-' ? "(%s)" : "%s", literal->text);
}

void print_default_literals(const struct topicdev_field *field)
{
	for (uint32_t i = 0; i < field->default_count; i++) {
		fputs(i ? ", " : "", stdout);
		print_literal(field->kind, &field->defaults[i]);
	}
}

void print_utf16_units(const char *utf8)
{
	/* The library converts, so that a default has the same units here as in the other writers. */
	const struct topicdev_field unbounded = { .kind = TOPICDEV_KIND_WSTRING, .length = 1 };
	size_t length = strlen(utf8), capacity = (length + 2) * sizeof(uint32_t);
	uint32_t *words = check_alloc(calloc(1, capacity));
	struct topicdev_cdr_writer writer;

	/* words[0] is the CDR header, and words[1] is the count. */
	if (topicdev_cdr_writer_init(&writer, words, capacity) ||
	    topicdev_cdr_write_wstring(&writer, &unbounded, utf8, length))
		exit(report_error("invalid wstring default: %s", topicdev_last_error()));
	for (uint32_t i = 0; i < words[1]; i++)
		printf("0x%x, ", words[2 + i]);
	free(words);
}

void print_wstring_default_arrays(const struct topicdev_field *field, const char *indent)
{
	for (uint32_t i = 0; i < field->default_count; i++) {
		printf("%sstatic const uint32_t units_%u[] = { ", indent, i);
		print_utf16_units(field->defaults[i].text);
		fputs("0 };\n", stdout);
	}
}
