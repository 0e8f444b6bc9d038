// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <yaml.h>

#include "channel_keys.h"
#include "mcap/reader.h"
#include "metadata.h"
#include "metadata_writer.h"
#include "qos.h"

/* The first version with custom_data. Its QoS profiles are a string, which every release reads. */
#define METADATA_VERSION 6

struct topic {
	struct buffer key; /* the values of topic_keys, each after its length */
	uint64_t message_count;
};

static const char *const topic_keys[] = { "name", "type", "serialization_format", BAG_QOS_KEY };

struct description {
	yaml_document_t document;
	bool has_failed;
	int paths, files; /* sequence nodes */
	struct mcap_time_range time_range;
	void *topic_tree;
	struct buffer topics; /* of struct topic *, in order of first appearance */
};

/* Adds @node to the mapping @parent under @key, or with a NULL @key to the sequence @parent. */
static int add_node(struct description *description, int parent, const char *key, int node)
{
	yaml_document_t *document = &description->document;
	int key_node = key ? yaml_document_add_scalar(document, NULL, (const yaml_char_t *)key, -1,
						      YAML_PLAIN_SCALAR_STYLE) :
			     -1;

	description->has_failed |= !parent || !key_node || !node;
	if (!description->has_failed)
		description->has_failed =
			key ? !yaml_document_append_mapping_pair(document, parent, key_node, node) :
			      !yaml_document_append_sequence_item(document, parent, node);
	return node;
}

static int add_mapping(struct description *description, int parent, const char *key)
{
	return add_node(
		description, parent, key,
		yaml_document_add_mapping(&description->document, NULL, YAML_BLOCK_MAPPING_STYLE));
}

static int add_sequence(struct description *description, int parent, const char *key)
{
	return add_node(description, parent, key,
			yaml_document_add_sequence(&description->document, NULL,
						   YAML_BLOCK_SEQUENCE_STYLE));
}

static void add_scalar(struct description *description, int parent, const char *key,
		       struct span text, yaml_scalar_style_t style)
{
	add_node(description, parent, key,
		 yaml_document_add_scalar(&description->document, NULL, text.data, (int)text.size,
					  style));
}

static void add_string(struct description *description, int parent, const char *key,
		       const char *text)
{
	add_scalar(description, parent, key, make_string_span(text),
		   YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static void add_number(struct description *description, int parent, const char *key,
		       uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	add_scalar(description, parent, key, make_string_span(text), YAML_PLAIN_SCALAR_STYLE);
}

static void add_time_range(struct description *description, int parent,
			   struct mcap_time_range range)
{
	add_number(description, add_mapping(description, parent, "starting_time"),
		   "nanoseconds_since_epoch", range.start);
	add_number(description, add_mapping(description, parent, "duration"), "nanoseconds",
		   range.end - range.start);
	add_number(description, parent, "message_count", range.message_count);
}

static int compare_topics(const void *a, const void *b)
{
	return span_compare(make_buffer_span(&((const struct topic *)a)->key),
			    make_buffer_span(&((const struct topic *)b)->key));
}

static void free_topic(void *topic)
{
	buffer_free(&((struct topic *)topic)->key);
	free(topic);
}

static void count_stream(struct description *description, const struct mcap_stream *stream)
{
	struct topic *new_topic = check_alloc(calloc(1, sizeof(*new_topic))), *topic;
	const struct mcap_channel *channel = &stream->channel;
	struct span qos;

	put_string(&new_topic->key, channel->topic);
	put_string(&new_topic->key, channel->schema ? channel->schema->name : "");
	put_string(&new_topic->key, channel->encoding);
	bag_put_numeric_qos(&new_topic->key, map_find(channel->metadata, BAG_QOS_KEY, &qos) ?
						     qos :
						     make_span("", 0));
	topic = *(struct topic **)check_alloc(
		tsearch(new_topic, &description->topic_tree, compare_topics));
	if (topic == new_topic)
		*buffer_append(&description->topics, struct topic *) = topic;
	else
		free_topic(new_topic);
	topic->message_count += stream->message_count;
}

static void add_file(struct description *description, const char *path)
{
	struct mcap_reader *reader;
	int file;

	if (mcap_reader_open(&reader, path, MCAP_TRUST_INDEX, NULL))
		return;
	add_string(description, description->paths, NULL, basename(path));
	file = add_mapping(description, description->files, NULL);
	add_string(description, file, "path", basename(path));
	add_time_range(description, file, reader->time_range);
	mcap_time_range_merge(&description->time_range, reader->time_range);
	for (size_t i = 0; i < mcap_reader_count_streams(reader); i++)
		count_stream(description, mcap_reader_get_stream(reader, i));
	mcap_reader_close(reader);
}

static void add_topics(struct description *description, int parent)
{
	int list = add_sequence(description, parent, "topics_with_message_count");

	for (size_t i = 0; i < buffer_count(&description->topics, struct topic *); i++) {
		const struct topic *topic = buffer_items(&description->topics, struct topic *)[i];
		int entry = add_mapping(description, list, NULL);
		int metadata = add_mapping(description, entry, "topic_metadata");
		struct span values = make_buffer_span(&topic->key);

		for (size_t k = 0; k < sizeof(topic_keys) / sizeof(*topic_keys); k++)
			add_scalar(description, metadata, topic_keys[k], take_prefixed(&values),
				   YAML_DOUBLE_QUOTED_SCALAR_STYLE);
		add_number(description, entry, "message_count", topic->message_count);
	}
}

static void build_description(struct description *description,
			      const struct mcap_writer_options *options, unsigned int file_count)
{
	int root =
		yaml_document_add_mapping(&description->document, NULL, YAML_BLOCK_MAPPING_STYLE);
	int bag = add_mapping(description, root, "rosbag2_bagfile_information");

	add_number(description, bag, "version", METADATA_VERSION);
	add_string(description, bag, "storage_identifier", "mcap");
	add_string(description, bag, "compression_format", "");
	add_string(description, bag, "compression_mode", "");
	add_string(description, add_mapping(description, bag, "custom_data"), BAG_RECORDING_KEY,
		   basename(options->path));
	description->paths = add_sequence(description, bag, "relative_file_paths");
	description->files = add_sequence(description, bag, "files");
	for (unsigned int i = 0; i < file_count; i++) {
		char *path = mcap_format_file_path(options, i);

		add_file(description, path);
		free(path);
	}
	add_time_range(description, bag, description->time_range);
	add_topics(description, bag);
}

const char *bag_write_metadata(FILE *output, const struct mcap_writer_options *options,
			       unsigned int file_count)
{
	struct description description = {};
	const char *error = NULL;
	yaml_emitter_t emitter;

	if (!yaml_document_initialize(&description.document, NULL, NULL, NULL, true, true) ||
	    !yaml_emitter_initialize(&emitter))
		exit_out_of_memory();
	build_description(&description, options, file_count);
	yaml_emitter_set_output_file(&emitter, output);
	yaml_emitter_set_width(&emitter, -1);
	yaml_emitter_set_unicode(&emitter, true);
	/* yaml_emitter_dump() deletes the document. */
	if (description.has_failed) {
		yaml_document_delete(&description.document);
		error = "a name is not UTF-8";
	} else if (!yaml_emitter_dump(&emitter, &description.document) ||
		   !yaml_emitter_close(&emitter) || !yaml_emitter_flush(&emitter) ||
		   fflush(output)) {
		error = strerror(errno);
	}
	yaml_emitter_delete(&emitter);
	tdestroy(description.topic_tree, free_topic);
	buffer_free(&description.topics);
	return error;
}
