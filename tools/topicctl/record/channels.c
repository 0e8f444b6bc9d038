// SPDX-License-Identifier: MIT
#include "channels.h"
#include "cli/report.h"
#include "discovery.h"
#include "publisher_index.h"
#include "util/frame_notice.h"
#include "util/units.h"

/* A device time that converts to further than this from its publish time gets a new offset. */
#define MAX_DEVICE_TIME_ERROR_NS (10 * NS_PER_SECOND)
/* Each offset needs a channel, and a device clock may jump at every message. */
#define MAX_DEVICE_OFFSETS 64

struct channel_entry {
	struct channel_variant variant;
	int id; /* or -1 */
};

static enum bag_wrapper get_wrapper(const struct topic_channels *channels,
				    const struct channel_table *table,
				    const struct channel_variant *variant)
{
	return variant->is_fallback && !table->is_native ? BAG_BYTES_WRAPPER : channels->wrapper;
}

static int write_channel(const struct topic_channels *channels, struct channel_table *table,
			 const struct channel_variant *variant)
{
	struct ros_conversion conversion = { get_wrapper(channels, table, variant),
					     variant->is_fallback };
	struct contract_channel native;
	int id;

	contract_build_channel(&native, channels->topic, variant);
	id = table->is_native ? mcap_writer_add_channel(table->writer, &native.channel) :
				ros_channel_add(table->writer, &native.channel, conversion);
	if (id >= 0) {
		char *key = contract_format_latch_key(&native.channel);

		mcap_writer_latch_channel(table->writer, id, key, channels->topic->history);
		free(key);
	}
	contract_channel_free(&native);
	return id;
}

static int add_channel(struct topic_channels *channels, struct channel_table *table,
		       const struct channel_variant *variant)
{
	int id = write_channel(channels, table, variant);

	if (id < 0)
		report_unreadable_topic(channels->stats, "the file already has 65,535 channels");
	else if ((size_t)id > buffer_count(&table->stats, void *))
		*buffer_append(&table->stats, struct topic_stats *) = channels->stats;
	*buffer_append(&channels->channels, struct channel_entry) =
		(struct channel_entry){ *variant, id };
	return id;
}

static bool is_same_variant(const struct channel_variant *a, const struct channel_variant *b)
{
	return a->publisher_index == b->publisher_index && a->is_fallback == b->is_fallback &&
	       a->has_clock_offset == b->has_clock_offset &&
	       a->clock_offset_ns == b->clock_offset_ns;
}

/* Returns the ID of the channel for @variant, which is added if it is new, or -1. */
static int get_channel_id(struct topic_channels *channels, struct channel_table *table,
			  const struct channel_variant *variant)
{
	const struct channel_entry *entries =
		buffer_items(&channels->channels, struct channel_entry);

	for (size_t i = 0; i < buffer_count(&channels->channels, struct channel_entry); i++)
		if (is_same_variant(&entries[i].variant, variant))
			return entries[i].id;
	return add_channel(channels, table, variant);
}

static struct channel_variant get_default_variant(const struct topic_channels *channels,
						  const struct channel_table *table)
{
	bool is_monotonic = channels->topic->clock == TOPICDEV_CLOCK_MONOTONIC;

	return (struct channel_variant){
		.schema = channels->schema,
		.has_clock_offset = is_monotonic,
		.clock_offset_ns = is_monotonic ? table->wall_offset_ns : 0,
	};
}

void topic_channels_init(struct topic_channels *channels, struct channel_table *table,
			 struct topicdev_topic *topic, struct topic_stats *stats)
{
	struct channel_variant variant;
	struct contract_channel native;

	channels->topic = topic;
	channels->stats = stats;
	channels->schema = contract_parse_schema(&topic->type);
	channels->is_struct =
		channels->schema && !strcmp(topic->type.encoding, TOPICDEV_ENCODING_STRUCT);
	variant = get_default_variant(channels, table);
	contract_build_channel(&native, topic, &variant);
	if (!table->is_native && !is_viewer_encoding(native.channel.encoding))
		channels->wrapper = ros_channel_choose_wrapper(&native.channel);
	contract_channel_free(&native);
	add_channel(channels, table, &variant);
}

void topic_channels_free(struct topic_channels *channels)
{
	topicdev_schema_free(channels->schema);
	buffer_free(&channels->channels);
	buffer_free(&channels->device_offsets);
	free(channels->topic);
}

static void report_invalid_message(struct topic_channels *channels, const char *cause)
{
	if (!channels->has_invalid_messages)
		report_notice("%s has messages that other tools will not decode: %s",
			      channels->stats->topic, cause);
	channels->has_invalid_messages = true;
}

/* Returns false, leaving *@data unchanged, if the struct violates its schema. */
static bool convert_struct(struct topic_channels *channels, struct buffer *buffer,
			   struct span *data)
{
	size_t capacity = topicdev_cdr_size_max(channels->schema);
	uint8_t *cdr = buffer_reserve(buffer, capacity);
	int size = topicdev_struct_to_cdr(channels->schema, data->data, data->size, cdr, capacity);

	if (size >= 0) {
		*data = make_span(cdr, size);
		return true;
	}
	report_invalid_message(channels, topicdev_last_error());
	return false;
}

/*
 * Returns an offset that converts @device_time to about @unix_time. Reusing an offset preserves the
 * device's intervals exactly. A new one is needed after the device restarts or drifts far.
 */
static int64_t choose_device_offset(struct topic_channels *channels, uint64_t device_time,
				    uint64_t unix_time)
{
	const int64_t *offsets = buffer_items(&channels->device_offsets, int64_t);
	size_t count = buffer_count(&channels->device_offsets, int64_t);
	int64_t exact_offset = (int64_t)(unix_time - device_time);

	for (size_t i = count; i--;) {
		int64_t error_ns = (int64_t)(device_time + offsets[i] - unix_time);

		if (error_ns >= -MAX_DEVICE_TIME_ERROR_NS && error_ns <= MAX_DEVICE_TIME_ERROR_NS)
			return offsets[i];
	}
	if (count == MAX_DEVICE_OFFSETS)
		return offsets[count - 1];
	*buffer_append(&channels->device_offsets, int64_t) = exact_offset;
	return exact_offset;
}

bool convert_message(struct topic_channels *channels, struct channel_table *table,
		     const struct topicdev_message *input, uint64_t unix_time,
		     struct mcap_message *output, enum bag_wrapper *wrapper)
{
	struct channel_variant variant = get_default_variant(channels, table);
	const struct topicdev_topic *topic = channels->topic;
	size_t metadata_size;
	int id;

	if (needs_frame_notice(input, &channels->has_reported_frames, &metadata_size))
		report_notice("%s " APPENDED_PLANES_NOTICE, channels->stats->topic, metadata_size);
	output->data = make_span(input->data, input->size);
	/* Converting a struct would drop the planes that follow it. */
	if (channels->is_struct &&
	    (get_appended_frame(input) || !convert_struct(channels, &table->cdr, &output->data))) {
		variant.schema = NULL;
		variant.is_fallback = true;
	} else if (!bag_can_wrap(channels->wrapper, output->data)) {
		report_invalid_message(channels, "the text is not UTF-8, or contains a NUL byte");
		variant.is_fallback = true;
	}
	*wrapper = get_wrapper(channels, table, &variant);
	if (topic->multi_publisher && topic->history)
		variant.publisher_index = get_publisher_index(channels->stats, input);
	if (topic->clock == TOPICDEV_CLOCK_DEVICE && input->source_time_ns) {
		variant.has_clock_offset = true;
		variant.clock_offset_ns =
			choose_device_offset(channels, input->source_time_ns, unix_time);
	}

	id = get_channel_id(channels, table, &variant);
	output->channel_id = id;
	output->sequence = input->sequence;
	output->log_time = unix_time;
	output->publish_time =
		input->source_time_ns ? input->source_time_ns + variant.clock_offset_ns : unix_time;
	return id >= 0;
}

void channel_table_count_discarded(const struct channel_table *table)
{
	struct topic_stats **stats = buffer_items(&table->stats, struct topic_stats *);

	mcap_writer_drain(table->writer);
	for (size_t i = 0; i < buffer_count(&table->stats, void *); i++) {
		uint64_t discarded_count = mcap_writer_count_discarded(table->writer, i + 1);

		stats[i]->message_count -= discarded_count;
		stats[i]->lost_count += discarded_count;
	}
}

void channel_table_free(struct channel_table *table)
{
	buffer_free(&table->stats);
	buffer_free(&table->cdr);
}
