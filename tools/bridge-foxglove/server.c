// SPDX-License-Identifier: MIT
/*
 * There is one thread. libwebsockets polls the connections and one epoll instance, which has all other
 * descriptors, so that the cost of a wake-up does not depend on the number of subscriptions.
 */
#include <inttypes.h>
#include <libwebsockets.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "command.h"
#include "handshake.h"
#include "server.h"
#include "util/json_append.h"
#include "viewer.h"

/* The number of connections that may be open in addition to --max-viewers */
#define MAX_HANDSHAKES 64
#define HANDSHAKE_TIMEOUT_S 10
#define PING_INTERVAL_S 60
#define HANGUP_TIMEOUT_S 120
/* Each subscription needs a descriptor, and libwebsockets allocates a table of the limit's size. */
#define MAX_DESCRIPTORS 65536
#define EVENT_BATCH_SIZE 64
/* The default would make libwebsockets split and buffer each write of more than 4 KiB. */
#define MAX_WRITE_SIZE (1 << 20)

/* The epoll data of the descriptors that are not subscribers */
enum event_source {
	SOURCE_STOP,
	SOURCE_LISTENER,
	SOURCE_WATCH,
};

struct server {
	struct viewer_context shared;
	struct lws_context *context;
	struct lws_vhost *vhost;
	int listen_fd;
	struct buffer viewers; /* of struct viewer * */
	size_t connection_count;
	int exit_status;
};

#define get_viewers(server) buffer_items(&(server)->viewers, struct viewer *)
#define count_viewers(server) buffer_count(&(server)->viewers, struct viewer *)

static struct server *get_server(struct lws *socket)
{
	return lws_context_user(lws_get_context(socket));
}

static void accept_connections(struct server *server)
{
	for (;;) {
		int fd = accept4(server->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		struct lws *socket;

		if (fd < 0 && errno == ECONNABORTED)
			continue;
		if (fd < 0) {
			if (errno != EAGAIN)
				report_errno("accept a connection");
			return;
		}
		if (server->connection_count >= foxglove_options.max_viewers + MAX_HANDSHAKES) {
			close(fd);
			continue;
		}
		/* A failure closes @fd. */
		socket = lws_adopt_socket_vhost(server->vhost, fd);
		if (socket) {
			/* Marks the connection as counted, for LWS_CALLBACK_WSI_DESTROY. */
			lws_set_opaque_user_data(socket, server);
			server->connection_count++;
		}
	}
}

static void update_channels(struct server *server)
{
	server->exit_status = channel_table_update(&server->shared.table);
	if (server->exit_status)
		stop_request();
	for (size_t i = 0; i < count_viewers(server); i++)
		viewer_handle_table_update(get_viewers(server)[i]);
}

static void dispatch_events(struct server *server)
{
	struct epoll_event events[EVENT_BATCH_SIZE];
	int count = epoll_wait(server->shared.epoll_fd, events, EVENT_BATCH_SIZE, 0);

	/* No subscription is freed in this loop, so the pointers in @events remain valid. */
	for (int i = 0; i < count; i++) {
		if (events[i].data.u64 == SOURCE_LISTENER)
			accept_connections(server);
		else if (events[i].data.u64 == SOURCE_WATCH)
			update_channels(server);
		else if (events[i].data.u64 != SOURCE_STOP)
			viewer_handle_subscriber_event(events[i].data.ptr);
	}
	for (size_t i = 0; i < count_viewers(server); i++)
		viewer_send_pending(get_viewers(server)[i]);
}

/* Handles the epoll instance, and the connections until their upgrade. Nonzero closes @socket. */
static int handle_server_event(struct lws *socket, enum lws_callback_reasons reason,
			       void *user __attribute__((unused)), void *data,
			       size_t size __attribute__((unused)))
{
	switch (reason) {
	case LWS_CALLBACK_RAW_RX_FILE:
		dispatch_events(get_server(socket));
		return 0;
	case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
		return handshake_check_upgrade(socket, data, count_viewers(get_server(socket))) ?
			       0 :
			       -1;
	case LWS_CALLBACK_HTTP:
		handshake_refuse_http(socket);
		return -1;
	case LWS_CALLBACK_FILTER_PROTOCOL_CONNECTION:
		/* The client has selected this protocol, which is not a viewer's. */
		return -1;
	case LWS_CALLBACK_WSI_DESTROY:
		if (lws_get_opaque_user_data(socket))
			get_server(socket)->connection_count--;
		return 0;
	default:
		return 0;
	}
}

static void remove_viewer(struct server *server, struct viewer *viewer)
{
	for (size_t i = 0; i < count_viewers(server); i++) {
		if (get_viewers(server)[i] == viewer) {
			get_viewers(server)[i] = get_viewers(server)[count_viewers(server) - 1];
			server->viewers.size -= sizeof(struct viewer *);
			viewer_destroy(viewer);
			return;
		}
	}
}

static int handle_viewer_event(struct lws *socket, enum lws_callback_reasons reason, void *user,
			       void *data, size_t size)
{
	struct viewer **viewer = user;

	switch (reason) {
	case LWS_CALLBACK_ESTABLISHED:
		*viewer = viewer_create(&get_server(socket)->shared, socket);
		*buffer_append(&get_server(socket)->viewers, struct viewer *) = *viewer;
		return 0;
	case LWS_CALLBACK_RECEIVE:
		return viewer_handle_input(*viewer, data, size) ? 0 : -1;
	case LWS_CALLBACK_SERVER_WRITEABLE:
		viewer_handle_writable(*viewer);
		return 0;
	case LWS_CALLBACK_CLOSED:
		if (viewer)
			remove_viewer(get_server(socket), *viewer);
		return 0;
	default:
		return 0;
	}
}

#define VIEWER_PROTOCOL(subprotocol)                        \
	{ .name = (subprotocol),                            \
	  .callback = handle_viewer_event,                  \
	  .per_session_data_size = sizeof(struct viewer *), \
	  .tx_packet_size = MAX_WRITE_SIZE }

static const struct lws_protocols protocols[] = {
	{ .name = "http", .callback = handle_server_event },
	VIEWER_PROTOCOL(SDK_SUBPROTOCOL),
	VIEWER_PROTOCOL(WEBSOCKET_SUBPROTOCOL),
	{},
};

static void set_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = MIN(limit.rlim_max, MAX_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int add_event_source(struct server *server, int fd, enum event_source source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = source };

	/* If accept4() keeps failing, a level-triggered listener would make the loop spin. */
	if (source == SOURCE_LISTENER)
		event.events |= EPOLLET;
	return epoll_ctl(server->shared.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static int create_event_loop(struct server *server)
{
	static const lws_retry_bo_t idle_policy = { .secs_since_valid_ping = PING_INTERVAL_S,
						    .secs_since_valid_hangup = HANGUP_TIMEOUT_S };
	struct lws_context_creation_info settings = {
		.options = LWS_SERVER_OPTION_EXPLICIT_VHOSTS,
		.port = CONTEXT_PORT_NO_LISTEN_SERVER,
		.protocols = protocols,
		.uid = -1,
		.gid = -1,
		.user = server,
		.max_http_header_data = MAX_HEADER_SIZE,
		.timeout_secs = HANDSHAKE_TIMEOUT_S,
		.timeout_secs_ah_idle = HANDSHAKE_TIMEOUT_S,
		.retry_and_idle_policy = &idle_policy,
	};
	lws_sock_file_fd_type descriptor;

	server->shared.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (server->shared.epoll_fd < 0 || add_event_source(server, stop_fd(), SOURCE_STOP) ||
	    add_event_source(server, server->listen_fd, SOURCE_LISTENER) ||
	    add_event_source(server, topicdev_watch_fd(server->shared.table.watch), SOURCE_WATCH))
		return report_errno("create the event loop");
	/* Its messages would print a client's bytes unescaped. */
	lws_set_log_level(0, NULL);
	server->context = lws_create_context(&settings);
	server->vhost = server->context ? lws_create_vhost(server->context, &settings) : NULL;
	/* libwebsockets closes its descriptor, possibly before the last viewer is destroyed. */
	descriptor.filefd = server->vhost ? dup(server->shared.epoll_fd) : -1;
	if (descriptor.filefd < 0 ||
	    !lws_adopt_descriptor_vhost(server->vhost, LWS_ADOPT_RAW_FILE_DESC, descriptor,
					protocols[0].name, NULL))
		return report_errno("initialize libwebsockets");
	return EXIT_SUCCESS;
}

static int report_ready(const struct listen_socket *listener)
{
	if (!listener->is_loopback)
		report_notice("warning: every host that can reach %s can read the topics",
			      listener->url);
	if (common_options.json) {
		struct buffer json = {};

		buffer_add_string(&json, "{");
		json_append_text(&json, "url", listener->url);
		json_append_count(&json, "port", listener->port);
		buffer_add_string(&json, "}\n");
		fwrite(json.data, 1, json.size, stdout);
		buffer_free(&json);
		if (!flush_output())
			return EXIT_FAILURE;
	}
	report_notice("ready: listening on %s", listener->url);
	return EXIT_SUCCESS;
}

int server_run(const struct listen_socket *listener)
{
	struct server server = {
		.shared = { .table.include_restricted = foxglove_options.include_restricted,
			    .max_delay_ns = foxglove_options.max_delay_ns,
			    .epoll_fd = -1 },
		.listen_fd = listener->fd,
	};

	snprintf(server.shared.session_id, sizeof(server.shared.session_id), "%" PRId64,
		 get_realtime_ns());
	set_descriptor_limit();
	signal(SIGPIPE, SIG_IGN);
	stop_on_signals();
	server.exit_status = channel_table_open(&server.shared.table) ?:
				     create_event_loop(&server)	      ?:
									report_ready(listener);
	while (!server.exit_status && !stop_requested())
		if (lws_service(server.context, 0) < 0 && !stop_requested())
			server.exit_status = report_errno("poll the connections");
	if (server.context)
		lws_context_destroy(server.context);
	if (server.shared.epoll_fd >= 0)
		close(server.shared.epoll_fd);
	channel_table_close(&server.shared.table);
	buffer_free(&server.viewers);
	return server.exit_status;
}
