// SPDX-License-Identifier: MIT
/* Opening, closing and controlling a client. */
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/error.h"
#include "call_error.h"
#include "client.h"
#include "deadline.h"
#include "outcome_queue.h"
#include "subscriber.h"

#define DEFAULT_MAX_CALLS 64
#define DEFAULT_MAX_HELD 64

/* Another thread can consume the event that topicdev_wait_server() waits for. */
#define SERVER_CHECK_INTERVAL_NS 250000000

_Static_assert(TOPICDEV_MAX_CALLS == TOPIC_MAX_CALLS, "the limits must match");

static struct topicdev_client *allocate_client(uint32_t max_calls)
{
	struct topicdev_client *client =
		calloc(1, sizeof(*client) + max_calls * sizeof(client->calls[0]));

	if (!client)
		return NULL;
	pthread_mutex_init(&client->lock, NULL);
	client->max_calls = max_calls;
	client->ended_calls_tail = &client->ended_calls;
	client->ended_event.fd = -1;
	client->epoll.fd = -1;
	while (max_calls)
		td_free_call(client, &client->calls[--max_calls]);
	return client;
}

static int open_subscriber(struct topicdev_client *client, const char *service,
			   const struct topicdev_client_options *options)
{
	struct td_joined_type joined = {};
	struct topicdev_subscriber_options subscriber_options = {
		.domain = options->domain,
		.name = options->name,
		.node = options->node,
		.type = &joined.type,
		.owner = options->owner,
		.depth = client->max_calls,
		.max_held = options->max_held ?: DEFAULT_MAX_HELD,
		.follow = true,
		.layout_hash = options->layout_hash,
		.weak = options->weak,
	};
	int ret = td_join_service_type(&client->type, &joined, options->request_type,
				       options->reply_type);

	ret = ret   ?:
		      td_subscriber_open(&client->subscriber, service, &subscriber_options,
					 &(struct topic_contract){
						 .service = 1,
						 .max_size = MIN(options->max_size, UINT32_MAX) });
	free(joined.schema);
	return td_explain_service_refusal(ret, &client->type, options->domain, service);
}

int topicdev_client_open(struct topicdev_client **client, const char *service,
			 const struct topicdev_client_options *options)
{
	static const struct topicdev_client_options defaults;
	struct topicdev_client *created;
	int ret;

	*client = NULL;
	options = options ?: &defaults;
	ret = td_check_reserved(options->reserved);
	if (ret)
		return ret;
	if (options->max_calls > TOPICDEV_MAX_CALLS)
		return td_fail(ERANGE, "max_calls is %u, but the limit is %d", options->max_calls,
			       TOPICDEV_MAX_CALLS);
	created = allocate_client(options->max_calls ?: DEFAULT_MAX_CALLS);
	if (!created)
		return td_fail_no_memory();
	ret = open_subscriber(created, service, options);
	if (ret)
		topicdev_client_close(created);
	else
		*client = created;
	return ret;
}

void topicdev_client_close(struct topicdev_client *client)
{
	if (!client)
		return;
	td_handle_close(&client->epoll);
	td_handle_close(&client->ended_event);
	topicdev_subscriber_close(client->subscriber);
	td_free_service_type(&client->type);
	free(client);
}

/* Returns the number of servers. Fails if there is none, and none can accept the client. */
static int count_servers(struct topicdev_client *client)
{
	struct topicdev_peers peers;
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	ret = td_collect_outcomes(client);
	if (!ret && client->has_ended)
		ret = td_fail_call(client, EPIPE, 0);
	td_unlock_client(client);
	ret = ret ?: topicdev_client_peers(client, &peers);
	return ret ?: (int)peers.present ?: td_check_client_admitted(client);
}

int topicdev_wait_server(struct topicdev_client *client, int64_t timeout_ns)
{
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	int ret;

	while (!(ret = count_servers(client))) {
		uint64_t now_ns = td_get_local_time_ns();
		uint64_t check_ns = now_ns + SERVER_CHECK_INTERVAL_NS;

		if (!timeout_ns || (deadline_ns && now_ns >= deadline_ns))
			return td_fail(timeout_ns ? ETIMEDOUT : EAGAIN,
				       "the service '%s' has no server",
				       td_get_service_name(client));
		ret = td_wait_for_fd(client->subscriber->handle.fd, POLLIN | POLLPRI, timeout_ns,
				     deadline_ns && deadline_ns < check_ns ? deadline_ns : check_ns,
				     "a server");
		if (ret && ret != -ETIMEDOUT)
			break;
	}
	return ret;
}

int topicdev_client_shutdown(struct topicdev_client *client)
{
	return topicdev_subscriber_shutdown(client->subscriber);
}

int td_client_get_event_fd(struct topicdev_client *client)
{
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	ret = td_open_ended_event(client);
	td_unlock_client(client);
	return ret;
}

/* Requires the client's lock. */
static int create_epoll(struct topicdev_client *client)
{
	struct epoll_event event = { .events = EPOLLIN };
	int event_fd = td_open_ended_event(client);
	int ret;

	if (event_fd < 0)
		return event_fd;
	td_lock_handles();
	td_handle_add_and_unlock(&client->epoll, epoll_create1(EPOLL_CLOEXEC));
	if (client->epoll.fd >= 0 &&
	    !epoll_ctl(client->epoll.fd, EPOLL_CTL_ADD, event_fd, &event) &&
	    !epoll_ctl(client->epoll.fd, EPOLL_CTL_ADD, client->subscriber->handle.fd, &event))
		return client->epoll.fd;
	ret = td_fail(errno, "cannot create a descriptor for the client of '%s': %m",
		      td_get_service_name(client));
	td_handle_close(&client->epoll);
	return ret;
}

/*
 * A synchronous call takes the earlier outcomes out of the kernel's queue, so the subscriber's
 * descriptor alone would not report them.
 */
int topicdev_client_fd(struct topicdev_client *client)
{
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	ret = client->epoll.fd >= 0 ? client->epoll.fd : create_epoll(client);
	td_unlock_client(client);
	return ret;
}

int topicdev_client_peer_fd(const struct topicdev_client *client)
{
	return topicdev_subscriber_fd(client->subscriber);
}

int topicdev_client_peers(struct topicdev_client *client, struct topicdev_peers *peers)
{
	return topicdev_subscriber_peers(client->subscriber, peers);
}

int topicdev_client_status(struct topicdev_client *client, struct topicdev_status *status)
{
	return topicdev_subscriber_status(client->subscriber, status);
}

int topicdev_client_topic(struct topicdev_client *client, struct topicdev_topic **topic)
{
	return topicdev_subscriber_topic(client->subscriber, topic);
}
