// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "text.h"
#include "unicode.h"

#define SEPARATOR_LENGTH 80

/* Writes the bounds and the name of @field, which follow its type. */
static void write_declarator(FILE *stream, const struct topicdev_field *field)
{
	if (field->string_bound)
		fprintf(stream, "<=%u", field->string_bound);
	if (field->shape == TOPICDEV_SHAPE_ARRAY)
		fprintf(stream, "[%u]", field->length);
	else if (field->shape == TOPICDEV_SHAPE_SEQUENCE && field->length)
		fprintf(stream, "[<=%u]", field->length);
	else if (field->shape == TOPICDEV_SHAPE_SEQUENCE)
		fputs("[]", stream);
	fprintf(stream, " %s", field->name);
}

int td_close_memory_stream(FILE *stream)
{
	int failed = ferror(stream);

	return fclose(stream) || failed ? td_fail_no_memory() : 0;
}

int td_format_digest_text(const struct topicdev_definition *definition, char **text)
{
	size_t size;
	FILE *stream = open_memstream(text, &size);

	if (!stream)
		return td_fail_no_memory();
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		if (field->nested)
			fprintf(stream, "%016" PRIx64, field->nested->hash);
		else
			fputs(topicdev_kind_name(field->kind), stream);
		write_declarator(stream, field);
		fputc('\n', stream);
	}
	return td_close_memory_stream(stream);
}

void td_write_quoted_string(FILE *stream, const char *string)
{
	fputc('"', stream);
	for (const char *c = string; *c; c++) {
		if (strchr("\"\\\n\r", *c))
			fputc('\\', stream);
		fputc(*c == '\n' ? 'n' : *c == '\r' ? 'r' : *c, stream);
	}
	fputc('"', stream);
}

static void write_literal(FILE *stream, enum topicdev_kind kind,
			  const struct topicdev_literal *literal)
{
	if (td_is_string_kind(kind))
		td_write_quoted_string(stream, literal->text);
	else
		fputs(literal->text, stream);
}

/* The .msg grammar omits the category "msg". */
static void write_type_name(FILE *stream, const struct td_definition *definition)
{
	if (strcmp(definition->category, "msg") != 0)
		fputs(definition->public.name, stream);
	else
		fprintf(stream, "%s/%s", definition->package, definition->type);
}

/* Writes the annotation and the type. @nested is NULL unless @kind is TOPICDEV_KIND_NESTED. */
static void begin_member(FILE *stream, enum topicdev_kind kind, const struct td_definition *nested,
			 struct td_declaration declaration)
{
	if (declaration.is_optional)
		fputs("@optional\n", stream);
	if (nested)
		write_type_name(stream, nested);
	else if (declaration.spelling == TD_SPELLING_KIND_NAME)
		fputs(topicdev_kind_name(kind), stream);
	else
		fputs(declaration.spelling == TD_SPELLING_BYTE ? "byte" : "char", stream);
}

static void write_field(FILE *stream, const struct topicdev_field *field,
			struct td_declaration declaration)
{
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;

	begin_member(stream, field->kind, td_get_nested(field), declaration);
	write_declarator(stream, field);
	for (uint32_t i = 0; i < field->default_count; i++) {
		fputs(i ? ", " : is_scalar ? " " : " [", stream);
		write_literal(stream, field->kind, &field->defaults[i]);
	}
	fputs(field->default_count && !is_scalar ? "]" : "", stream);
	if (declaration.spelling == TD_SPELLING_IDL_CHAR)
		fputs(TD_IDL_CHAR_COMMENT, stream);
}

static void write_constant(FILE *stream, const struct topicdev_constant *constant,
			   struct td_declaration declaration)
{
	begin_member(stream, constant->kind, NULL, declaration);
	fprintf(stream, " %s=", constant->name);
	write_literal(stream, constant->kind, &constant->value);
}

static void write_definition(FILE *stream, const struct td_definition *definition)
{
	const struct topicdev_definition *members = &definition->public;

	for (uint32_t i = 0; i < members->constant_count; i++) {
		write_constant(stream, &members->constants[i],
			       definition->constant_declarations[i]);
		fputc('\n', stream);
	}
	for (uint32_t i = 0; i < members->field_count; i++) {
		write_field(stream, &members->fields[i], definition->field_declarations[i]);
		fputc('\n', stream);
	}
	/* The text must not be empty, because schema_size == 0 means that a type has no schema. */
	if (!members->constant_count && !members->field_count)
		fputc('\n', stream);
}

/* Returns the comment in @text, which is the part of a line after its code, without its line end. */
static struct td_span find_comment(struct td_span text)
{
	text.start = memchr(text.start, '#', td_span_size(text)) ?: text.end;
	while (!td_span_is_empty(text) && strchr(" \t\r\n", text.end[-1]))
		text.end--;
	return text;
}

/*
 * Other tools require UTF-8, and some split lines at control characters and at U+2028 and U+2029.
 * A terminal would interpret control characters too.
 */
static void write_comment_line(FILE *stream, struct td_span comment)
{
	while (!td_span_is_empty(comment)) {
		const char *start = comment.start;
		int32_t c = td_decode_utf8(&comment.start, comment.end);

		if (c < 0)
			comment.start = start + 1;
		if ((c < ' ' && c != '\t') || (c >= 0x7f && c < 0xa0) || c == 0x2028 || c == 0x2029)
			fputc('?', stream);
		else
			fwrite(start, 1, comment.start - start, stream);
	}
	fputc('\n', stream);
}

/* Keeps the comments, the blank lines between members, and the order of fields and constants. */
static void write_commented_definition(FILE *stream, const struct td_definition *definition)
{
	const struct td_declaration *constant_declaration = definition->constant_declarations;
	const struct td_declaration *field_declaration = definition->field_declarations;
	const struct topicdev_constant *constant = definition->public.constants;
	const struct topicdev_field *field = definition->public.fields;
	const struct topicdev_field *fields_end = field + definition->public.field_count;
	bool is_empty = true, follows_blank_line = false;
	struct td_span input = definition->source, line;

	while (td_lex_line(&input, &line)) {
		struct td_span comment = find_comment((struct td_span){ line.end, input.start });
		bool is_member = !td_span_is_empty(line) && !td_span_equals(line, "@optional");

		if (!is_member && td_span_is_empty(comment)) {
			follows_blank_line |= !is_empty && td_span_is_empty(line);
			continue;
		}
		if (follows_blank_line)
			fputc('\n', stream);
		is_empty = follows_blank_line = false;
		if (is_member && field < fields_end && field_declaration->source < line.end) {
			if (field_declaration->spelling == TD_SPELLING_IDL_CHAR)
				comment.end = comment.start;
			write_field(stream, field++, *field_declaration++);
		} else if (is_member) {
			/* Some parsers read the rest of the line as the value of a string constant. */
			if (td_is_string_kind(constant->kind) && !td_span_is_empty(comment)) {
				write_comment_line(stream, comment);
				comment.end = comment.start;
			}
			write_constant(stream, constant++, *constant_declaration++);
		}
		/* With one space, a comment could be mistaken for TD_IDL_CHAR_COMMENT. */
		if (is_member && !td_span_is_empty(comment))
			fputs("  ", stream);
		write_comment_line(stream, comment);
	}
	if (is_empty)
		fputc('\n', stream);
}

static int format_definitions(const struct topicdev_schema *schema, char **text,
			      void (*write)(FILE *stream, const struct td_definition *definition))
{
	size_t size;
	FILE *stream = open_memstream(text, &size);

	if (!stream)
		return td_fail_no_memory();
	write(stream, schema->root);
	/* The last definition is the root. */
	for (size_t i = 0; i + 1 < schema->definition_count; i++) {
		const struct td_definition *definition = schema->definitions[i];

		for (int column = 0; column < SEPARATOR_LENGTH; column++)
			fputc('=', stream);
		fputs("\nMSG: ", stream);
		write_type_name(stream, definition);
		fputc('\n', stream);
		write(stream, definition);
	}
	return td_close_memory_stream(stream);
}

int td_format_schema_text(struct topicdev_schema *schema)
{
	int err = format_definitions(schema, &schema->text, write_definition);

	if (!err)
		err = format_definitions(schema, &schema->commented_text,
					 write_commented_definition);
	/* Subscribers must be able to parse the text, and the separators have made it longer. */
	if (!err && strlen(schema->commented_text) > TOPICDEV_SCHEMA_MAX_TEXT) {
		free(schema->commented_text);
		schema->commented_text = NULL;
	}
	return err;
}
