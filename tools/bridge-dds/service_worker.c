// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/stop.h"
#include "log.h"
#include "names.h"
#include "service_worker.h"
#include "user_data.h"
#include "util/text.h"

/* How long a stopping worker waits for a link that does not accept its last replies. */
#define DRAIN_TIMEOUT_NS NS_PER_SECOND

enum event_kind {
	EVENT_BRIDGE_SAMPLE,
	EVENT_ROS_SAMPLE,
	EVENT_WRITER_REMOVED,
	EVENT_VIEW,
};

struct event {
	enum event_kind kind;
	struct service_sample received; /* only its writer for EVENT_WRITER_REMOVED */
	struct service_view view;
};

static void enqueue_event(struct service_worker *worker, const struct event *event)
{
	pthread_mutex_lock(&worker->lock);
	*buffer_append(&worker->events, struct event) = *event;
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->wake_fd, 1);
}

static void on_sample(struct endpoint *reader, struct opaque_sample *sample, uint64_t writer)
{
	struct service_worker *worker = reader->context;
	struct event event = {
		.kind = reader == &worker->ros_reader ? EVENT_ROS_SAMPLE : EVENT_BRIDGE_SAMPLE,
		.received = { .sample = sample, .writer = writer },
	};

	if (!discovery_get_writer(writer, &event.received.info))
		return;
	ddsi_serdata_ref(&sample->base);
	enqueue_event(worker, &event);
}

static void on_writer_removed(struct endpoint *reader, uint64_t writer)
{
	enqueue_event(reader->context,
		      &(struct event){ .kind = EVENT_WRITER_REMOVED, .received.writer = writer });
}

void service_worker_update(struct service_worker *worker, struct service_view *view)
{
	enqueue_event(worker, &(struct event){ .kind = EVENT_VIEW, .view = *view });
}

static bool open_endpoint(struct service_worker *worker, struct endpoint *endpoint, bool is_writer,
			  struct endpoint_options options)
{
	bool is_reply = is_writer == worker->ops->is_export, opened;
	char *dds_name = service_name_to_dds(worker->local->name, !options.partition, is_reply);

	*endpoint = (struct endpoint){ .topic = worker->local->name,
				       .on_sample = on_sample,
				       .on_writer_removed = on_writer_removed,
				       .context = worker };
	options.dds_name = dds_name;
	options.reliable = true;
	options.never_waits = true;
	opened = (is_writer ? endpoint_open_writer : endpoint_open_reader)(endpoint, &options);
	free(dds_name);
	return opened;
}

/* rmw_cyclonedds pairs the reader and the writer of a client or a server by an ID that they share. */
bool service_worker_open_ros(struct service_worker *worker, struct ros_call_type request,
			     struct ros_call_type reply)
{
	static atomic_uint pair_count;
	bool is_export = worker->ops->is_export, opened;
	struct ros_call_type incoming = is_export ? request : reply;
	struct ros_call_type outgoing = is_export ? reply : request;
	char *user_data = text_format("%s=%s.%u;", is_export ? SERVICE_ID_KEY : CLIENT_ID_KEY,
				      participant.partition, ++pair_count);

	opened = open_endpoint(worker, &worker->ros_reader, false,
			       (struct endpoint_options){ .dds_type = incoming.dds_type,
							  .type_hash = incoming.hash,
							  .user_data = user_data }) &&
		 open_endpoint(worker, &worker->ros_outbox.writer, true,
			       (struct endpoint_options){ .dds_type = outgoing.dds_type,
							  .type_hash = outgoing.hash,
							  .user_data = user_data });
	free(user_data);
	if (!opened)
		service_worker_close_ros(worker);
	return opened;
}

void service_worker_close_ros(struct service_worker *worker)
{
	endpoint_close(&worker->ros_reader);
	outbox_close(&worker->ros_outbox);
}

void service_link_send(struct service_link *link, enum call_code code, uint64_t id,
		       const void *data, size_t size)
{
	const struct stream_record record = {
		.sequence = id, .skipped_count = code, .size = size, .data = data
	};

	outbox_add(&link->outbox, call_pack(link->outbox.writer.type, link->stream_id, &record));
}

static void open_link(struct service_worker *worker, const struct service_peer *peer)
{
	struct service_link *link = check_alloc(calloc(1, sizeof(*link)));
	const struct endpoint_options options = { .dds_type = CALL_TYPE,
						  .partition = peer->partition };

	link->peer = *peer;
	if (!open_endpoint(worker, &link->outbox.writer, true, options)) {
		free(link);
		return;
	}
	link->next = worker->links;
	worker->links = link;
	worker->ops->open_link(worker, link);
}

static void close_link(struct service_worker *worker, struct service_link **position)
{
	struct service_link *link = *position;

	*position = link->next;
	worker->ops->close_link(worker, link);
	outbox_close(&link->outbox);
	free(link);
}

static bool has_peer(const struct service_view *view, uint64_t handle)
{
	for (size_t i = 0; i < buffer_count(&view->peers, struct service_peer); i++)
		if (buffer_items(&view->peers, struct service_peer)[i].handle == handle)
			return true;
	return false;
}

/* A bridge has at most one reader for each direction of a service. */
static struct service_link *find_link(struct service_worker *worker, const dds_guid_t *guid)
{
	struct service_link *link = worker->links;

	while (link && memcmp(&link->peer.guid, guid, GUID_PREFIX_SIZE) != 0)
		link = link->next;
	return link;
}

static void free_view(struct service_view *view)
{
	free(view->local_service);
	buffer_free(&view->peers);
	free(view->ros_request_type);
}

static void apply_view(struct service_worker *worker, const struct service_view *view)
{
	const struct service_peer *peers = buffer_items(&view->peers, struct service_peer);

	free_view(&worker->view);
	worker->view = *view;
	for (struct service_link **position = &worker->links; *position;) {
		if (has_peer(view, (*position)->peer.handle))
			position = &(*position)->next;
		else
			close_link(worker, position);
	}
	for (size_t i = 0; i < buffer_count(&view->peers, struct service_peer); i++)
		if (!find_link(worker, &peers[i].guid))
			open_link(worker, &peers[i]);
}

static void handle_event(struct service_worker *worker, const struct event *event)
{
	const struct service_sample *received = &event->received;
	struct service_link *link;

	switch (event->kind) {
	case EVENT_BRIDGE_SAMPLE:
		/* A sample that precedes its link is a query or an offer, and a new link repeats both. */
		link = find_link(worker, &received->info.guid);
		if (link && !worker->ops->handle_bridge_sample(worker, link, received))
			log_warning(worker->local->name, "another bridge sent a malformed sample");
		break;
	case EVENT_ROS_SAMPLE:
		if (worker->ros_reader.entity)
			worker->ops->handle_ros_sample(worker, received);
		break;
	case EVENT_WRITER_REMOVED:
		worker->ops->remove_writer(worker, received->writer);
		break;
	case EVENT_VIEW:
		apply_view(worker, &event->view);
		break;
	}
}

static void process_events(struct service_worker *worker, bool discards)
{
	struct buffer events;

	eventfd_read(worker->wake_fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&worker->lock);
	events = worker->events;
	worker->events = (struct buffer){};
	pthread_mutex_unlock(&worker->lock);
	for (size_t i = 0; i < buffer_count(&events, struct event); i++) {
		struct event *event = &buffer_items(&events, struct event)[i];

		if (discards)
			free_view(&event->view);
		else
			handle_event(worker, event);
		if (event->received.sample)
			ddsi_serdata_unref(&event->received.sample->base);
	}
	buffer_free(&events);
}

/* Returns whether all outboxes are empty. */
static bool flush_outboxes(struct service_worker *worker)
{
	bool is_empty = outbox_flush(&worker->ros_outbox);

	for (struct service_link *link = worker->links; link; link = link->next)
		is_empty &= outbox_flush(&link->outbox);
	return is_empty;
}

static void run_event_loop(struct service_worker *worker)
{
	for (process_events(worker, false); !worker->stopping; process_events(worker, false)) {
		struct pollfd fds[1 + SERVICE_LOCAL_FD_COUNT];
		int64_t timeout_ns;

		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			fds[i] =
				(struct pollfd){ .fd = i ? -1 : worker->wake_fd, .events = POLLIN };
		timeout_ns = worker->ops->make_progress(worker, fds + 1);
		if (!flush_outboxes(worker))
			timeout_ns = MIN(timeout_ns, SERVICE_RETRY_INTERVAL_NS);
		poll(fds, ARRAY_SIZE(fds),
		     timeout_ns == NO_DEADLINE ? -1 : (int)(timeout_ns / NS_PER_MS));
	}
}

static void *run_thread(void *argument)
{
	struct service_worker *worker = argument;
	int64_t deadline_ns;

	open_endpoint(worker, &worker->bridge_reader, false,
		      (struct endpoint_options){ .dds_type = CALL_TYPE,
						 .partition = participant.partition });
	run_event_loop(worker);
	worker->ops->finish(worker);
	deadline_ns = get_monotonic_ns() + DRAIN_TIMEOUT_NS;
	while (!flush_outboxes(worker) && get_monotonic_ns() < deadline_ns)
		usleep(SERVICE_RETRY_INTERVAL_NS / 1000);
	/* The writers wait for acknowledgements, so a peer has all replies when the readers leave. */
	while (worker->links)
		close_link(worker, &worker->links);
	outbox_close(&worker->ros_outbox);
	endpoint_close(&worker->ros_reader);
	endpoint_close(&worker->bridge_reader);
	process_events(worker, true);
	free_view(&worker->view);
	return NULL;
}

struct service_worker *service_worker_start(struct service_worker *worker)
{
	int err;

	pthread_mutex_init(&worker->lock, NULL);
	worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = worker->wake_fd < 0 ? errno :
				    pthread_create(&worker->thread, NULL, run_thread, worker);
	if (!err)
		return worker;
	log_warning(worker->local->name, "cannot start a service thread: %s", strerror(err));
	if (worker->wake_fd >= 0)
		close(worker->wake_fd);
	free(worker);
	return NULL;
}

void service_worker_free(struct service_worker *worker)
{
	if (!worker)
		return;
	worker->stopping = true;
	eventfd_write(worker->wake_fd, 1);
	pthread_join(worker->thread, NULL);
	close(worker->wake_fd);
	free(worker);
}
