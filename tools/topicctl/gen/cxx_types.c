// SPDX-License-Identifier: MIT
/* The generated code uses <topicdev/cdr.hpp>. Names are qualified, because a field can hide any. */
#include <stdio.h>

#include "cxx_types.h"
#include "identifier.h"
#include "literal.h"

static void print_qualified_name(const struct topicdev_definition *definition)
{
	printf("::%s::%s", make_cxx_namespace(definition->name).text,
	       make_cxx_class_name(definition->name).text);
}

static void print_item_type(const struct topicdev_field *field, bool is_view)
{
	if (field->nested) {
		print_qualified_name(field->nested);
		fputs(is_view ? "::View" : "", stdout);
	} else if (field->kind == TOPICDEV_KIND_STRING) {
		fputs(is_view ? "::std::string_view" : "::std::string", stdout);
	} else if (field->kind == TOPICDEV_KIND_WSTRING) {
		fputs(is_view ? "::topicdev::WStringView" : "::std::u16string", stdout);
	} else {
		fputs(make_number_type(field->kind).text, stdout);
	}
}

static const char *get_container_name(const struct topicdev_field *field, bool is_view)
{
	if (!is_view)
		return field->shape == TOPICDEV_SHAPE_ARRAY ? "::std::array" : "::std::vector";
	return field->kind < TOPICDEV_KIND_STRING ? "::topicdev::ArrayView" :
						    "::topicdev::SequenceView";
}

static void print_member_type(const struct topicdev_field *field, bool is_view)
{
	if (field->shape == TOPICDEV_SHAPE_SCALAR) {
		print_item_type(field, is_view);
		return;
	}
	printf("%s<", get_container_name(field, is_view));
	print_item_type(field, is_view);
	if (field->shape == TOPICDEV_SHAPE_ARRAY && !is_view)
		printf(", %u", field->length);
	putchar('>');
}

static void print_value_initializer(const struct topicdev_field *field)
{
	if (field->kind != TOPICDEV_KIND_WSTRING) {
		fputs(field->default_count ? "{ " : "{", stdout);
		print_default_literals(field);
		fputs(field->default_count ? " }" : "}", stdout);
		return;
	}
	putchar('{');
	for (uint32_t i = 0; i < field->default_count; i++) {
		fputs(i ? ", ::std::u16string{ " : " ::std::u16string{ ", stdout);
		print_utf16_units(field->defaults[i].text);
		putchar('}');
	}
	putchar('}');
}

/* A view's default items need static storage, which a lambda provides. */
static void print_view_initializer(const struct topicdev_field *field)
{
	bool is_wstring = field->kind == TOPICDEV_KIND_WSTRING;
	bool is_scalar = field->shape == TOPICDEV_SHAPE_SCALAR;

	if (!field->default_count || (is_scalar && !is_wstring)) {
		print_value_initializer(field);
		return;
	}
	fputs(" = [] {\n", stdout);
	if (is_wstring)
		print_wstring_default_arrays(field, "\t\t");
	fputs("\t\tstatic const ", stdout);
	print_item_type(field, true);
	fputs(" items[] = { ", stdout);
	for (uint32_t i = 0; is_wstring && i < field->default_count; i++)
		printf("::std::span(units_%u, ::std::size(units_%u) - 1), ", i, i);
	if (!is_wstring)
		print_default_literals(field);
	printf(" };\n\n\t\treturn %s;\n\t}()", is_scalar ? "items[0]" : "::std::span(items)");
}

static void print_members(const struct topicdev_definition *definition, bool is_view)
{
	fputs("\tusing topicdev_value = ", stdout);
	print_qualified_name(definition);
	fputs(";\n\n", stdout);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		putchar('\t');
		print_member_type(field, is_view);
		printf(" %s", make_member_name(definition, field).text);
		(is_view ? print_view_initializer : print_value_initializer)(field);
		fputs(";\n", stdout);
	}
}

static void print_visit_function(const struct topicdev_definition *definition)
{
	fputs("\ttemplate <class TopicdevMessage, class TopicdevVisitor>\n"
	      "\tstatic bool topicdev_visit_fields([[maybe_unused]] TopicdevMessage &topicdev_message,\n"
	      "\t\t[[maybe_unused]] TopicdevVisitor &topicdev_visit)\n\t{\n\t\treturn true",
	      stdout);
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		printf(" &&\n\t\t\ttopicdev_visit(topicdev_message.%s, { \"%s\", %s, %u, %u })",
		       make_member_name(definition, field).text, field->name,
		       get_shape_enumerator(field->shape), field->length, field->string_bound);
	}
	fputs(";\n\t}\n", stdout);
}

void cxx_types_print(const struct topicdev_definition *definition)
{
	struct identifier name = make_cxx_class_name(definition->name);

	printf("namespace %s {\n\nstruct %s {\n\tstruct View;\n",
	       make_cxx_namespace(definition->name).text, name.text);
	print_members(definition, false);
	fputs("\n\tbool operator==(const topicdev_value &) const = default;\n\n", stdout);
	print_visit_function(definition);
	printf("};\n\nstruct %s::View {\n", name.text);
	print_members(definition, true);
	fputs("};\n\n}\n", stdout);
}

void cxx_types_print_type_function(const struct topicdev_definition *root,
				   const char *variable_name)
{
	printf("namespace %s {\n"
	       "static inline const ::topicdev_type *topicdev_type_of(const %s *)\n"
	       "{\n\treturn &::%s;\n}\n}\n",
	       make_cxx_namespace(root->name).text, make_cxx_class_name(root->name).text,
	       variable_name);
}
