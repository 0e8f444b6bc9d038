// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "compare.h"

int td_find_field(const struct topicdev_definition *definition, const char *name)
{
	for (uint32_t i = 0; i < definition->field_count; i++)
		if (!strcmp(definition->fields[i].name, name))
			return (int)i;
	return -1;
}

struct td_type_text td_format_field_type(const struct topicdev_field *field)
{
	char string_bound[16] = "", shape[16] = "";
	struct td_type_text text;

	if (field->string_bound)
		snprintf(string_bound, sizeof(string_bound), "<=%u", field->string_bound);
	if (field->shape == TOPICDEV_SHAPE_ARRAY)
		snprintf(shape, sizeof(shape), "[%u]", field->length);
	else if (field->shape == TOPICDEV_SHAPE_SEQUENCE && field->length)
		snprintf(shape, sizeof(shape), "[<=%u]", field->length);
	else if (field->shape == TOPICDEV_SHAPE_SEQUENCE)
		snprintf(shape, sizeof(shape), "[]");
	snprintf(text.chars, sizeof(text.chars), "%.150s%s%s",
		 field->nested ? field->nested->name : topicdev_kind_name(field->kind),
		 string_bound, shape);
	return text;
}

struct comparison {
	char path[256]; /* of the enclosing fields, such as "pose.position." */
	char *text;
	size_t capacity;
};

static bool compare_definitions(struct comparison *comparison,
				const struct topicdev_definition *actual,
				const struct topicdev_definition *required);

static bool report_field(struct comparison *comparison, const struct topicdev_field *field,
			 const char *difference)
{
	snprintf(comparison->text, comparison->capacity, "field '%s%s' %s", comparison->path,
		 field->name, difference);
	return true;
}

/* The two fields have the same name. Returns whether they differ. */
static bool compare_fields(struct comparison *comparison, const struct topicdev_field *actual,
			   const struct topicdev_field *required)
{
	struct td_type_text actual_type = td_format_field_type(actual);
	struct td_type_text required_type = td_format_field_type(required);
	size_t length = strlen(comparison->path);

	if (actual->nested && required->nested) {
		bool differs;

		snprintf(comparison->path + length, sizeof(comparison->path) - length, "%s.",
			 actual->name);
		differs = compare_definitions(comparison, actual->nested, required->nested);
		comparison->path[length] = '\0';
		/* The type hash does not depend on the names of nested types. */
		if (differs ||
		    (actual->shape == required->shape && actual->length == required->length))
			return differs;
	} else if (!strcmp(actual_type.chars, required_type.chars)) {
		return false;
	}
	snprintf(comparison->text, comparison->capacity,
		 "field '%s%s' is %s in the topic's definition, but %s in the caller's",
		 comparison->path, actual->name, actual_type.chars, required_type.chars);
	return true;
}

static bool compare_definitions(struct comparison *comparison,
				const struct topicdev_definition *actual,
				const struct topicdev_definition *required)
{
	/* This also keeps a type that is nested many times from being compared each time. */
	if (actual->hash == required->hash)
		return false;
	for (uint32_t i = 0; i < actual->field_count || i < required->field_count; i++) {
		if (i < required->field_count &&
		    td_find_field(actual, required->fields[i].name) < 0)
			return report_field(comparison, &required->fields[i],
					    "is only in the caller's definition");
		/* Fields 0 to i - 1 have the same names, so a shorter @actual has returned above. */
		if (td_find_field(required, actual->fields[i].name) < 0)
			return report_field(comparison, &actual->fields[i],
					    "is only in the topic's definition");
		if (strcmp(actual->fields[i].name, required->fields[i].name) != 0)
			return report_field(comparison, &actual->fields[i],
					    "is at another position in the caller's definition");
		if (compare_fields(comparison, &actual->fields[i], &required->fields[i]))
			return true;
	}
	return false;
}

bool td_describe_difference(const struct topicdev_definition *actual,
			    const struct topicdev_definition *required, char *text, size_t capacity)
{
	struct comparison comparison = { .capacity = capacity };

	comparison.text = text;
	return compare_definitions(&comparison, actual, required);
}
