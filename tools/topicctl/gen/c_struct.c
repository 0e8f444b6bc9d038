// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>

#include "c_struct.h"
#include "identifier.h"
#include "literal.h"

/* For C++. A member of a nested type needs none, because that type has its own. */
static void print_member_initializer(const struct topicdev_field *field)
{
	fputs(" TOPICDEV_DEFAULT(", stdout);
	print_default_literals(field);
	putchar(')');
}

static void print_member(const struct topicdev_field *field, const char *name)
{
	if (field->nested)
		printf("struct %s", make_identifier(field->nested->name, tolower).text);
	else if (field->kind == TOPICDEV_KIND_STRING)
		fputs("char", stdout);
	else
		fputs(make_number_type(field->kind).text, stdout);
	printf(" %s", name);
	if (field->shape != TOPICDEV_SHAPE_SCALAR)
		printf("[%u]", field->length);
	if (field->kind == TOPICDEV_KIND_STRING)
		printf("[%u]", field->item_size);
	/* i386 would align 8-byte numbers to 4 bytes. */
	if (field->kind < TOPICDEV_KIND_STRING && field->item_size == 8)
		fputs(" __attribute__((aligned(8)))", stdout);
	if (!field->nested)
		print_member_initializer(field);
	fputs(";\n", stdout);
}

static void print_struct(const struct topicdev_definition *definition)
{
	struct identifier name = make_identifier(definition->name, tolower);

	printf("struct %s {\n", name.text);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];
		struct identifier member = make_member_name(definition, field);
		bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;

		if (is_sequence)
			printf("\tstruct {\n\t\tuint32_t count TOPICDEV_DEFAULT(%u);\n\t",
			       field->default_count);
		putchar('\t');
		print_member(field, is_sequence ? "items" : member.text);
		if (is_sequence)
			printf("\t} %s;\n", member.text);
	}
	if (!definition->field_count)
		fputs("\tuint8_t unused TOPICDEV_DEFAULT();\n", stdout);
	printf("};\n\nstatic_assert(sizeof(struct %s) == %u, \"size\");\n", name.text,
	       definition->size);
	for (uint32_t i = 0; i < definition->field_count; i++)
		printf("static_assert(offsetof(struct %s, %s) == %u, \"offset\");\n", name.text,
		       make_member_name(definition, &definition->fields[i]).text,
		       definition->fields[i].offset);
	putchar('\n');
}

/* Prints the statements that change @field from zero to its default. */
static void print_default_assignments(const struct topicdev_field *field, const char *member)
{
	bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;
	bool is_string = field->kind == TOPICDEV_KIND_STRING;
	bool is_array = field->shape == TOPICDEV_SHAPE_ARRAY;

	if (field->nested && !is_sequence) {
		if (is_array)
			printf("\tfor (uint32_t i = 0; i < %u; i++)\n\t", field->length);
		printf("\t%s_set_defaults(&value->%s%s);\n",
		       make_identifier(field->nested->name, tolower).text, member,
		       is_array ? "[i]" : "");
	}
	if (is_sequence && field->default_count)
		printf("\tvalue->%s.count = %u;\n", member, field->default_count);
	for (uint32_t i = 0; i < field->default_count; i++) {
		printf("\t%svalue->%s", is_string ? "strcpy(" : "", member);
		if (field->shape != TOPICDEV_SHAPE_SCALAR)
			printf("%s[%u]", is_sequence ? ".items" : "", i);
		fputs(is_string ? ", " : " = ", stdout);
		print_literal(field->kind, &field->defaults[i]);
		fputs(is_string ? ");\n" : ";\n", stdout);
	}
}

/* For C, which has no default member initializers. */
static void print_defaults_function(const struct topicdev_definition *definition)
{
	struct identifier name = make_identifier(definition->name, tolower);

	printf("#ifndef __cplusplus\nstatic inline void %s_set_defaults(struct %s *value)\n{\n",
	       name.text, name.text);
	fputs("\tmemset(value, 0, sizeof(*value));\n", stdout);
	for (uint32_t i = 0; i < definition->field_count; i++)
		print_default_assignments(
			&definition->fields[i],
			make_member_name(definition, &definition->fields[i]).text);
	fputs("}\n#endif\n\n", stdout);
}

void c_struct_print(const struct topicdev_definition *definition)
{
	print_struct(definition);
	print_defaults_function(definition);
}
