// SPDX-License-Identifier: MIT
/*
 * A conversion has up to three steps: from a plain struct to CDR, from CDR of one definition to CDR
 * of another, and from CDR to a plain struct.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include <topicdev/convert.h>

#include "base/error.h"
#include "convert_cdr.h"
#include "msg_type.h"

#define BUFFER_ALIGNMENT 16

/* Widening int8 to float64 multiplies the size of an array by this. */
#define MAX_GROWTH_FACTOR 8

struct buffer {
	void *data;
	size_t capacity;
};

struct topicdev_converter {
	struct td_msg_type source;
	struct td_msg_type target;
	struct td_field_map *maps; /* NULL if only the encodings differ */
	struct buffer source_cdr;
	struct buffer target_cdr;
};

int topicdev_converter_create(struct topicdev_converter **converter,
			      const struct topicdev_type *source_type,
			      const struct topicdev_type *target_type)
{
	struct topicdev_converter *created = calloc(1, sizeof(*created));
	int err;

	*converter = NULL;
	if (!created)
		return td_fail_no_memory();
	err = td_parse_msg_type(&created->source, source_type);
	err = err ?: td_parse_msg_type(&created->target, target_type);
	if (!err) {
		const struct topicdev_definition *source =
			topicdev_schema_root(created->source.schema);
		const struct topicdev_definition *target =
			topicdev_schema_root(created->target.schema);

		if (source->hash != target->hash ||
		    created->source.is_struct == created->target.is_struct)
			err = td_create_field_maps(&created->maps, source, target);
	}
	if (err)
		topicdev_converter_free(created);
	else
		*converter = created;
	return err;
}

void topicdev_converter_free(struct topicdev_converter *converter)
{
	if (!converter)
		return;
	td_free_field_maps(converter->maps);
	topicdev_schema_free(converter->source.schema);
	topicdev_schema_free(converter->target.schema);
	free(converter->source_cdr.data);
	free(converter->target_cdr.data);
	free(converter);
}

/* Does not preserve the contents. */
static int reserve_capacity(struct buffer *buffer, size_t capacity)
{
	if (buffer->data && buffer->capacity >= capacity)
		return 0;
	free(buffer->data);
	capacity = roundup(capacity, BUFFER_ALIGNMENT);
	buffer->data = aligned_alloc(BUFFER_ALIGNMENT, capacity);
	buffer->capacity = buffer->data ? capacity : 0;
	return buffer->data ? 0 : td_fail_no_memory();
}

static int encode_struct(const struct topicdev_schema *schema, const void *value, size_t size,
			 struct buffer *output)
{
	int err = reserve_capacity(output, topicdev_cdr_size_max(schema));

	return err ?: topicdev_struct_to_cdr(schema, value, size, output->data, output->capacity);
}

static int decode_struct(const struct topicdev_schema *schema, const void *cdr, size_t size,
			 struct buffer *output)
{
	int err = reserve_capacity(output, topicdev_schema_root(schema)->size);

	return err ?: topicdev_cdr_to_struct(schema, cdr, size, output->data, output->capacity);
}

/* The size of the result is not known in advance, so this retries with a larger buffer. */
static int convert_definition(struct td_field_map *maps, const void *cdr, size_t size,
			      struct buffer *output)
{
	uint64_t limit =
		MIN(MAX_GROWTH_FACTOR * (uint64_t)size + TOPICDEV_SCHEMA_MAX_SIZE, INT_MAX);
	uint64_t capacity = size + size / 8ULL + 64;

	for (;;) {
		int ret = reserve_capacity(output, MIN(capacity, limit));

		ret = ret ?: td_convert_cdr(maps, cdr, size, output->data, output->capacity);
		if (ret != -ENOBUFS)
			return ret;
		if (output->capacity >= limit)
			return td_fail(EMSGSIZE, "the converted message exceeds %llu bytes",
				       (unsigned long long)limit);
		capacity = 2ULL * output->capacity;
	}
}

static int run_steps(struct topicdev_converter *converter, const void *data, size_t size,
		     struct buffer *output)
{
	bool is_target_struct = converter->target.is_struct;
	int ret;

	if (converter->source.is_struct) {
		if (!converter->maps)
			return encode_struct(converter->source.schema, data, size, output);
		ret = encode_struct(converter->source.schema, data, size, &converter->source_cdr);
		if (ret < 0)
			return ret;
		data = converter->source_cdr.data;
		size = ret;
	}
	if (converter->maps) {
		ret = convert_definition(converter->maps, data, size,
					 is_target_struct ? &converter->target_cdr : output);
		if (ret < 0 || !is_target_struct)
			return ret;
		data = converter->target_cdr.data;
		size = ret;
	}
	return decode_struct(converter->target.schema, data, size, output);
}

int topicdev_convert(struct topicdev_converter *converter, const void *data, size_t size,
		     void **buffer, size_t *capacity)
{
	struct buffer output = { *buffer, *capacity };
	int ret = run_steps(converter, data, size, &output);

	*buffer = output.data;
	*capacity = output.capacity;
	return ret;
}
