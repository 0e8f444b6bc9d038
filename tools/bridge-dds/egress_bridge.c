// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "cli/stop.h"
#include "egress_bridge.h"
#include "instance.h"
#include "names.h"
#include "settings.h"
#include "util/alloc.h"
#include "util/units.h"

/* Queued messages are packed into samples of up to this size, which fit in one datagram. */
#define MAX_PACKED_BYTES 13000

/*
 * A larger message is fragmented. Cyclone applies flow control only between samples, so one large
 * sample would overflow the receiver's socket buffer, and much of it would be retransmitted.
 */
#define FRAGMENT_BYTES (64U << 10)

/* A best-effort stream may lose its offer, so the offer is repeated with exponential backoff. */
#define MIN_OFFER_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_OFFER_INTERVAL_NS NS_PER_SECOND

static struct bridge_egress *to_bridge_egress(struct egress *base)
{
	return (struct bridge_egress *)base;
}

static struct stream_header make_next_header(struct bridge_egress *egress, enum stream_kind kind)
{
	return (struct stream_header){ .kind = kind,
				       .host_id = instance_host_id,
				       .topic_id = egress->base.topic->id,
				       .stream_id = egress->stream_id,
				       .sample_number = ++egress->sample_count };
}

static void open_stream(struct egress *base)
{
	struct bridge_egress *egress = to_bridge_egress(base);
	char *dds_name = stream_name_from_topic(base->local->name);
	const struct endpoint_options options = {
		.dds_name = dds_name,
		.dds_type = STREAM_TYPE,
		.partition = egress->partition,
		.reliable = egress->reliable,
	};

	egress->stream_id = topicdev_now_ns();
	egress->writer.topic = base->local->name;
	base->writer = &egress->writer;
	endpoint_open_writer(base->writer, &options);
	free(dds_name);
}

static bool begin_topic(struct egress *base)
{
	struct bridge_egress *egress = to_bridge_egress(base);

	egress->offered = false;
	egress->end_sequence = 0;
	return base->writer->entity;
}

static struct opaque_sample *pack_offer(struct egress *base, const struct stream_header *header)
{
	uint64_t ids[STREAM_MAX_PUBLISHERS];
	struct topicdev_topic contract = *base->topic;
	size_t count = 0;

	/* A stream that omits messages by design must not be offered to a blocking subscriber. */
	if (!to_bridge_egress(base)->reliable || base->rate_interval_ns)
		contract.allow_blocking = false;
	if (has_history_per_publisher(base->topic))
		count = local_topic_list_publishers(base->local, ids, STREAM_MAX_PUBLISHERS);
	return stream_pack_offer(base->writer->type, header, &contract, ids, count);
}

static void send_control_sample(struct bridge_egress *egress, enum stream_kind kind)
{
	struct stream_header header = make_next_header(egress, kind);
	struct egress *base = &egress->base;
	struct opaque_sample *sample;

	egress->offered = kind == STREAM_OFFER;
	header.trailer = egress->end_sequence;
	sample = egress->offered ? pack_offer(base, &header) :
				   stream_pack(base->writer->type, &header, NULL);
	egress_write(base, sample, get_realtime_ns(), 0);
	dds_write_flush(base->writer->entity);
}

static void send_offer_if_due(struct bridge_egress *egress)
{
	if (!egress->offered)
		egress->offer_interval_ns = MIN_OFFER_INTERVAL_NS;
	else if (egress->reliable || get_monotonic_ns() < egress->next_offer_ns)
		return;
	else if (egress->offer_interval_ns < MAX_OFFER_INTERVAL_NS)
		egress->offer_interval_ns *= 2;
	send_control_sample(egress, STREAM_OFFER);
	egress->next_offer_ns =
		egress->reliable ? NO_DEADLINE : get_monotonic_ns() + egress->offer_interval_ns;
}

/* The message is counted in the statistics when its last fragment is written. */
static void send_fragments(struct egress *base, struct stream_header header,
			   const struct stream_record *record)
{
	struct stream_layout layout;
	bool written = true, is_last = false;

	stream_init_layout(&layout, &header, record);
	header.kind = STREAM_FRAGMENT;
	header.record_count = 0;
	for (uint32_t offset = 0; written && !is_last; offset += FRAGMENT_BYTES) {
		uint32_t size = MIN(layout.size - offset, FRAGMENT_BYTES);
		struct opaque_sample *fragment =
			stream_pack_fragment(base->writer->type, &header, &layout, offset, size);

		is_last = offset + size == layout.size;
		written = egress_write(base, fragment, get_realtime_ns(), is_last);
	}
	if (!is_last)
		base->local->stats.lost_out++;
}

/* Returns how many of @records go into the next sample, which is at least 1. */
static uint32_t count_packable_records(const struct stream_record *records, size_t count,
				       bool split_by_publisher)
{
	size_t size = stream_get_record_size(records);
	uint32_t packable;

	for (packable = 1; packable < count; packable++) {
		size += stream_get_record_size(&records[packable]);
		if (size > MAX_PACKED_BYTES ||
		    (split_by_publisher && records[packable].publisher_id != records->publisher_id))
			break;
	}
	return packable;
}

static void send_records(struct egress *base, const struct stream_record *records, size_t count,
			 bool is_history)
{
	struct bridge_egress *egress = to_bridge_egress(base);
	bool split_by_publisher = has_history_per_publisher(base->topic);
	struct stream_header header;

	send_offer_if_due(egress);
	egress->end_sequence = records[count - 1].sequence + 1;
	for (; count; records += header.record_count, count -= header.record_count) {
		header = make_next_header(egress, is_history ? STREAM_HISTORY : STREAM_LIVE);
		header.record_count = count_packable_records(records, count, split_by_publisher);
		header.trailer = split_by_publisher ? records->publisher_id : 0;
		if (records->size > FRAGMENT_BYTES)
			send_fragments(base, header, records);
		else
			egress_write(base, stream_pack(base->writer->type, &header, records),
				     get_realtime_ns(), header.record_count);
	}
}

static int64_t handle_idle(struct egress *base, bool has_publisher, bool peers_changed)
{
	struct bridge_egress *egress = to_bridge_egress(base);

	/* The offer lists the publishers of such a topic. */
	if (has_publisher && peers_changed && has_history_per_publisher(base->topic))
		egress->offered = false;
	if (has_publisher)
		send_offer_if_due(egress);
	else if (egress->offered)
		send_control_sample(egress, STREAM_WITHDRAW);
	return egress->offered ? egress->next_offer_ns : NO_DEADLINE;
}

static bool is_paused(struct egress *base)
{
	return discovery_is_reader_paused(to_bridge_egress(base)->reader_handle);
}

static void end_topic(struct egress *base)
{
	struct bridge_egress *egress = to_bridge_egress(base);

	if (egress->offered)
		send_control_sample(egress, STREAM_END);
}

static void close_stream(struct egress *base)
{
	endpoint_close(base->writer);
}

static void destroy_egress(struct egress *base)
{
	free(to_bridge_egress(base)->partition);
	free(base);
}

static const struct egress_ops bridge_ops = {
	.keeps_device_time = true,
	.init = open_stream,
	.begin_topic = begin_topic,
	.send_records = send_records,
	.handle_idle = handle_idle,
	.is_paused = is_paused,
	.end_topic = end_topic,
	.close_writers = close_stream,
	.destroy = destroy_egress,
};

struct bridge_egress *bridge_egress_start(struct local_topic *local,
					  const struct remote_endpoint *reader)
{
	struct bridge_egress *egress = check_alloc(malloc(sizeof(*egress)));

	*egress = (struct bridge_egress){
		.base = { .ops = &bridge_ops, .local = local, .sends_history = true },
		.reader_handle = reader->handle,
		.partition = check_alloc(strdup(reader->partition)),
		.reliable = reader->qos & QOS_RELIABLE && !settings_is_best_effort(local->name),
	};
	egress->base.blocking_is_requested = reader->is_blocking && egress->reliable;
	return egress_start(&egress->base) ? egress : NULL;
}
