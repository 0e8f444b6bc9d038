// SPDX-License-Identifier: MIT
/* The generated code calls <topicdev/gen/view.h>, and is valid as C11 and as C++11. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "c_view.h"
#include "identifier.h"
#include "literal.h"

enum operation {
	OPERATION_READ,
	OPERATION_MEASURE,
	OPERATION_WRITE,
};

static bool is_number(const struct topicdev_field *field)
{
	return field->kind < TOPICDEV_KIND_STRING;
}

/* Prints the prefix of the functions for an item that is not a number. */
static void print_item_prefix(const struct topicdev_field *field)
{
	if (field->nested)
		printf("%s_cdr", make_identifier(field->nested->name, tolower).text);
	else
		printf("topicdev_%s", topicdev_kind_name(field->kind));
}

static void print_member_type(const struct topicdev_field *field)
{
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;

	if (is_number(field) && is_scalar) {
		fputs(make_number_type(field->kind).text, stdout);
	} else if (is_number(field) || (is_scalar && field->kind == TOPICDEV_KIND_WSTRING)) {
		fputs("struct topicdev_array", stdout);
	} else {
		fputs("struct ", stdout);
		print_item_prefix(field);
		fputs(!is_scalar ? "_sequence" : field->nested ? "_view" : "", stdout);
	}
}

static void print_view_struct(const struct topicdev_definition *definition, const char *name)
{
	printf("struct %s_cdr_view {\n", name);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		putchar('\t');
		print_member_type(&definition->fields[i]);
		printf(" %s;\n", make_member_name(definition, &definition->fields[i]).text);
	}
	if (!definition->field_count)
		fputs("\tuint8_t unused;\n", stdout);
	fputs("};\n\n", stdout);
}

/* Prints the array "items", with the defaults of @field in the form that a view points to. */
static void print_default_items(const struct topicdev_field *field)
{
	if (is_number(field)) {
		printf("\t\tstatic const %s items[] = { ", make_number_type(field->kind).text);
		print_default_literals(field);
		fputs(" };\n", stdout);
		return;
	}
	if (field->kind == TOPICDEV_KIND_WSTRING)
		print_wstring_default_arrays(field, "\t\t");
	printf("\t\tstatic const struct topicdev_%s items[] = {\n",
	       field->kind == TOPICDEV_KIND_WSTRING ? "array" : "string");
	for (uint32_t i = 0; i < field->default_count; i++) {
		if (field->kind == TOPICDEV_KIND_WSTRING) {
			printf("\t\t\t{ units_%u, sizeof(units_%u) / 4 - 1, 4, false, 0 },\n", i,
			       i);
			continue;
		}
		fputs("\t\t\t{ ", stdout);
		print_literal(field->kind, &field->defaults[i]);
		printf(", %zu },\n", strlen(field->defaults[i].text));
	}
	fputs("\t\t};\n", stdout);
}

static void print_default_assignment(const struct topicdev_field *field, const char *member)
{
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;

	if (field->nested && is_scalar) {
		putchar('\t');
		print_item_prefix(field);
		printf("_init(&view->%s);\n", member);
	}
	if (!field->default_count)
		return;
	if (is_number(field) && is_scalar) {
		printf("\tview->%s = ", member);
		print_default_literals(field);
		fputs(";\n", stdout);
		return;
	}
	fputs("\t{\n", stdout);
	print_default_items(field);
	if (is_scalar) {
		printf("\n\t\tview->%s = items[0];\n\t}\n", member);
		return;
	}
	if (is_number(field))
		printf("\n\t\tview->%s.data = items;\n\t\tview->%s.item_size = %u;\n", member,
		       member, field->item_size);
	else
		printf("\n\t\tview->%s.items = items;\n", member);
	printf("\t\tview->%s.count = %u;\n\t}\n", member, field->default_count);
}

static void print_init_function(const struct topicdev_definition *definition, const char *name)
{
	printf("TOPICDEV_GENERATED void %s_cdr_init(struct %s_cdr_view *view)\n{\n", name, name);
	fputs("\tmemset((void *)view, 0, sizeof(*view));\n", stdout);
	for (uint32_t i = 0; i < definition->field_count; i++)
		print_default_assignment(&definition->fields[i],
					 make_member_name(definition, &definition->fields[i]).text);
	fputs("}\n\n", stdout);
}

static void print_number_call(const struct topicdev_field *field, const char *member,
			      enum operation operation)
{
	if (operation == OPERATION_MEASURE)
		printf("topicdev_cdr_measure_numbers(offset, %u, 1)", field->item_size);
	else if (operation == OPERATION_WRITE)
		printf("topicdev_cdr_put_number(writer, %u, &view->%s)", field->item_size, member);
	else if (field->kind == TOPICDEV_KIND_BOOL)
		printf("topicdev_cdr_get_bool(reader, &view->%s)", member);
	else
		printf("topicdev_cdr_get_number(reader, %u, &view->%s)", field->item_size, member);
}

static void print_field_call(const struct topicdev_field *field, const char *member,
			     enum operation operation)
{
	static const char *const call_starts[] = {
		[OPERATION_READ] = "read(reader",
		[OPERATION_MEASURE] = "measure(offset",
		[OPERATION_WRITE] = "write(writer",
	};
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;

	if (is_number(field) && is_scalar) {
		print_number_call(field, member, operation);
		return;
	}
	if (is_number(field)) {
		printf("topicdev_array_%s, &view->%s, %u", call_starts[operation], member,
		       field->item_size);
	} else {
		print_item_prefix(field);
		printf("%s_%s, &view->%s", is_scalar ? "" : "_sequence", call_starts[operation],
		       member);
	}
	if (!is_scalar)
		printf(", %s, %u", get_shape_enumerator(field->shape), field->length);
	if (!is_number(field) && operation != OPERATION_MEASURE)
		printf(", %u", field->string_bound);
	putchar(')');
}

static void print_field_statement(const struct topicdev_field *field, const char *member,
				  enum operation operation)
{
	fputs(operation == OPERATION_MEASURE ? "\toffset = " : "\terror = ", stdout);
	print_field_call(field, member, operation);
	fputs(";\n", stdout);
	if (operation != OPERATION_MEASURE)
		printf("\tif (error)\n\t\treturn topicdev_cdr_fail_in_field(error, \"%s\");\n",
		       field->name);
}

static void print_function_body(const struct topicdev_definition *definition,
				enum operation operation)
{
	/* A type without fields occupies one byte. */
	static const struct topicdev_field placeholder = {
		.name = "unused",
		.kind = TOPICDEV_KIND_UINT8,
		.item_size = 1,
	};

	fputs(operation == OPERATION_MEASURE ? "{\n\t(void)view;\n" :
					       "{\n\tint error;\n\n\t(void)bound;\n",
	      stdout);
	for (uint32_t i = 0; i < definition->field_count; i++)
		print_field_statement(&definition->fields[i],
				      make_member_name(definition, &definition->fields[i]).text,
				      operation);
	if (!definition->field_count)
		print_field_statement(&placeholder, placeholder.name, operation);
	printf("\treturn %s;\n}\n\n", operation == OPERATION_MEASURE ? "offset" : "0");
}

void c_view_print(const struct topicdev_definition *definition)
{
	struct identifier identifier = make_identifier(definition->name, tolower);
	const char *name = identifier.text;

	print_view_struct(definition, name);
	print_init_function(definition, name);
	printf("TOPICDEV_GENERATED int %s_cdr_read(struct topicdev_cdr_reader *reader,\n"
	       "\tstruct %s_cdr_view *view, uint32_t bound)\n",
	       name, name);
	print_function_body(definition, OPERATION_READ);
	printf("TOPICDEV_GENERATED uint64_t %s_cdr_measure(uint64_t offset,\n"
	       "\tconst struct %s_cdr_view *view)\n",
	       name, name);
	print_function_body(definition, OPERATION_MEASURE);
	printf("TOPICDEV_GENERATED int %s_cdr_write(struct topicdev_cdr_writer *writer,\n"
	       "\tconst struct %s_cdr_view *view, uint32_t bound)\n",
	       name, name);
	print_function_body(definition, OPERATION_WRITE);
	printf("TOPICDEV_DEFINE_SEQUENCE(%s_cdr, %s_cdr_view)\n", name, name);
	printf("TOPICDEV_DEFINE_MESSAGE(%s_cdr)\n\n", name);
}
