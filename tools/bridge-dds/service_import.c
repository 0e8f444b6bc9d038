// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include <topicdev/service.h>

#include "cli/stop.h"
#include "log.h"
#include "names.h"
#include "ros_type.h"
#include "service_import.h"
#include "user_data.h"
#include "util/text.h"

/* ROS 2 has no permissions, so the bridge's group may call its services. */
#define ROS_SERVICE_MODE 0640

struct imported_call {
	struct imported_call *next, **position;
	const struct topicdev_request *request;
	uint64_t id;
	struct service_link *link; /* NULL for ROS 2 */
	struct opaque_sample *unsent_sample;

	/* For ROS 2 */
	bool has_header;
	uint64_t dds_sequence; /* 0 until the request has been written */
	int64_t send_time_ns; /* Unix time */
};

enum proxy_target {
	TARGET_NONE,
	TARGET_BRIDGES,
	TARGET_ROS,
};

struct service_import {
	struct service_worker base;
	struct imported_call *calls, **calls_tail; /* oldest first */
	uint64_t last_call_id;
	int64_t next_check_ns;

	struct topicdev_server *server; /* or NULL */
	enum proxy_target target; /* that the server was opened for */
	uint64_t type_hash; /* of the remote contract, for TARGET_BRIDGES */
	bool is_offered;
	bool is_replaced;
	int64_t next_open_ns;

	/* For ROS 2 */
	char *ros_request_type; /* NULL while the endpoints are closed */
	struct ros_service_types ros_types;
	dds_guid_t ros_writer_guid;
	uint64_t ros_client;
};

static struct service_import *to_import(struct service_worker *worker)
{
	return (struct service_import *)worker;
}

/* Call after the request has ended. */
static void remove_call(struct service_import *import, struct imported_call *call, bool succeeded)
{
	*call->position = call->next;
	if (call->next)
		call->next->position = call->position;
	else
		import->calls_tail = call->position;
	if (call->link)
		call->link->call_count--;
	import->base.local->stats.failed_calls += !succeeded;
	if (call->unsent_sample)
		ddsi_serdata_unref(&call->unsent_sample->base);
	free(call);
}

static void drop_call(struct service_import *import, struct imported_call *call)
{
	topicdev_request_drop(call->request);
	remove_call(import, call, false);
}

static void fail_call(struct service_import *import, struct imported_call *call, const char *text)
{
	topicdev_reply_error(call->request, text);
	remove_call(import, call, false);
}

static void cancel_call(struct service_import *import, struct imported_call *call)
{
	if (call->link && !call->unsent_sample)
		service_link_send(call->link, CALL_CANCEL, call->id, NULL, 0);
	drop_call(import, call);
}

static void complete_call(struct service_import *import, struct imported_call *call,
			  const void *data, size_t size)
{
	remove_call(import, call, !topicdev_reply(call->request, data, size));
}

static void drop_offer(struct service_link *link)
{
	if (link->offer)
		ddsi_serdata_unref(&link->offer->base);
	link->offer = NULL;
}

static void open_link(struct service_worker *worker, struct service_link *link)
{
	(void)worker;
	service_link_send(link, CALL_QUERY, 0, NULL, 0);
}

static void close_link(struct service_worker *worker, struct service_link *link)
{
	drop_offer(link);
	for_each_call(call, to_import(worker))
		if (call->link == link)
			drop_call(to_import(worker), call);
}

static bool handle_outcome(struct service_import *import, struct imported_call *call,
			   const struct stream_record *record)
{
	char *text;

	switch (record->skipped_count) {
	case CALL_REPLY:
		complete_call(import, call, record->data, record->size);
		return true;
	case CALL_ERROR:
		text = check_alloc(strndup(record->data, record->size));
		fail_call(import, call, text);
		free(text);
		return true;
	case CALL_RESET:
		drop_call(import, call);
		return true;
	default:
		return false;
	}
}

static bool handle_bridge_sample(struct service_worker *worker, struct service_link *link,
				 const struct service_sample *received)
{
	struct stream_header header;
	struct stream_reader reader;
	struct stream_record record;
	uint64_t stream_id;

	if (call_read(received->sample, &stream_id, &record)) {
		for_each_call(call, to_import(worker))
			if (call->link == link && call->id == record.sequence)
				return handle_outcome(to_import(worker), call, &record);
		return true;
	}
	if (!stream_read_header(&reader, received->sample, &header))
		return false;
	/* The peer has lost its previous link, and with it the calls in progress. */
	if (header.stream_id != link->stream_id)
		close_link(worker, link);
	link->stream_id = header.stream_id;
	drop_offer(link);
	if (header.kind != STREAM_OFFER || !stream_read_contract(&reader, &link->contract))
		return header.kind == STREAM_WITHDRAW;
	link->offer = (struct opaque_sample *)ddsi_serdata_ref(&received->sample->base);
	link->offer_writer = received->writer;
	return true;
}

static void handle_ros_sample(struct service_worker *worker, const struct service_sample *received)
{
	const struct sample_identity *related = &received->sample->related;
	struct service_import *import = to_import(worker);
	struct opaque_sample *reply = received->sample;
	bool has_header = received->info.has_call_header;
	struct ros_call_header header;

	/* Every client of the service receives every reply. */
	if (has_header) {
		reply = ros_call_unpack(reply, &header);
		if (!reply) {
			log_warning(worker->local->name, "a ROS 2 server sent a malformed reply");
			return;
		}
	} else if (memcmp(related->writer_guid, &import->ros_writer_guid, RTPS_GUID_SIZE) != 0) {
		return;
	}
	for_each_call(call, import) {
		if (!call->dds_sequence || call->has_header != has_header)
			continue;
		if (has_header ?
			    header.client == import->ros_client && header.sequence == call->id :
			    related->sequence == call->dds_sequence) {
			complete_call(import, call, reply->bytes, reply->size);
			break;
		}
	}
	if (has_header)
		ddsi_serdata_unref(&reply->base);
}

/* Returns the discovery time of the oldest ROS 2 server that can reply, or INT64_MAX. */
static int64_t get_oldest_server_time_ns(struct service_import *import)
{
	struct buffer handles = {};
	int64_t oldest_ns = INT64_MAX;
	struct writer_info info;

	endpoint_list_writers(&import->base.ros_reader, &handles);
	for (size_t i = 0; i < buffer_count(&handles, dds_instance_handle_t); i++)
		if (discovery_get_writer(buffer_items(&handles, dds_instance_handle_t)[i], &info))
			oldest_ns = MIN(oldest_ns, info.discovery_time_ns);
	buffer_free(&handles);
	return oldest_ns;
}

/* Every ROS 2 server receives every request, but not those from before its discovery. */
static void remove_writer(struct service_worker *worker, uint64_t writer)
{
	struct service_import *import = to_import(worker);
	int64_t oldest_ns = get_oldest_server_time_ns(import);

	for (struct service_link *link = worker->links; link; link = link->next)
		if (link->offer_writer == writer)
			close_link(worker, link);
	for_each_call(call, import)
		if (!call->link && call->send_time_ns < oldest_ns)
			drop_call(import, call);
}

static bool is_server_with_format(const dds_builtintopic_endpoint_t *reader, const void *has_header)
{
	return !user_data_has_key(reader->qos, BRIDGE_KEY) &&
	       discovery_has_call_header(reader) == *(const bool *)has_header;
}

static bool has_ros_server(struct service_import *import, bool has_header)
{
	return endpoint_find_reader(&import->base.ros_outbox.writer, is_server_with_format,
				    &has_header);
}

/* Returns whether a request can be sent to ROS 2 now, and stores the format that it needs. */
static bool select_ros_format(struct service_import *import, bool *has_header)
{
	if (!import->ros_request_type || get_oldest_server_time_ns(import) == INT64_MAX)
		return false;
	*has_header = has_ros_server(import, true);
	if (*has_header != has_ros_server(import, false))
		return true;
	/* Each server would receive the request, and one of them would misread it. */
	if (*has_header)
		log_warning(
			import->base.local->name,
			"cannot be called: it has ROS 2 servers on both Cyclone DDS and another "
			"middleware, whose request formats differ");
	return false;
}

static void close_server(struct service_import *import)
{
	for_each_call(call, import)
		cancel_call(import, call);
	topicdev_server_close(import->server);
	import->server = NULL;
	import->target = TARGET_NONE;
	import->is_offered = import->is_replaced = false;
}

static void close_ros_client(struct service_import *import)
{
	if (import->target == TARGET_ROS)
		close_server(import);
	service_worker_close_ros(&import->base);
	ros_service_types_clear(&import->ros_types);
	free(import->ros_request_type);
	import->ros_request_type = NULL;
}

/* The endpoints stay open without a server, because its last replies may still arrive. */
static void update_ros_client(struct service_import *import)
{
	const char *request_type = import->base.view.ros_request_type;
	struct ros_service_types *types = &import->ros_types;
	struct outbox *outbox = &import->base.ros_outbox;

	if (!request_type || !strcmp(request_type, import->ros_request_type ?: ""))
		return;
	close_ros_client(import);
	import->ros_request_type = check_alloc(strdup(request_type));
	if (!ros_service_types_init(types, import->base.local->name, request_type) ||
	    !service_worker_open_ros(
		    &import->base,
		    (struct ros_call_type){ types->request.dds_type, types->request.hash },
		    (struct ros_call_type){ types->reply.dds_type, types->reply.hash }))
		return;
	dds_get_guid(outbox->writer.entity, &import->ros_writer_guid);
	arc4random_buf(&import->ros_client, sizeof(import->ros_client));
}

/* Returns the link with the fewest calls among those that offer the proxy's type, or NULL. */
static struct service_link *select_link(struct service_import *import)
{
	struct service_link *best = NULL;

	for (struct service_link *link = import->base.links; link; link = link->next)
		if (link->offer && link->contract.type.hash == import->type_hash &&
		    (!best || link->call_count < best->call_count))
			best = link;
	return best;
}

/* Other bridges have precedence over ROS 2, and @link receives the one whose contract applies. */
static enum proxy_target select_target(struct service_import *import, struct service_link **link)
{
	bool has_header;

	*link = select_link(import);
	for (struct service_link *other = import->base.links; other; other = other->next) {
		if (!other->offer)
			continue;
		*link = *link ?: other;
		if (other->contract.type.hash != (*link)->contract.type.hash)
			log_warning(
				import->base.local->name,
				"type mismatch: only one of the hosts' types '%s' and '%s' is used",
				(*link)->contract.type.name, other->contract.type.name);
	}
	if (import->base.view.local_service)
		return TARGET_NONE;
	if (*link)
		return TARGET_BRIDGES;
	return select_ros_format(import, &has_header) ? TARGET_ROS : TARGET_NONE;
}

static void open_server(struct service_import *import, enum proxy_target target,
			const struct service_link *link)
{
	struct topicdev_type request = import->ros_types.request_type;
	struct topicdev_type reply = import->ros_types.reply_type;
	const struct topicdev_server_options options = {
		.name = BRIDGE_ENDPOINT_NAME,
		.request_type = &request,
		.reply_type = &reply,
		.max_size = link ? link->contract.max_size : 0,
		.mode = link ? link->contract.mode : ROS_SERVICE_MODE,
		.replace = true,
		.weak = true,
	};

	if (get_monotonic_ns() < import->next_open_ns)
		return;
	if ((link && topicdev_split_service_type(&link->contract.type, &request, &reply)) ||
	    topicdev_server_open(&import->server, import->base.local->name, &options)) {
		log_warning(import->base.local->name, "cannot serve: %s", topicdev_last_error());
		import->next_open_ns = get_monotonic_ns() + SERVICE_CHECK_INTERVAL_NS;
		return;
	}
	import->target = target;
	import->type_hash = link ? link->contract.type.hash : 0;
	import->is_offered = true;
}

/* A server that is no longer needed stays open, but withheld, until its calls have ended. */
static void update_server(struct service_import *import)
{
	struct service_link *link;
	enum proxy_target target = select_target(import, &link);
	bool is_current = target == import->target && !import->is_replaced &&
			  (!link || link->contract.type.hash == import->type_hash);

	if (import->server && !is_current && !import->calls)
		close_server(import);
	if (!import->server && target != TARGET_NONE) {
		open_server(import, target, link);
	} else if (import->server && import->is_offered != is_current) {
		topicdev_server_set_offered(import->server, is_current);
		import->is_offered = is_current;
	}
}

static void pack_bridge_request(struct service_import *import, struct imported_call *call)
{
	const struct topicdev_request *request = call->request;
	int64_t timeout_ns = (int64_t)(request->deadline_ns - topicdev_now_ns());
	const struct stream_record record = {
		.sequence = call->id,
		.time_ns = request->deadline_ns ? MAX(timeout_ns, 1) : 0,
		.skipped_count = CALL_REQUEST,
		.size = request->size,
		.data = request->data,
	};
	struct service_link *link = select_link(import);

	call->link = link;
	link->call_count++;
	call->unsent_sample = call_pack(link->outbox.writer.type, link->stream_id, &record);
}

static void pack_ros_request(struct service_import *import, struct imported_call *call)
{
	const struct ros_call_header header = { import->ros_client, call->id };

	if (!select_ros_format(import, &call->has_header)) {
		fail_call(import, call, "the ROS 2 server left before it took the request");
		return;
	}
	call->send_time_ns = (int64_t)get_realtime_ns();
	call->unsent_sample = ros_call_pack(import->base.ros_outbox.writer.type,
					    call->has_header ? &header : NULL, call->request->data,
					    call->request->size);
	if (!call->unsent_sample)
		fail_call(import, call, "the request does not start with a CDR header");
}

static void add_call(struct service_import *import, const struct topicdev_request *request)
{
	struct imported_call *call = check_alloc(malloc(sizeof(*call)));

	*call = (struct imported_call){ .position = import->calls_tail,
					.request = request,
					.id = ++import->last_call_id };
	*import->calls_tail = call;
	import->calls_tail = &call->next;
	import->base.local->stats.calls++;
	/* The export reaches the proxy only as the last local server leaves. This prevents a loop. */
	if (request->pid == getpid())
		fail_call(import, call, "the remote server left before it took the request");
	else if (import->target == TARGET_BRIDGES)
		pack_bridge_request(import, call);
	else
		pack_ros_request(import, call);
}

/* Returns whether the server's descriptor signals the next request. */
static bool receive_requests(struct service_import *import)
{
	const struct topicdev_request *request;
	int result;

	if (!import->is_offered)
		return false;
	while ((result = topicdev_server_receive(import->server, &request, 0)) == 1)
		add_call(import, request);
	import->is_replaced = !result;
	return result == -EAGAIN;
}

/* Returns whether all requests have been written. */
static bool write_requests(struct service_import *import)
{
	bool is_complete = true;

	for (struct service_link *link = import->base.links; link; link = link->next)
		link->outbox.is_stalled = !outbox_flush(&link->outbox);
	import->base.ros_outbox.is_stalled = false;
	for_each_call(call, import) {
		struct outbox *outbox = call->link ? &call->link->outbox : &import->base.ros_outbox;

		if (!call->unsent_sample)
			continue;
		/* Requests are written in order, so none follows one that could not be written. */
		if (outbox->is_stalled || !outbox_try_write(outbox, call->unsent_sample)) {
			outbox->is_stalled = true;
			is_complete = false;
			continue;
		}
		call->dds_sequence = call->link ? 0 : outbox->written_count;
		ddsi_serdata_unref(&call->unsent_sample->base);
		call->unsent_sample = NULL;
	}
	return is_complete;
}

static void cancel_abandoned_calls(struct service_import *import)
{
	if (get_monotonic_ns() < import->next_check_ns)
		return;
	for_each_call(call, import)
		if (!topicdev_request_is_awaited(call->request))
			cancel_call(import, call);
	import->next_check_ns = get_monotonic_ns() + SERVICE_CHECK_INTERVAL_NS;
}

static int64_t make_progress(struct service_worker *worker,
			     struct pollfd fds[SERVICE_LOCAL_FD_COUNT])
{
	struct service_import *import = to_import(worker);
	struct service_link *link;

	cancel_abandoned_calls(import);
	update_ros_client(import);
	update_server(import);
	if (receive_requests(import))
		fds[0].fd = topicdev_server_fd(import->server);
	if (!write_requests(import))
		return SERVICE_RETRY_INTERVAL_NS;
	if (fds[0].fd >= 0)
		return import->calls ? SERVICE_CHECK_INTERVAL_NS : NO_DEADLINE;
	/* Cyclone matches a ROS 2 server shortly after its discovery, without another event. */
	return import->server || worker->view.ros_request_type ||
			       select_target(import, &link) != TARGET_NONE ?
		       SERVICE_CHECK_INTERVAL_NS :
		       NO_DEADLINE;
}

static void finish(struct service_worker *worker)
{
	close_server(to_import(worker));
	close_ros_client(to_import(worker));
}

static const struct service_worker_ops import_ops = {
	.open_link = open_link,
	.close_link = close_link,
	.handle_bridge_sample = handle_bridge_sample,
	.handle_ros_sample = handle_ros_sample,
	.remove_writer = remove_writer,
	.make_progress = make_progress,
	.finish = finish,
};

struct service_worker *service_import_start(struct local_topic *local)
{
	struct service_import *import = check_alloc(malloc(sizeof(*import)));

	*import = (struct service_import){
		.base = { .ops = &import_ops, .local = local },
		.calls_tail = &import->calls,
	};
	return service_worker_start(&import->base);
}
