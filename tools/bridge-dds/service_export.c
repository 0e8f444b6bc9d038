// SPDX-License-Identifier: MIT
#include <errno.h>

#include <topicdev/service.h>

#include "cli/stop.h"
#include "command.h"
#include "log.h"
#include "names.h"
#include "ros_type.h"
#include "service_export.h"
#include "user_data.h"

/* Bridges pass payloads unchanged. For ROS 2, the library converts them from and to CDR. */
enum caller_kind {
	CALLER_BRIDGE,
	CALLER_ROS,
	CALLER_KIND_COUNT,
};

struct exported_call {
	struct exported_call *next, **position;
	enum caller_kind kind;
	uint64_t local_id; /* 0 until the local call has started */
	bool is_abandoned; /* the caller has left */

	/* For CALLER_BRIDGE */
	struct service_link *link;
	uint64_t remote_id;

	/* For CALLER_ROS */
	uint64_t writer;
	char client_id[CLIENT_ID_SIZE];
	struct ros_call_header header;
	struct opaque_sample *request; /* until the local call has started */
};

struct service_export {
	struct service_worker base;
	struct exported_call *calls, **calls_tail; /* oldest first */
	size_t call_counts[CALLER_KIND_COUNT];
	struct topicdev_client *clients[CALLER_KIND_COUNT]; /* each is opened by its first call */
	uint64_t offered_id; /* the local service that the links were told about, or 0 */
	uint64_t bridge_service_id; /* the local service that the client for bridges is for */

	uint64_t ros_service_id; /* the local service that the following belong to, or 0 */
	struct ros_mapping ros_request, ros_reply;
};

static struct service_export *to_export(struct service_worker *worker)
{
	return (struct service_export *)worker;
}

static struct exported_call *add_call(struct service_export *export, enum caller_kind kind)
{
	struct exported_call *call = check_alloc(calloc(1, sizeof(*call)));

	call->kind = kind;
	call->position = export->calls_tail;
	*export->calls_tail = call;
	export->calls_tail = &call->next;
	export->call_counts[kind]++;
	export->base.local->stats.calls++;
	return call;
}

static void remove_call(struct service_export *export, struct exported_call *call, bool succeeded)
{
	*call->position = call->next;
	if (call->next)
		call->next->position = call->position;
	else
		export->calls_tail = call->position;
	export->call_counts[call->kind]--;
	export->base.local->stats.failed_calls += !succeeded;
	if (call->request)
		ddsi_serdata_unref(&call->request->base);
	free(call);
}

/* ROS 2 has no error replies, so its client is left to time out. */
static void fail_call(struct service_export *export, struct exported_call *call, const char *text)
{
	if (call->kind == CALLER_ROS)
		log_warning(export->base.local->name, "a ROS 2 client gets no reply: %s", text);
	else
		service_link_send(call->link, CALL_ERROR, call->remote_id, text, strlen(text));
	remove_call(export, call, false);
}

static void reply_to_ros(struct service_export *export, struct exported_call *call,
			 const struct topicdev_message *reply)
{
	struct outbox *outbox = &export->base.ros_outbox;
	struct opaque_sample *sample;

	if (outbox->queued_bytes >= dds_options.queue_bytes) {
		fail_call(export, call, "the queue of replies has reached --queue-size");
		return;
	}
	sample = ros_call_pack(outbox->writer.type, &call->header, reply->data, reply->size);
	if (!sample) {
		fail_call(export, call, "the reply does not start with a CDR header");
		return;
	}
	outbox_add(outbox, sample);
	remove_call(export, call, true);
}

static void complete_call(struct service_export *export, const struct topicdev_outcome *outcome)
{
	struct exported_call *call = outcome->context;
	int error = outcome->error;

	if (call->is_abandoned) {
		remove_call(export, call, false);
	} else if (call->kind == CALLER_ROS) {
		if (error)
			fail_call(export, call, topicdev_last_error());
		else
			reply_to_ros(export, call, outcome->reply);
	} else if (!error) {
		service_link_send(call->link, CALL_REPLY, call->remote_id, outcome->reply->data,
				  outcome->reply->size);
		remove_call(export, call, true);
	} else if (error == -ECONNRESET || error == -ETIMEDOUT || error == -ECANCELED) {
		service_link_send(call->link, CALL_RESET, call->remote_id, NULL, 0);
		remove_call(export, call, false);
	} else {
		fail_call(export, call,
			  error == -EREMOTEIO ? topicdev_last_server_error() :
						topicdev_last_error());
	}
}

static void receive_outcomes(struct service_export *export, enum caller_kind kind)
{
	struct topicdev_outcome outcome;

	while (export->clients[kind] &&
	       topicdev_client_receive(export->clients[kind], &outcome, 0) == 1) {
		complete_call(export, &outcome);
		topicdev_release(outcome.reply);
	}
}

static void close_client(struct service_export *export, enum caller_kind kind)
{
	if (!export->clients[kind])
		return;
	topicdev_client_shutdown(export->clients[kind]);
	receive_outcomes(export, kind);
	topicdev_client_close(export->clients[kind]);
	export->clients[kind] = NULL;
}

static int open_client(struct service_export *export, enum caller_kind kind)
{
	struct topicdev_client_options options = {
		.name = BRIDGE_ENDPOINT_NAME,
		.max_calls = TOPICDEV_MAX_CALLS,
		.weak = true,
	};
	struct topicdev_type request, reply;
	int err;

	if (export->clients[kind])
		return 0;
	err = topicdev_split_service_type(&export->base.view.local_service->type, &request, &reply);
	if (!err && kind == CALLER_ROS)
		err = ros_mapping_get_cdr_type(&export->ros_request, &request) ?:
			      ros_mapping_get_cdr_type(&export->ros_reply, &reply);
	options.request_type = &request;
	options.reply_type = &reply;
	return err   ?:
		       topicdev_client_open(&export->clients[kind], export->base.local->name,
					    &options);
}

static void start_call(struct service_export *export, struct exported_call *call, const void *data,
		       size_t size, int64_t timeout_ns)
{
	if (!export->base.view.local_service)
		fail_call(export, call, "the remote server left before it took the request");
	else if (open_client(export, call->kind) ||
		 topicdev_call_start(export->clients[call->kind], data, size, call, timeout_ns,
				     &call->local_id))
		fail_call(export, call, topicdev_last_error());
}

static void abandon_call(struct service_export *export, struct exported_call *call)
{
	call->is_abandoned = true;
	call->link = NULL;
	if (call->local_id)
		topicdev_call_cancel(export->clients[call->kind], call->local_id);
	else
		remove_call(export, call, false);
}

static void open_link(struct service_worker *worker, struct service_link *link)
{
	(void)worker;
	link->stream_id = topicdev_now_ns();
}

static void close_link(struct service_worker *worker, struct service_link *link)
{
	for_each_call(call, to_export(worker))
		if (call->link == link)
			abandon_call(to_export(worker), call);
}

static void remove_writer(struct service_worker *worker, uint64_t writer)
{
	for_each_call(call, to_export(worker))
		if (call->kind == CALLER_ROS && call->writer == writer)
			abandon_call(to_export(worker), call);
}

static void update_offers(struct service_export *export)
{
	const struct topicdev_topic *service = export->base.view.local_service;
	struct stream_header header = { .kind = service ? STREAM_OFFER : STREAM_WITHDRAW };
	bool has_changed = export->offered_id != (service ? service->id : 0);

	export->offered_id = service ? service->id : 0;
	for (struct service_link *link = export->base.links; link; link = link->next) {
		const struct ddsi_sertype *type = link->outbox.writer.type;

		if (link->is_up_to_date && !has_changed)
			continue;
		link->is_up_to_date = true;
		header.stream_id = link->stream_id;
		outbox_add(&link->outbox,
			   service ? stream_pack_offer(type, &header, service, NULL, 0) :
				     stream_pack(type, &header, NULL));
	}
}

/* The client for bridges has the types of the service, so it cannot outlive the service. */
static void update_bridge_client(struct service_export *export)
{
	const struct topicdev_topic *service = export->base.view.local_service;

	if (!service || service->id == export->bridge_service_id)
		return;
	close_client(export, CALLER_BRIDGE);
	export->bridge_service_id = service->id;
}

static bool handle_bridge_sample(struct service_worker *worker, struct service_link *link,
				 const struct service_sample *received)
{
	struct service_export *export = to_export(worker);
	struct exported_call *new_call;
	struct stream_record record;
	uint64_t stream_id;

	if (!call_read(received->sample, &stream_id, &record))
		return false;
	switch (record.skipped_count) {
	case CALL_QUERY:
		link->is_up_to_date = false;
		return true;
	case CALL_CANCEL:
		for_each_call(call, export)
			if (call->link == link && call->remote_id == record.sequence)
				abandon_call(export, call);
		return true;
	case CALL_REQUEST:
		if (stream_id != link->stream_id)
			return true;
		update_bridge_client(export);
		new_call = add_call(export, CALLER_BRIDGE);
		new_call->link = link;
		new_call->remote_id = record.sequence;
		start_call(export, new_call, record.data, record.size,
			   record.time_ns && record.time_ns < INT64_MAX ? (int64_t)record.time_ns :
									  TOPICDEV_FOREVER);
		return true;
	default:
		return false;
	}
}

static void handle_ros_sample(struct service_worker *worker, const struct service_sample *received)
{
	struct service_export *export = to_export(worker);
	struct exported_call *call = add_call(export, CALLER_ROS);

	call->writer = received->writer;
	memcpy(call->client_id, received->info.client_id, sizeof(call->client_id));
	if (!received->info.has_call_header) {
		fail_call(
			export, call,
			"Cyclone DDS cannot send the sample identity that its middleware requires, "
			"so the request is not run; use RMW_IMPLEMENTATION=rmw_cyclonedds_cpp for "
			"that client");
		return;
	}
	call->request = ros_call_unpack(received->sample, &call->header);
	if (!call->request)
		fail_call(export, call, "the request is malformed");
	else if (export->call_counts[CALLER_ROS] > TOPICDEV_MAX_CALLS)
		fail_call(export, call, "too many calls are in progress");
}

static bool has_client_id(const dds_builtintopic_endpoint_t *reader, const void *expected)
{
	char *id = user_data_get_value(reader->qos, CLIENT_ID_KEY);
	bool is_equal = id && !strncmp(id, expected, CLIENT_ID_SIZE - 1);

	free(id);
	return is_equal;
}

/*
 * A client may send a request before the bridge has discovered its reader, which would then miss the
 * reply. Returns whether any request is still waiting for that.
 */
static bool start_ros_calls(struct service_export *export)
{
	bool is_waiting = false;

	for_each_call(call, export) {
		struct opaque_sample *request = call->request;

		if (!request)
			continue;
		if (*call->client_id && !endpoint_find_reader(&export->base.ros_outbox.writer,
							      has_client_id, call->client_id)) {
			is_waiting = true;
			continue;
		}
		call->request = NULL;
		start_call(export, call, request->bytes, request->size, TOPICDEV_FOREVER);
		ddsi_serdata_unref(&request->base);
	}
	return is_waiting;
}

static void end_ros_calls(struct service_export *export)
{
	close_client(export, CALLER_ROS);
	for_each_call(call, export)
		if (call->kind == CALLER_ROS)
			fail_call(export, call, "the server left before it took the request");
	ros_mapping_clear(&export->ros_request);
	ros_mapping_clear(&export->ros_reply);
}

static void open_ros_service(struct service_export *export, const struct topicdev_topic *service)
{
	struct ros_mapping *request = &export->ros_request, *reply = &export->ros_reply;
	const char *name = export->base.local->name;
	struct topicdev_type request_type, reply_type;

	if (topicdev_split_service_type(&service->type, &request_type, &reply_type) ||
	    !ros_supports_encoding(&request_type))
		return;
	if (ros_name_get_error(name))
		log_warning(name, "has no ROS 2 name, so it is forwarded only between bridges: %s",
			    ros_name_get_error(name));
	else if (ros_mapping_init(request, name, &request_type) &&
		 ros_mapping_init(reply, name, &reply_type))
		service_worker_open_ros(&export->base,
					(struct ros_call_type){ request->dds_type, request->hash },
					(struct ros_call_type){ reply->dds_type, reply->hash });
}

/* A server that has stopped offering the service may still reply to the requests that it holds. */
static void update_ros_service(struct service_export *export)
{
	const struct topicdev_topic *service = export->base.view.local_service;

	if (export->ros_service_id == (service ? service->id : 0) ||
	    (!service && export->call_counts[CALLER_ROS]))
		return;
	end_ros_calls(export);
	outbox_flush(&export->base.ros_outbox);
	service_worker_close_ros(&export->base);
	export->ros_service_id = service ? service->id : 0;
	if (service)
		open_ros_service(export, service);
}

static int64_t make_progress(struct service_worker *worker,
			     struct pollfd fds[SERVICE_LOCAL_FD_COUNT])
{
	struct service_export *export = to_export(worker);
	bool is_waiting;

	for (enum caller_kind kind = 0; kind < CALLER_KIND_COUNT; kind++)
		receive_outcomes(export, kind);
	update_offers(export);
	update_ros_service(export);
	is_waiting = start_ros_calls(export);
	for (enum caller_kind kind = 0; kind < CALLER_KIND_COUNT; kind++)
		if (export->clients[kind] && export->call_counts[kind])
			fds[kind].fd = topicdev_client_fd(export->clients[kind]);
	return is_waiting ? SERVICE_RETRY_INTERVAL_NS : NO_DEADLINE;
}

static void finish(struct service_worker *worker)
{
	close_client(to_export(worker), CALLER_BRIDGE);
	end_ros_calls(to_export(worker));
}

static const struct service_worker_ops export_ops = {
	.is_export = true,
	.open_link = open_link,
	.close_link = close_link,
	.handle_bridge_sample = handle_bridge_sample,
	.handle_ros_sample = handle_ros_sample,
	.remove_writer = remove_writer,
	.make_progress = make_progress,
	.finish = finish,
};

struct service_worker *service_export_start(struct local_topic *local)
{
	struct service_export *export = check_alloc(malloc(sizeof(*export)));

	*export = (struct service_export){
		.base = { .ops = &export_ops, .local = local },
		.calls_tail = &export->calls,
	};
	return service_worker_start(&export->base);
}
