/* SPDX-License-Identifier: MIT */
/* Prints the constants and defaults of a schema as C and C++ literals. */
#ifndef TOPICCTL_GEN_LITERAL_H
#define TOPICCTL_GEN_LITERAL_H

#include <topicdev/schema.h>

/* Prints a C string literal. Unless @line_break is NULL, it separates the lines of a long one. */
void print_string(const void *bytes, size_t size, const char *line_break);

/* A wstring is printed as a UTF-8 string. */
void print_literal(enum topicdev_kind kind, const struct topicdev_literal *literal);

/* Prints the defaults of @field, separated by commas. */
void print_default_literals(const struct topicdev_field *field);

/* Prints the UTF-16 code units of @utf8 as numbers, each followed by a comma. */
void print_utf16_units(const char *utf8);

/* Prints a zero-terminated "static const uint32_t units_N[]" for each default of a wstring field. */
void print_wstring_default_arrays(const struct topicdev_field *field, const char *indent);

#endif
