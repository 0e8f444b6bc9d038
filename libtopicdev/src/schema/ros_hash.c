// SPDX-License-Identifier: MIT
/*
 * ROS 2's type hash, RIHS01 of REP-2011. It is the SHA-256 of a description of the type in JSON, so
 * every space and the order of every key below are part of the standard.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "sha256.h"
#include "text.h"

/* The constants of type_description_interfaces/msg/FieldType. */
static const uint8_t type_ids[] = {
	[TOPICDEV_KIND_NESTED] = 1,   [TOPICDEV_KIND_INT8] = 2,	    [TOPICDEV_KIND_UINT8] = 3,
	[TOPICDEV_KIND_INT16] = 4,    [TOPICDEV_KIND_UINT16] = 5,   [TOPICDEV_KIND_INT32] = 6,
	[TOPICDEV_KIND_UINT32] = 7,   [TOPICDEV_KIND_INT64] = 8,    [TOPICDEV_KIND_UINT64] = 9,
	[TOPICDEV_KIND_FLOAT32] = 10, [TOPICDEV_KIND_FLOAT64] = 11, [TOPICDEV_KIND_BOOL] = 15,
	[TOPICDEV_KIND_STRING] = 17,  [TOPICDEV_KIND_WSTRING] = 18,
};

#define TYPE_ID_CHAR 13
#define TYPE_ID_BYTE 16
#define BOUNDED_STRING_OFFSET 4
#define ARRAY_OFFSET 48
#define BOUNDED_SEQUENCE_OFFSET 96
#define UNBOUNDED_SEQUENCE_OFFSET 144

static unsigned int get_type_id(const struct topicdev_field *field, enum td_spelling spelling)
{
	unsigned int id = type_ids[field->kind] + (field->string_bound ? BOUNDED_STRING_OFFSET : 0);

	/* rosidl converts the char of a .msg file to uint8, so only IDL's char is distinct. */
	if (spelling == TD_SPELLING_BYTE)
		id = TYPE_ID_BYTE;
	else if (spelling == TD_SPELLING_IDL_CHAR)
		id = TYPE_ID_CHAR;
	if (field->shape == TOPICDEV_SHAPE_ARRAY)
		return id + ARRAY_OFFSET;
	if (field->shape == TOPICDEV_SHAPE_SEQUENCE)
		return id + (field->length ? BOUNDED_SEQUENCE_OFFSET : UNBOUNDED_SEQUENCE_OFFSET);
	return id;
}

/* The parser allows no character in a name that would need a JSON escape. */
static void write_field(FILE *stream, const struct topicdev_field *field, enum td_spelling spelling)
{
	fprintf(stream,
		"{\"name\": \"%s\", \"type\": {\"type_id\": %u, \"capacity\": %u, "
		"\"string_capacity\": %u, \"nested_type_name\": \"%s\"}}",
		field->name, get_type_id(field, spelling),
		field->shape == TOPICDEV_SHAPE_SCALAR ? 0 : field->length, field->string_bound,
		field->nested ? field->nested->name : "");
}

static void write_description(FILE *stream, const struct td_definition *definition)
{
	static const struct topicdev_field placeholder = { .name = TD_PLACEHOLDER_FIELD,
							   .kind = TOPICDEV_KIND_UINT8 };

	fprintf(stream, "{\"type_name\": \"%s\", \"fields\": [", definition->public.name);
	for (uint32_t i = 0; i < definition->public.field_count; i++) {
		fputs(i ? ", " : "", stream);
		write_field(stream, &definition->public.fields[i],
			    definition->field_declarations[i].spelling);
	}
	if (!definition->public.field_count)
		write_field(stream, &placeholder, TD_SPELLING_KIND_NAME);
	fputs("]}", stream);
}

static int compare_definition_names(const void *left, const void *right)
{
	const struct td_definition *const *a = left, *const *b = right;

	return strcmp((*a)->public.name, (*b)->public.name);
}

static void write_full_description(FILE *stream, const struct topicdev_schema *schema)
{
	const struct td_definition *referenced[TOPICDEV_SCHEMA_MAX_TYPES];
	size_t count = schema->definition_count - 1;

	for (size_t i = 0; i < count; i++)
		referenced[i] = schema->definitions[i];
	qsort((void *)referenced, count, sizeof(void *), compare_definition_names);
	fputs("{\"type_description\": ", stream);
	write_description(stream, schema->root);
	fputs(", \"referenced_type_descriptions\": [", stream);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ", " : "", stream);
		write_description(stream, referenced[i]);
	}
	fputs("]}", stream);
}

int topicdev_schema_get_ros_hash(const struct topicdev_schema *schema,
				 char hash[TOPICDEV_ROS_HASH_SIZE])
{
	uint32_t words[TD_SHA256_WORD_COUNT];
	char *description = NULL;
	size_t size;
	FILE *stream = open_memstream(&description, &size);
	int err;

	if (!stream)
		return td_fail_no_memory();
	write_full_description(stream, schema);
	err = td_close_memory_stream(stream);
	if (!err) {
		td_compute_sha256(description, size, words);
		hash = stpcpy(hash, "RIHS01_");
		for (int i = 0; i < TD_SHA256_WORD_COUNT; i++)
			hash += snprintf(hash, 9, "%08" PRIx32, words[i]);
	}
	free(description);
	return err;
}
