// SPDX-License-Identifier: MIT
#include "definitions.h"

/* Transfers ownership of @memory to @reader, and returns @memory. */
static void *track_allocation(struct mcap_reader *reader, void *memory, size_t size)
{
	reader->definition_bytes += size;
	*buffer_append(&reader->allocations, void *) = check_alloc(memory);
	return memory;
}

const char *mcap_copy_string(struct mcap_reader *reader, struct span bytes)
{
	return track_allocation(reader, span_strdup(bytes), bytes.size);
}

static struct span copy_span(struct mcap_reader *reader, struct span bytes)
{
	return make_span(mcap_copy_string(reader, bytes), bytes.size);
}

static struct mcap_schema *create_schema(struct mcap_reader *reader, struct span name,
					 struct span encoding, struct span data)
{
	struct mcap_schema *schema =
		track_allocation(reader, malloc(sizeof(*schema)), sizeof(*schema));

	schema->name = mcap_copy_string(reader, name);
	schema->encoding = mcap_copy_string(reader, encoding);
	schema->data = copy_span(reader, data);
	return schema;
}

const struct mcap_schema *mcap_copy_schema(struct mcap_reader *reader,
					   const struct mcap_schema *schema)
{
	if (reader->definition_bytes > MCAP_MAX_RECORD_SIZE)
		return NULL;
	return create_schema(reader, make_string_span(schema->name),
			     make_string_span(schema->encoding), schema->data);
}

static bool is_valid_name(struct span bytes)
{
	return !memchr(bytes.data, '\0', bytes.size);
}

static const char *add_schema(struct mcap_reader *reader, struct span body)
{
	uint16_t id = take_uint(&body, 2);
	struct span name = take_prefixed(&body);
	struct span encoding = take_prefixed(&body);
	struct span data = take_prefixed(&body);
	struct mcap_schema *schema = id_table_get(&reader->schemas_by_id, id);

	if (body.overrun || !is_valid_name(name) || !is_valid_name(encoding))
		return "malformed Schema record";
	if (!id)
		return NULL;
	if (schema) {
		bool is_identical = span_equals(name, schema->name) &&
				    span_equals(encoding, schema->encoding) &&
				    !span_compare(data, schema->data);

		return is_identical ? NULL : "two different schemas have the same ID";
	}

	id_table_set(&reader->schemas_by_id, id, create_schema(reader, name, encoding, data));
	return NULL;
}

static const char *add_channel(struct mcap_reader *reader, struct span body)
{
	uint16_t id = take_uint(&body, 2);
	uint16_t schema_id = take_uint(&body, 2);
	struct span topic = take_prefixed(&body);
	struct span encoding = take_prefixed(&body);
	struct span metadata = take_prefixed(&body);
	struct mcap_stream *stream = mcap_reader_find_stream(reader, id);

	if (body.overrun || !is_valid_name(topic) || !is_valid_name(encoding) ||
	    !map_is_valid(metadata))
		return "malformed Channel record";
	if (stream) {
		/* Ignore the metadata: some writers reorder its entries in each copy. */
		bool is_identical = schema_id == stream->schema_id &&
				    span_equals(topic, stream->channel.topic) &&
				    span_equals(encoding, stream->channel.encoding);

		return is_identical ? NULL : "two different channels have the same ID";
	}

	stream = track_allocation(reader, calloc(1, sizeof(*stream)), sizeof(*stream));
	stream->id = id;
	stream->schema_id = schema_id;
	stream->channel.topic = mcap_copy_string(reader, topic);
	stream->channel.encoding = mcap_copy_string(reader, encoding);
	stream->channel.metadata = copy_span(reader, metadata);
	id_table_set(&reader->streams_by_id, id, stream);
	*buffer_append(&reader->streams, struct mcap_stream *) = stream;
	return NULL;
}

const char *mcap_add_definition(struct mcap_reader *reader, uint8_t opcode, struct span body)
{
	if (reader->definition_bytes > MCAP_MAX_RECORD_SIZE)
		return "schemas and channels exceed the limit of 256 MiB";
	return opcode == MCAP_SCHEMA ? add_schema(reader, body) : add_channel(reader, body);
}

const struct mcap_stream *mcap_resolve_schemas(struct mcap_reader *reader)
{
	const struct mcap_stream *unresolved = NULL;

	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++) {
		struct mcap_stream *stream = mcap_reader_get_stream(reader, i);

		stream->channel.schema = id_table_get(&reader->schemas_by_id, stream->schema_id);
		stream->stored_channel = stream->channel;
		if (stream->schema_id && !stream->channel.schema)
			unresolved = stream;
	}
	return unresolved;
}

void mcap_free_definitions(struct mcap_reader *reader)
{
	for (size_t i = 0; i < buffer_count(&reader->allocations, void *); i++)
		free(buffer_items(&reader->allocations, void *)[i]);
	buffer_free(&reader->allocations);
	buffer_free(&reader->streams);
	buffer_free(&reader->streams_by_id);
	buffer_free(&reader->schemas_by_id);
}
