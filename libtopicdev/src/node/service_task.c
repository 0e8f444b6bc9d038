// SPDX-License-Identifier: MIT
/* The task types of servers and clients. */
#include <sys/epoll.h>

#include <topicdev/node_service.h>

#include "base/error.h"
#include "core/client.h"
#include "core/deadline.h"
#include "core/request.h"
#include "peers.h"
#include "stop_generation.h"

#define TIME_SLICE_NS 200000

struct service_task {
	struct topicdev_service_callbacks callbacks;
	struct topicdev_server *server; /* NULL in a client task */
	struct topicdev_client *client;
	bool owns_endpoint;
	struct topicdev_peers peers_reported;
};

void topicdev_request_defer(const struct topicdev_request *request)
{
	const struct td_request *full_request = (const struct td_request *)request;

	if (full_request->is_deferred)
		*full_request->is_deferred = true;
}

/* Returns the result of topicdev_server_receive(). */
static int deliver_request(struct service_task *service)
{
	const struct topicdev_request *request;
	int result = topicdev_server_receive(service->server, &request, 0);
	struct td_request *full_request = (struct td_request *)request;
	bool is_deferred = false;

	if (result <= 0)
		return result;
	/* Unlike topicdev_request_retain(), this does not make the kernel keep the payload. */
	full_request->reference_count++;
	full_request->is_deferred = &is_deferred;
	service->callbacks.on_request(request, service->callbacks.user);
	full_request->is_deferred = NULL;
	if (!is_deferred)
		topicdev_request_drop(request);
	td_put_request(full_request);
	return 1;
}

/* Returns the result of topicdev_client_receive(). */
static int deliver_outcome(struct service_task *service)
{
	const struct topicdev_service_callbacks *callbacks = &service->callbacks;
	struct topicdev_outcome outcome;
	int result = topicdev_client_receive(service->client, &outcome, 0);

	if (result <= 0)
		return result;
	if (callbacks->on_outcome)
		callbacks->on_outcome(&outcome, callbacks->user);
	if (!callbacks->on_outcome || !callbacks->keep)
		topicdev_release(outcome.reply);
	return 1;
}

static void report_peers(struct topicdev_task *task, struct service_task *service)
{
	struct topicdev_peers peers;
	int error = service->server ? topicdev_server_peers(service->server, &peers) :
				      topicdev_client_peers(service->client, &peers);

	if (error)
		td_task_fail(task, error);
	else
		td_report_peer_changes(task, &service->peers_reported, &peers);
}

static bool run_service_task(struct topicdev_task *task, unsigned int events)
{
	uint64_t end_ns = td_get_local_time_ns() + TIME_SLICE_NS;
	struct service_task *service = task->data;
	int result;

	if (task->callbacks.on_peer && events & (TD_TASK_PEERS_CHANGED | TD_TASK_TIMER_EXPIRED)) {
		report_peers(task, service);
		if (!td_task_is_active(task) || !topicdev_node_ok(task->node))
			return false;
	}
	do
		result = service->server ? deliver_request(service) : deliver_outcome(service);
	while (result > 0 && atomic_load(&td_stop_generation) == task->stop_generation &&
	       td_get_local_time_ns() < end_ns);

	if (!result) {
		if (task->callbacks.on_end && td_task_is_active(task))
			task->callbacks.on_end(task->callbacks.user);
		td_task_finish(task);
	} else if (result < 0 && result != -EAGAIN && result != -ENOTCONN && result != -ENOBUFS) {
		td_task_fail(task, result);
	}
	return result > 0;
}

static void close_owned_endpoint(struct topicdev_task *task)
{
	struct service_task *service = task->data;

	if (!service->owns_endpoint)
		return;
	topicdev_server_close(service->server);
	topicdev_client_close(service->client);
}

static int create_task(struct topicdev_node *node,
		       const struct topicdev_service_callbacks *callbacks, bool is_server,
		       struct topicdev_task **task)
{
	static const struct td_task_type type = {
		.data_size = sizeof(struct service_task),
		.run = run_service_task,
		.release = close_owned_endpoint,
	};
	static const struct topicdev_service_callbacks no_callbacks;
	int error;

	*task = NULL;
	callbacks = callbacks ?: &no_callbacks;
	if (is_server && !callbacks->on_request) {
		td_fail(EINVAL, "cannot add a server to node '%s': on_request is NULL", node->name);
		return -EINVAL;
	}
	error = td_check_reserved(callbacks->reserved);
	error = error ?:
			td_task_create(
				node, &type,
				&(struct topicdev_callbacks){ .on_peer = callbacks->on_peer,
							      .on_end = callbacks->on_end,
							      .on_error = callbacks->on_error,
							      .on_removed = callbacks->on_removed,
							      .user = callbacks->user },
				task);
	if (!error)
		((struct service_task *)(*task)->data)->callbacks = *callbacks;
	return error;
}

static int add_endpoint_descriptor(struct topicdev_task *task, int fd)
{
	int error = td_task_add_descriptor(task, fd,
					   task->callbacks.on_peer ? EPOLLIN | EPOLLPRI : EPOLLIN);

	if (error || !task->callbacks.on_peer)
		return error;
	error = td_task_create_timer(task);
	/* Schedule a first run, which reports the peers that are already attached. */
	if (!error)
		td_task_arm_timer(task, TD_EXPIRE_NOW);
	return error;
}

static int init_server_task(struct topicdev_task *task, struct topicdev_server *server,
			    bool is_owned)
{
	struct service_task *service = task->data;

	service->server = server;
	service->owns_endpoint = is_owned;
	return add_endpoint_descriptor(task, topicdev_server_fd(server));
}

static int init_client_task(struct topicdev_task *task, struct topicdev_client *client,
			    bool is_owned)
{
	struct service_task *service = task->data;

	service->client = client;
	service->owns_endpoint = is_owned;
	pthread_mutex_lock(&task->node->lock);
	task->client = client;
	pthread_mutex_unlock(&task->node->lock);
	return add_endpoint_descriptor(task, topicdev_client_peer_fd(client)) ?:
		       td_task_add_descriptor(task, td_client_get_event_fd(client), EPOLLIN);
}

int topicdev_node_serve(struct topicdev_node *node, const char *service,
			const struct topicdev_server_options *options,
			const struct topicdev_service_callbacks *callbacks,
			struct topicdev_task **handle)
{
	struct topicdev_server_options effective_options = {};
	struct topicdev_server *server = NULL;
	struct topicdev_task *task;
	int error = create_task(node, callbacks, true, &task);

	if (options)
		effective_options = *options;
	effective_options.node = effective_options.node ?: node->name;
	effective_options.domain = effective_options.domain ?: node->domain;
	error = error ?: topicdev_server_open(&server, service, &effective_options);
	return td_task_activate(task, error ?: init_server_task(task, server, true), handle);
}

int topicdev_node_add_server(struct topicdev_node *node, struct topicdev_server *server,
			     const struct topicdev_service_callbacks *callbacks,
			     struct topicdev_task **handle)
{
	struct topicdev_task *task;
	int error = create_task(node, callbacks, true, &task);

	return td_task_activate(task, error ?: init_server_task(task, server, false), handle);
}

int topicdev_node_connect(struct topicdev_node *node, struct topicdev_client **client,
			  const char *service, const struct topicdev_client_options *options,
			  const struct topicdev_service_callbacks *callbacks,
			  struct topicdev_task **handle)
{
	struct topicdev_client_options effective_options = {};
	struct topicdev_task *task;
	int error = create_task(node, callbacks, false, &task);

	if (options)
		effective_options = *options;
	effective_options.node = effective_options.node ?: node->name;
	effective_options.domain = effective_options.domain ?: node->domain;
	error = error ?: topicdev_client_open(client, service, &effective_options);
	error = td_task_activate(task, error ?: init_client_task(task, *client, true), handle);
	if (error)
		*client = NULL;
	return error;
}

int topicdev_node_add_client(struct topicdev_node *node, struct topicdev_client *client,
			     const struct topicdev_service_callbacks *callbacks,
			     struct topicdev_task **handle)
{
	struct topicdev_task *task;
	int error = create_task(node, callbacks, false, &task);

	return td_task_activate(task, error ?: init_client_task(task, client, false), handle);
}
