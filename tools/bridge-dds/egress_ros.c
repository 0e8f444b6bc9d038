// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/clock.h"
#include "egress_ros.h"
#include "log.h"
#include "names.h"
#include "participant.h"
#include "settings.h"
#include "user_data.h"
#include "util/units.h"

/* A DDS timestamp has 31 bits for the seconds. */
#define MAX_DDS_TIME_NS ((uint64_t)INT32_MAX * NS_PER_SECOND)

/* The writers of closed publishers that are kept for their history, as the kernel keeps theirs. */
#define MAX_DEPARTED_WRITERS 32
#define NO_PUBLISHER 0
/* The time in which a bridge that has just started is expected to discover the existing readers. */
#define INITIAL_DISCOVERY_NS NS_PER_SECOND

struct ros_writer {
	struct ros_writer *next;
	uint64_t publisher_id; /* NO_PUBLISHER until a publisher's history needs this writer */
	struct endpoint endpoint;
};

struct ros_egress {
	struct egress base;
	struct ros_mapping mapping;
	uint32_t history;
	atomic_bool has_withheld_history;
	struct ros_writer *writers; /* most recently used first; base.writer is the first */
};

static struct ros_egress *to_ros_egress(struct egress *base)
{
	return (struct ros_egress *)base;
}

bool ros_open_writer(struct endpoint *writer, const struct ros_mapping *mapping, uint32_t history)
{
	char *dds_name = ros_name_from_topic(writer->topic);
	const struct endpoint_options options = {
		.dds_name = dds_name,
		.dds_type = mapping->dds_type,
		.type_hash = mapping->hash,
		.protects_volatile_readers = !settings_is_latched(writer->topic),
		.reliable = !settings_is_best_effort(writer->topic),
		.history = history,
	};
	bool opened = endpoint_open_writer(writer, &options);

	free(dds_name);
	return opened;
}

static void remove_writer(struct ros_writer **link)
{
	struct ros_writer *writer = *link;

	*link = writer->next;
	endpoint_close(&writer->endpoint);
	free(writer);
}

static void close_writers(struct egress *base)
{
	struct ros_egress *egress = to_ros_egress(base);

	while (egress->writers)
		remove_writer(&egress->writers);
	base->writer = NULL;
}

/* Makes @writer, which is in no list, the one that egress_write() uses. */
static void push_writer(struct ros_egress *egress, struct ros_writer *writer)
{
	if (egress->base.writer)
		dds_write_flush(egress->base.writer->entity);
	writer->next = egress->writers;
	egress->writers = writer;
	egress->base.writer = &writer->endpoint;
}

static bool add_writer(struct ros_egress *egress, uint64_t publisher_id)
{
	struct ros_writer *writer = check_alloc(calloc(1, sizeof(*writer)));

	writer->publisher_id = publisher_id;
	writer->endpoint.topic = egress->base.local->name;
	if (!ros_open_writer(&writer->endpoint, &egress->mapping, egress->history)) {
		free(writer);
		return false;
	}
	push_writer(egress, writer);
	return true;
}

static void trim_departed_writers(struct ros_egress *egress)
{
	uint64_t ids[STREAM_MAX_PUBLISHERS];
	size_t count = local_topic_list_publishers(egress->base.local, ids, STREAM_MAX_PUBLISHERS);
	size_t departed_count = 0;

	for (struct ros_writer **link = &egress->writers->next; *link;) {
		if (!contains_id(ids, count, (*link)->publisher_id) &&
		    ++departed_count > MAX_DEPARTED_WRITERS)
			remove_writer(link);
		else
			link = &(*link)->next;
	}
}

/* If a new writer cannot be opened, the publisher shares the current one. */
static void select_writer(struct ros_egress *egress, uint64_t publisher_id)
{
	struct ros_writer **link = &egress->writers, *writer;

	if (egress->writers->publisher_id == NO_PUBLISHER)
		egress->writers->publisher_id = publisher_id;
	while (*link && (*link)->publisher_id != publisher_id)
		link = &(*link)->next;
	writer = *link;
	if (!writer) {
		if (add_writer(egress, publisher_id))
			trim_departed_writers(egress);
	} else if (writer != egress->writers) {
		*link = writer->next;
		push_writer(egress, writer);
	}
}

/*
 * The writers survive a restart with the same type and history, because a volatile reader could miss
 * the first messages of a new writer.
 */
static bool begin_topic(struct egress *base)
{
	struct ros_egress *egress = to_ros_egress(base);
	struct ros_mapping mapping;
	bool is_valid = ros_mapping_init(&mapping, base->local->name, &base->topic->type);

	if (egress->writers && (!is_valid || egress->history != base->topic->history ||
				strcmp(mapping.dds_type, egress->mapping.dds_type) != 0 ||
				strcmp(mapping.hash, egress->mapping.hash) != 0))
		close_writers(base);
	ros_mapping_clear(&egress->mapping);
	egress->mapping = mapping;
	egress->history = base->topic->history;
	return is_valid && (egress->writers || add_writer(egress, NO_PUBLISHER));
}

static struct opaque_sample *convert_struct(struct egress *egress,
					    const struct stream_record *record)
{
	const struct topicdev_schema *schema = to_ros_egress(egress)->mapping.schema;
	struct opaque_sample *sample =
		opaque_sample_new(egress->writer->type, topicdev_cdr_size_max(schema));
	int size = topicdev_struct_to_cdr(schema, record->data, record->size, sample->bytes,
					  sample->size);

	if (size < 0) {
		log_warning(egress->local->name, "cannot convert a message to CDR: %s",
			    topicdev_last_error());
		ddsi_serdata_unref(&sample->base);
		return NULL;
	}
	opaque_sample_truncate(sample, size);
	return sample;
}

static struct opaque_sample *copy_cdr(struct egress *egress, const struct stream_record *record)
{
	const unsigned char *cdr = record->data;
	struct opaque_sample *sample;

	if (!has_cdr_header(cdr, record->size)) {
		log_warning(egress->local->name, "a message does not start with a CDR header");
		return NULL;
	}
	sample = opaque_sample_new(egress->writer->type, record->size);
	memcpy(sample->bytes, cdr, record->size);
	return sample;
}

void ros_warn_about_withheld_history(const char *topic)
{
	log_warning(topic,
		    "a transient-local ROS 2 subscriber gets only the history since a volatile one "
		    "joined; use --latched if the volatile one may receive old messages");
}

static bool is_volatile_ros_reader(const dds_builtintopic_endpoint_t *reader, const void *unused)
{
	dds_durability_kind_t durability = DDS_DURABILITY_VOLATILE;

	(void)unused;
	dds_qget_durability(reader->qos, &durability);
	return durability == DDS_DURABILITY_VOLATILE && !user_data_has_key(reader->qos, BRIDGE_KEY);
}

/* A DDS writer sends each sample to all of its readers, which cannot tell history from live ones. */
static bool may_send_history(struct egress *egress)
{
	if (settings_is_latched(egress->local->name))
		return true;
	egress_sleep_until(egress, participant.join_time_ns + INITIAL_DISCOVERY_NS);
	if (!endpoint_find_reader(egress->writer, is_volatile_ros_reader, NULL))
		return true;
	to_ros_egress(egress)->has_withheld_history = true;
	ros_warn_about_withheld_history(egress->local->name);
	return false;
}

bool ros_egress_has_withheld_history(struct egress *egress)
{
	return to_ros_egress(egress)->has_withheld_history;
}

static void send_records(struct egress *egress, const struct stream_record *records, size_t count,
			 bool is_history)
{
	if (is_history && !may_send_history(egress))
		return;
	for (const struct stream_record *record = records; record < records + count; record++) {
		uint64_t time_ns = record->time_ns;
		struct opaque_sample *sample;

		if (has_history_per_publisher(egress->topic))
			select_writer(to_ros_egress(egress), record->publisher_id);
		sample = to_ros_egress(egress)->mapping.is_struct ? convert_struct(egress, record) :
								    copy_cdr(egress, record);
		if (time_ns > MAX_DDS_TIME_NS)
			time_ns = get_realtime_ns();
		if (sample)
			egress_write(egress, sample, time_ns, 1);
		else
			egress->local->stats.lost_out++;
	}
}

static void destroy_egress(struct egress *egress)
{
	ros_mapping_clear(&to_ros_egress(egress)->mapping);
	free(egress);
}

static const struct egress_ops ros_ops = {
	.begin_topic = begin_topic,
	.send_records = send_records,
	.close_writers = close_writers,
	.destroy = destroy_egress,
};

struct egress *ros_egress_start(struct local_topic *local, bool sends_history)
{
	struct ros_egress *egress = check_alloc(malloc(sizeof(*egress)));

	*egress = (struct ros_egress){
		.base = { .ops = &ros_ops, .local = local, .sends_history = sends_history },
	};
	return egress_start(&egress->base) ? &egress->base : NULL;
}
