/* SPDX-License-Identifier: MIT */
/* A parsed schema has a valid layout, valid defaults and equivalent normalised text. */
#ifndef TESTS_FUZZ_SCHEMA_CHECKS_H
#define TESTS_FUZZ_SCHEMA_CHECKS_H

#include <topicdev/schema.h>

#include "codec/codec.h"
#include "fuzzer.h"

#define ROOT_NAME "demo/msg/T0"

static inline void check_layout(const struct topicdev_definition *definition)
{
	uint64_t end = 0;

	if (!definition->size)
		return;
	for (uint32_t i = 0; i < definition->field_count; i++) {
		const struct topicdev_field *field = &definition->fields[i];

		assert(field->offset >= end && field->items_offset >= field->offset);
		end = field->items_offset + (uint64_t)field->item_size * field->length;
	}
	assert(end <= definition->size && definition->size <= TOPICDEV_SCHEMA_MAX_SIZE);
	assert(definition->size % definition->alignment == 0);
}

/* Parsing @text, a form of @schema, gives the same schema. */
static inline void check_reparsed_text(const struct topicdev_schema *schema, const char *text)
{
	char ros_hash[TOPICDEV_ROS_HASH_SIZE], reparsed_ros_hash[TOPICDEV_ROS_HASH_SIZE];
	struct topicdev_schema *reparsed;
	int err = topicdev_schema_parse(topicdev_schema_root(schema)->name, text, strlen(text),
					&reparsed);

	assert(!err);
	assert(topicdev_schema_root(reparsed)->hash == topicdev_schema_root(schema)->hash);
	assert(topicdev_schema_root(reparsed)->size == topicdev_schema_root(schema)->size);
	assert(strcmp(topicdev_schema_text(reparsed), topicdev_schema_text(schema)) == 0);
	err = topicdev_schema_get_ros_hash(schema, ros_hash) ?:
		      topicdev_schema_get_ros_hash(reparsed, reparsed_ros_hash);
	assert(!err && strcmp(ros_hash, reparsed_ros_hash) == 0);
	topicdev_schema_free(reparsed);
}

static inline void check_normalised_text(const struct topicdev_schema *schema)
{
	struct topicdev_type type;
	int err = topicdev_schema_type(schema, TOPICDEV_ENCODING_CDR, &type);

	assert(!err);
	check_reparsed_text(schema, topicdev_schema_text(schema));
	check_reparsed_text(schema, type.schema);
}

/* The defaults form a valid message, which is the same through CDR and as a struct. */
static inline void check_defaults(const struct topicdev_definition *root,
				  const struct topicdev_type *type)
{
	void *value = check_alloc(malloc(type->size));
	struct buffer json = {};
	struct codec *codec;
	void *payload;
	size_t size;
	int err = codec_open(type, &codec) ?: codec_encode(codec, "{}", 2, &payload, &size);

	assert(!err);
	assert(topicdev_struct_init(root, value, type->size) == (int)size);
	assert(memcmp(value, payload, size) == 0);
	free(value);
	err = codec_decode(codec, payload, size, &(struct codec_limits){ .items = 2 }, &json);
	assert(!err);
	buffer_free(&json);
	free(payload);
	codec_close(codec);
}

static inline void check_schema_text(const void *data, size_t size)
{
	struct topicdev_schema *schema;
	struct topicdev_type type;

	if (topicdev_schema_parse(ROOT_NAME, data, size, &schema)) {
		for (const char *c = topicdev_last_error(); *c; c++)
			assert((uint8_t)*c >= ' ');
		return;
	}
	for (size_t i = 0; topicdev_schema_definition(schema, i); i++)
		check_layout(topicdev_schema_definition(schema, i));
	check_normalised_text(schema);
	if (!topicdev_schema_type(schema, TOPICDEV_ENCODING_STRUCT, &type) &&
	    type.size <= MAX_STRUCT_SIZE)
		check_defaults(topicdev_schema_root(schema), &type);
	topicdev_schema_free(schema);
}

#endif
