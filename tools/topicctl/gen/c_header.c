// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "c_header.h"
#include "util/decimal.h"

#define MAX_LITERAL_WIDTH 84

/* Keywords of C and C++, and the lower-case macros that compilers or libc define. */
static const char reserved_words[] =
	" alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t"
	" char32_t char8_t class co_await co_return co_yield compl complex concept const const_cast"
	" consteval constexpr constinit continue decltype default delete do double dynamic_cast"
	" else enum errno explicit export extern false float for friend goto i386 if inline int"
	" int16_t int32_t int64_t int8_t linux long mutable namespace new noexcept not not_eq"
	" nullptr operator or or_eq private protected public register reinterpret_cast requires"
	" restrict return short signed sizeof static static_assert static_cast stderr stdin stdout"
	" struct switch template this thread_local throw true try typedef typeid typename typeof"
	" uint16_t uint32_t uint64_t uint8_t union unix unsigned using virtual void volatile"
	" wchar_t while xor xor_eq ";

struct identifier {
	char text[1024];
};

/* Returns "_" if @name is a reserved word, and otherwise an empty string. */
static const char *get_keyword_suffix(const char *name)
{
	size_t length = strlen(name);

	for (const char *match = reserved_words; length && (match = strstr(match + 1, name));)
		if (match[-1] == ' ' && match[length] == ' ')
			return "_";
	return "";
}

/* Converts "sensor_msgs/msg/NavSatFix" to sensor_msgs_nav_sat_fix, in lower or upper case. */
static struct identifier make_identifier(const char *name, int (*convert_case)(int))
{
	static const char local_prefix[] = TOPICDEV_SCHEMA_DEFAULT_PACKAGE "/msg/";
	struct identifier result = {};
	const unsigned char *start, *c;
	size_t length = 0;

	if (!strncmp(name, local_prefix, strlen(local_prefix)))
		name += strlen(local_prefix);
	start = (const unsigned char *)name;
	for (c = start; *c && length + 4 < sizeof(result.text); c++) {
		if (!strncmp((const char *)c, "/msg/", 5))
			c += 4;
		if (c > start && isupper(*c) && isalnum(c[-1]) &&
		    (!isupper(c[-1]) || islower(c[1])) && (!isdigit(c[-1]) || islower(c[1])))
			result.text[length++] = '_';
		result.text[length++] = (char)(isalnum(*c) ? convert_case(*c) : '_');
	}
	result.text[length] = *get_keyword_suffix(result.text);
	return result;
}

/* Prints a C string literal. Unless @line_break is NULL, it separates the lines of a long one. */
static void print_string(const void *bytes, size_t size, const char *line_break)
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

static void print_literal(enum topicdev_kind kind, const struct topicdev_literal *literal)
{
	if (kind == TOPICDEV_KIND_STRING)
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

static void print_constant(const char *prefix, const struct topicdev_constant *constant)
{
	printf("#define %s_%s ", prefix, constant->name);
	print_literal(constant->kind, &constant->value);
	putchar('\n');
}

/* For C++. A member of a nested type needs none, because that type has its own. */
static void print_member_initializer(const struct topicdev_field *field)
{
	fputs(" TOPICDEV_DEFAULT(", stdout);
	for (uint32_t i = 0; i < field->default_count; i++) {
		fputs(i ? ", " : "", stdout);
		print_literal(field->kind, &field->defaults[i]);
	}
	putchar(')');
}

static void print_member(const struct topicdev_field *field, const char *name)
{
	if (field->nested)
		printf("struct %s", make_identifier(field->nested->name, tolower).text);
	else if (field->kind == TOPICDEV_KIND_STRING)
		fputs("char", stdout);
	else if (field->kind >= TOPICDEV_KIND_FLOAT32)
		fputs(field->item_size == 4 ? "float" : "double", stdout);
	else
		printf(field->kind == TOPICDEV_KIND_BOOL ? "%s" : "%s_t",
		       topicdev_kind_name(field->kind));
	printf(" %s%s", name, get_keyword_suffix(name));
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
		bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;

		if (is_sequence)
			printf("\tstruct {\n\t\tuint32_t count TOPICDEV_DEFAULT(%u);\n\t",
			       field->default_count);
		putchar('\t');
		print_member(field, is_sequence ? "items" : field->name);
		if (is_sequence)
			printf("\t} %s%s;\n", field->name, get_keyword_suffix(field->name));
	}
	if (!definition->field_count)
		fputs("\tuint8_t unused TOPICDEV_DEFAULT();\n", stdout);
	printf("};\n\nstatic_assert(sizeof(struct %s) == %u, \"size\");\n", name.text,
	       definition->size);
	for (uint32_t i = 0; i < definition->field_count; i++)
		printf("static_assert(offsetof(struct %s, %s%s) == %u, \"offset\");\n", name.text,
		       definition->fields[i].name, get_keyword_suffix(definition->fields[i].name),
		       definition->fields[i].offset);
	putchar('\n');
}

/* Prints the statements that change @field from zero to its default. */
static void print_default_assignments(const struct topicdev_field *field)
{
	const char *suffix = get_keyword_suffix(field->name);
	bool is_sequence = field->shape == TOPICDEV_SHAPE_SEQUENCE;
	bool is_string = field->kind == TOPICDEV_KIND_STRING;
	bool is_array = field->shape == TOPICDEV_SHAPE_ARRAY;

	if (field->nested && !is_sequence) {
		if (is_array)
			printf("\tfor (uint32_t i = 0; i < %u; i++)\n\t", field->length);
		printf("\t%s_set_defaults(&value->%s%s%s);\n",
		       make_identifier(field->nested->name, tolower).text, field->name, suffix,
		       is_array ? "[i]" : "");
	}
	if (is_sequence && field->default_count)
		printf("\tvalue->%s%s.count = %u;\n", field->name, suffix, field->default_count);
	for (uint32_t i = 0; i < field->default_count; i++) {
		printf("\t%svalue->%s%s", is_string ? "strcpy(" : "", field->name, suffix);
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
		print_default_assignments(&definition->fields[i]);
	fputs("}\n#endif\n\n", stdout);
}

/*
 * Two headers may define the same type. The guard includes the field digest, so identical
 * definitions are merged and different ones cause a redefinition error.
 */
static void print_definition(const struct topicdev_definition *definition)
{
	struct identifier prefix = make_identifier(definition->name, toupper);

	if (!definition->size && !definition->constant_count)
		return;
	printf("/* %s */\n#ifndef TOPICDEV_MSG_%s_%016" PRIX64 "\n", definition->name, prefix.text,
	       definition->hash);
	printf("#define TOPICDEV_MSG_%s_%016" PRIX64 "\n\n", prefix.text, definition->hash);
	if (definition->size) {
		print_struct(definition);
		print_defaults_function(definition);
	}
	fputs("#endif\n\n", stdout);
	for (uint32_t i = 0; i < definition->constant_count; i++)
		print_constant(prefix.text, &definition->constants[i]);
	if (definition->constant_count)
		putchar('\n');
}

void c_header_print(const struct topicdev_schema *schema, const struct topicdev_type *type)
{
	const char *encoding_suffix = strcmp(type->encoding, TOPICDEV_ENCODING_CDR) ? "" : "_cdr";
	struct identifier name = make_identifier(type->name, tolower);
	struct identifier guard = make_identifier(type->name, toupper);
	const struct topicdev_definition *definition;

	printf("/* %s, generated by topicctl gen. Do not edit. */\n", type->name);
	for (int i = 0; i < 2; i++)
		printf("#%s TOPICDEV_TYPE_%s_%016" PRIX64 "\n", i ? "define" : "ifndef", guard.text,
		       type->hash);
	fputs("\n#include <assert.h>\n#include <string.h>\n\n#include <topicdev/type.h>\n\n",
	      stdout);
	for (size_t i = 0; schema && (definition = topicdev_schema_definition(schema, i)); i++)
		print_definition(definition);

	/* No designated initialisers, because C++ has them only since C++20. */
	printf("static const struct topicdev_type %s%s_type __attribute__((unused)) = {\n",
	       name.text, encoding_suffix);
	printf("\t\"%s\",\n\t0x%016" PRIx64 "ULL, /* hash */\n", type->name, type->hash);
	printf("\t%u, /* size */\n\t%u, /* alignment */\n", type->size, type->alignment);
	printf("\t\"%s\",\n\t\"%s\",\n\t", type->encoding, type->schema_name);
	print_string(type->schema, type->schema_size, "\n\t");
	printf(",\n\t%zu, /* schema size */\n};\n\n", type->schema_size);

	if (type->size)
		printf("#ifdef __cplusplus\n"
		       "/* The C++ binding finds the type of a struct through this overload. */\n"
		       "static inline const topicdev_type *topicdev_type_of(const struct %s *)\n"
		       "{\n\treturn &%s_type;\n}\n#endif\n\n",
		       name.text, name.text);
	fputs("#endif\n", stdout);
}
