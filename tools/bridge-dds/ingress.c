// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/clock.h"
#include "endpoint.h"
#include "flow_control.h"
#include "ingress.h"
#include "ingress_bridge.h"
#include "ingress_ros.h"
#include "log.h"
#include "names.h"
#include "participant.h"
#include "reassembly.h"
#include "ros_writer_table.h"
#include "settings.h"

#define RESERVE_BYTES (64 << 20)

enum ingress_event_kind {
	EVENT_STREAM_SAMPLE,
	EVENT_STREAM_WRITER_REMOVED,
	EVENT_ROS_SAMPLE,
	EVENT_ROS_WRITER_REMOVED,
	EVENT_ROS_STARTED,
	EVENT_ROS_STOPPED,
	EVENT_REFRESH,
};

struct ingress_event {
	struct ingress_event *next;
	enum ingress_event_kind kind;
	struct opaque_sample *sample; /* or NULL */
	uint64_t writer;
	bool is_durable; /* for EVENT_ROS_SAMPLE: the writer is transient-local */
	uint32_t history_index; /* for EVENT_ROS_SAMPLE: see struct sample_status */
	uint32_t history; /* for EVENT_ROS_STARTED */
	char *dds_type; /* for EVENT_ROS_STARTED */
};

struct ingress {
	struct local_topic *local;
	pthread_t thread;
	bool best_effort;

	/* Used by the main thread */
	struct endpoint stream_reader;
	bool stream_reliable;
	struct endpoint ros_readers[QOS_COMBINATIONS];
	char *ros_dds_type;

	/* Used by the callbacks of stream_reader, which Cyclone serializes */
	struct reassembly *reassemblies;

	struct flow_control flow_control;
	struct ros_writer_table ros_writer_table;

	/* The event queue */
	pthread_mutex_t lock;
	pthread_cond_t not_empty;
	struct ingress_event *head, **tail;
	atomic_size_t queued_bytes;
	atomic_bool refresh_queued;

	/* Used by the ingress thread, except for their atomic members */
	struct proxy_group proxies;
	struct bridge_sources bridge_sources;
	struct ros_source *ros_source;
};

static size_t get_queued_size(const struct opaque_sample *sample)
{
	return sample ? sizeof(struct ingress_event) + sizeof(*sample) + sample->size : 0;
}

static void enqueue_event(struct ingress *ingress, struct ingress_event content)
{
	struct ingress_event *event = check_alloc(malloc(sizeof(*event)));

	*event = content;
	if (event->sample)
		ddsi_serdata_ref(&event->sample->base);
	ingress->queued_bytes += get_queued_size(event->sample);
	pthread_mutex_lock(&ingress->lock);
	*ingress->tail = event;
	ingress->tail = &event->next;
	pthread_mutex_unlock(&ingress->lock);
	pthread_cond_signal(&ingress->not_empty);
}

/*
 * A full queue rejects messages. Control samples are essential, so they have a higher limit. So do
 * the messages for a blocking subscriber that arrive before their sender has paused.
 */
static void enqueue_stream_sample(struct ingress *ingress, struct opaque_sample *sample,
				  uint64_t writer)
{
	struct stream_header header;
	struct stream_reader reader;
	uint64_t hard_limit = 2 * dds_options.queue_bytes + RESERVE_BYTES;

	if (ingress->queued_bytes >=
	    (ingress->flow_control.is_blocking ? hard_limit : dds_options.queue_bytes)) {
		if (!stream_read_header(&reader, sample, &header))
			return;
		ingress->local->stats.lost_in += header.record_count;
		ingress->bridge_sources.rejected_count += header.record_count;
		if (header.record_count || ingress->queued_bytes >= hard_limit + RESERVE_BYTES)
			return;
	}
	enqueue_event(ingress, (struct ingress_event){ .kind = EVENT_STREAM_SAMPLE,
						       .sample = sample,
						       .writer = writer });
	flow_control_update(&ingress->flow_control, &ingress->queued_bytes);
}

static void on_stream_sample(struct endpoint *endpoint, struct opaque_sample *sample,
			     uint64_t writer)
{
	struct ingress *ingress = endpoint->context;
	struct stream_fragment fragment;
	struct stream_header header;
	struct stream_reader reader;

	if (!stream_read_header(&reader, sample, &header) || header.kind != STREAM_FRAGMENT ||
	    !stream_read_fragment(&reader, &fragment)) {
		enqueue_stream_sample(ingress, sample, writer);
		return;
	}
	sample = reassembly_add(&ingress->reassemblies, sample->base.type, writer,
				header.sample_number, &fragment);
	if (sample) {
		enqueue_stream_sample(ingress, sample, writer);
		ddsi_serdata_unref(&sample->base);
	}
}

static void on_stream_writer_removed(struct endpoint *endpoint, uint64_t writer)
{
	struct ingress *ingress = endpoint->context;

	reassembly_remove_writer(&ingress->reassemblies, writer);
	enqueue_event(ingress, (struct ingress_event){ .kind = EVENT_STREAM_WRITER_REMOVED,
						       .writer = writer });
}

/* Returns the index in ros_readers for a writer. DDS sends history only to reliable readers. */
static int get_reader_qos(const struct ingress *ingress, int writer_qos)
{
	return ingress->best_effort || !(writer_qos & QOS_RELIABLE) ? 0 : writer_qos;
}

static void on_ros_sample(struct endpoint *endpoint, struct opaque_sample *sample, uint64_t writer)
{
	struct ingress *ingress = endpoint->context;
	struct sample_status status;
	struct writer_info info;

	/* A writer also matches the readers that request a weaker QoS. Ignore their copies. */
	if (!discovery_get_writer(writer, &info) ||
	    endpoint != &ingress->ros_readers[get_reader_qos(ingress, info.qos)])
		return;
	status = ros_writer_table_add_sample(&ingress->ros_writer_table, writer, &info, sample);
	ingress->local->stats.lost_in += status.lost_count;
	if (ingress->queued_bytes >= dds_options.queue_bytes)
		ingress->local->stats.lost_in++;
	else
		enqueue_event(ingress,
			      (struct ingress_event){ .kind = EVENT_ROS_SAMPLE,
						      .sample = sample,
						      .writer = writer,
						      .is_durable = info.qos & QOS_DURABLE,
						      .history_index = status.history_index });
}

static void on_ros_writer_removed(struct endpoint *endpoint, uint64_t writer)
{
	struct ingress *ingress = endpoint->context;

	ros_writer_table_remove(&ingress->ros_writer_table, writer);
	enqueue_event(ingress,
		      (struct ingress_event){ .kind = EVENT_ROS_WRITER_REMOVED, .writer = writer });
}

void ingress_refresh(struct ingress *ingress)
{
	if (!atomic_exchange(&ingress->refresh_queued, true))
		enqueue_event(ingress, (struct ingress_event){ .kind = EVENT_REFRESH });
}

void ingress_update_bridge_reader(struct ingress *ingress, bool reliable, bool is_blocking)
{
	struct endpoint_options options = { .dds_type = STREAM_TYPE,
					    .partition = participant.partition };

	if (ingress->stream_reliable && (!reliable || ingress->best_effort)) {
		endpoint_close(&ingress->stream_reader);
		ingress->stream_reliable = false;
	}
	is_blocking = is_blocking && ingress->stream_reliable;
	if (!ingress->stream_reader.entity) {
		char *dds_name = stream_name_from_topic(ingress->local->name);

		options.dds_name = dds_name;
		options.reliable = ingress->stream_reliable;
		options.user_data = flow_control_get_user_data(is_blocking, false);
		endpoint_open_reader(&ingress->stream_reader, &options);
		free(dds_name);
	}
	flow_control_configure(&ingress->flow_control, ingress->stream_reader.entity, is_blocking);
}

static void close_ros_readers(struct ingress *ingress)
{
	for (int qos = 0; qos < QOS_COMBINATIONS; qos++)
		endpoint_close(&ingress->ros_readers[qos]);
	ros_writer_table_clear(&ingress->ros_writer_table);
	if (ingress->ros_dds_type)
		enqueue_event(ingress, (struct ingress_event){ .kind = EVENT_ROS_STOPPED });
	free(ingress->ros_dds_type);
	ingress->ros_dds_type = NULL;
}

void ingress_update_ros_readers(struct ingress *ingress, const struct ros_writers *writers)
{
	bool needed[QOS_COMBINATIONS] = {};
	char *dds_name;

	if (!writers->dds_type || strcmp(writers->dds_type, ingress->ros_dds_type ?: "") != 0)
		close_ros_readers(ingress);
	if (!writers->dds_type)
		return;
	if (!ingress->ros_dds_type) {
		const struct ingress_event event = {
			.kind = EVENT_ROS_STARTED,
			.history = writers->history,
			.dds_type = check_alloc(strdup(writers->dds_type)),
		};

		ingress->ros_dds_type = check_alloc(strdup(writers->dds_type));
		enqueue_event(ingress, event);
	}

	for (int qos = 0; qos < QOS_COMBINATIONS; qos++)
		needed[get_reader_qos(ingress, qos)] |= writers->qos_in_use[qos];
	dds_name = ros_name_from_topic(ingress->local->name);
	for (int qos = 0; qos < QOS_COMBINATIONS; qos++) {
		struct endpoint *reader = &ingress->ros_readers[qos];
		const struct endpoint_options options = {
			.dds_name = dds_name,
			.dds_type = writers->dds_type,
			.type_hash = writers->type_hash,
			.reliable = qos & QOS_RELIABLE,
			.history = qos & QOS_DURABLE,
		};

		if (!needed[qos])
			endpoint_close(reader);
		else if (!reader->entity)
			endpoint_open_reader(reader, &options);
	}
	free(dds_name);
}

/* Waits for events and removes all of them. Returns NULL if stopping with an empty queue. */
static struct ingress_event *dequeue_events(struct ingress *ingress)
{
	struct ingress_event *events;

	pthread_mutex_lock(&ingress->lock);
	while (!ingress->head && !ingress->proxies.stopping)
		pthread_cond_wait(&ingress->not_empty, &ingress->lock);
	events = ingress->head;
	ingress->head = NULL;
	ingress->tail = &ingress->head;
	pthread_mutex_unlock(&ingress->lock);
	return events;
}

static void handle_event(struct ingress *ingress, const struct ingress_event *event)
{
	switch (event->kind) {
	case EVENT_STREAM_SAMPLE:
		bridge_sources_receive(&ingress->bridge_sources, event->sample, event->writer);
		break;
	case EVENT_STREAM_WRITER_REMOVED:
		bridge_sources_remove_writer(&ingress->bridge_sources, event->writer);
		break;
	case EVENT_ROS_SAMPLE:
		ros_source_receive(ingress->ros_source, event->sample, event->writer,
				   event->is_durable, event->history_index);
		break;
	case EVENT_ROS_WRITER_REMOVED:
		ros_source_remove_writer(ingress->ros_source, event->writer);
		break;
	case EVENT_ROS_STARTED:
		ingress->ros_source =
			ros_source_new(&ingress->proxies, event->dds_type, event->history);
		break;
	case EVENT_ROS_STOPPED:
		ros_source_free(ingress->ros_source);
		ingress->ros_source = NULL;
		break;
	case EVENT_REFRESH:
		ingress->refresh_queued = false;
		proxy_group_refresh(&ingress->proxies);
		break;
	}
}

static void *run_thread(void *argument)
{
	struct ingress *ingress = argument;
	struct ingress_event *next;

	for (struct ingress_event *event = dequeue_events(ingress); event;
	     event = next ?: dequeue_events(ingress)) {
		handle_event(ingress, event);
		ingress->queued_bytes -= get_queued_size(event->sample);
		flow_control_update(&ingress->flow_control, &ingress->queued_bytes);
		if (event->sample)
			ddsi_serdata_unref(&event->sample->base);
		next = event->next;
		free(event->dds_type);
		free(event);
	}
	bridge_sources_free(&ingress->bridge_sources);
	proxy_group_free(&ingress->proxies);
	return NULL;
}

struct ingress *ingress_start(struct local_topic *local)
{
	struct ingress *ingress = check_alloc(malloc(sizeof(*ingress)));
	int err;

	*ingress = (struct ingress){
		.local = local,
		.best_effort = settings_is_best_effort(local->name),
		.stream_reader = { .topic = local->name,
				   .on_sample = on_stream_sample,
				   .on_writer_removed = on_stream_writer_removed,
				   .context = ingress },
		.stream_reliable = true,
		.flow_control.lock = PTHREAD_MUTEX_INITIALIZER,
		.ros_writer_table = { .lock = PTHREAD_MUTEX_INITIALIZER,
				      .subscribe_time_ns = (int64_t)get_realtime_ns() },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.not_empty = PTHREAD_COND_INITIALIZER,
		.tail = &ingress->head,
		.proxies.local = local,
		.bridge_sources.proxies = &ingress->proxies,
	};
	for (int qos = 0; qos < QOS_COMBINATIONS; qos++)
		ingress->ros_readers[qos] =
			(struct endpoint){ .topic = local->name,
					   .on_sample = on_ros_sample,
					   .on_writer_removed = on_ros_writer_removed,
					   .context = ingress };
	err = pthread_create(&ingress->thread, NULL, run_thread, ingress);
	if (!err)
		return ingress;
	log_warning(local->name, "cannot start the ingress thread: %s", strerror(err));
	free(ingress);
	return NULL;
}

void ingress_free(struct ingress *ingress)
{
	if (!ingress)
		return;
	endpoint_close(&ingress->stream_reader);
	reassembly_free(&ingress->reassemblies);
	close_ros_readers(ingress);
	pthread_mutex_lock(&ingress->lock);
	ingress->proxies.stopping = true;
	pthread_cond_signal(&ingress->not_empty);
	pthread_mutex_unlock(&ingress->lock);
	pthread_join(ingress->thread, NULL);
	free(ingress);
}
