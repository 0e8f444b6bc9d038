// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "identifier.h"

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
	" wchar_t while xor xor_eq contract_assert typeof_unqual NULL ";

/* Returns "_" if @name is a reserved word, and otherwise an empty string. */
static const char *get_keyword_suffix(const char *name)
{
	size_t length = strlen(name);

	for (const char *match = reserved_words; length && (match = strstr(match + 1, name));)
		if (match[-1] == ' ' && match[length] == ' ')
			return "_";
	return "";
}

struct identifier make_identifier(const char *name, int (*convert_case)(int))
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

/* Names that the generated code itself uses, in addition to the reserved words. */
static bool is_reserved(const char *name)
{
	return *get_keyword_suffix(name) || !strcmp(name, "View") ||
	       !strcmp(name, "topicdev_value") || !strcmp(name, "topicdev_visit_fields");
}

static bool has_field(const struct topicdev_definition *definition, const char *name)
{
	for (uint32_t i = 0; i < definition->field_count; i++)
		if (!strcmp(definition->fields[i].name, name))
			return true;
	return false;
}

struct identifier make_member_name(const struct topicdev_definition *definition,
				   const struct topicdev_field *field)
{
	struct identifier result = {};
	size_t length;

	snprintf(result.text, sizeof(result.text), "%s", field->name);
	if (!is_reserved(result.text))
		return result;
	length = strlen(result.text);
	do
		result.text[length++] = '_';
	while (length + 1 < sizeof(result.text) && has_field(definition, result.text));
	return result;
}

/* Copies @name up to its first slash. "std" and "topicdev" are safe: generated code qualifies them. */
static struct identifier make_cxx_identifier(const char *name)
{
	struct identifier result = {};
	size_t length = 0;

	for (; *name && *name != '/' && length + 2 < sizeof(result.text); name++)
		result.text[length++] = isalnum((unsigned char)*name) ? *name : '_';
	if (is_reserved(result.text))
		result.text[length] = '_';
	return result;
}

struct identifier make_cxx_namespace(const char *type_name)
{
	struct identifier result;

	snprintf(result.text, sizeof(result.text), "topicdev::%.100s::%.900s",
		 make_cxx_identifier(strchr(type_name, '/') + 1).text,
		 make_cxx_identifier(type_name).text);
	return result;
}

struct identifier make_cxx_class_name(const char *type_name)
{
	return make_cxx_identifier(strrchr(type_name, '/') + 1);
}

struct identifier make_number_type(enum topicdev_kind kind)
{
	struct identifier result;

	if (kind >= TOPICDEV_KIND_FLOAT32)
		strcpy(result.text, kind == TOPICDEV_KIND_FLOAT32 ? "float" : "double");
	else
		snprintf(result.text, sizeof(result.text), "%s%s", topicdev_kind_name(kind),
			 kind == TOPICDEV_KIND_BOOL ? "" : "_t");
	return result;
}

const char *get_shape_enumerator(enum topicdev_shape shape)
{
	if (shape == TOPICDEV_SHAPE_SCALAR)
		return "TOPICDEV_SHAPE_SCALAR";
	return shape == TOPICDEV_SHAPE_ARRAY ? "TOPICDEV_SHAPE_ARRAY" : "TOPICDEV_SHAPE_SEQUENCE";
}
