// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/ioctl.h>

#include "request.h"

struct td_request *td_allocate_request(struct topicdev_server *server)
{
	struct td_request *request;

	pthread_mutex_lock(&server->lock);
	request = server->free_requests;
	if (request) {
		server->free_requests = request->next_free;
	} else {
		request = calloc(1, sizeof(*request));
		if (request) {
			request->server = server;
			request->next = server->requests;
			server->requests = request;
		}
	}
	pthread_mutex_unlock(&server->lock);
	if (request)
		request->reference_count = 1;
	return request;
}

void td_clear_request(struct td_request *request)
{
	if (request->is_kept)
		ioctl(request->server->handle.fd, TOPIC_IOC_CANCEL, &request->record.id);
	if (request->pool)
		td_put_client_pool(request->pool);
	request->is_kept = false;
	request->pool = NULL;
	request->loan = NULL;
}

void td_put_request(struct td_request *request)
{
	struct topicdev_server *server = request->server;

	/* In a forked child, a thread that no longer exists may hold the lock. */
	if (__atomic_sub_fetch(&request->reference_count, 1, __ATOMIC_ACQ_REL) ||
	    td_handle_is_inherited(&server->handle))
		return;
	td_clear_request(request);
	pthread_mutex_lock(&server->lock);
	request->next_free = server->free_requests;
	server->free_requests = request;
	pthread_mutex_unlock(&server->lock);
}

void td_free_requests(struct topicdev_server *server)
{
	while (server->requests) {
		struct td_request *request = server->requests;

		server->requests = request->next;
		free(request->copy);
		free(request);
	}
}

void topicdev_request_retain(const struct topicdev_request *request)
{
	struct td_request *full_request = (struct td_request *)request;

	__atomic_fetch_add(&full_request->reference_count, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&full_request->retain_count, 1, __ATOMIC_RELAXED);
}

void topicdev_request_release(const struct topicdev_request *request)
{
	struct td_request *full_request = (struct td_request *)request;

	if (!request)
		return;
	/* Pairs with the acquire before a reply, after which the payload may be overwritten. */
	__atomic_fetch_sub(&full_request->retain_count, 1, __ATOMIC_RELEASE);
	td_put_request(full_request);
}

bool topicdev_request_is_awaited(const struct topicdev_request *request)
{
	const struct td_request *full_request = (const struct td_request *)request;

	return full_request->is_open && !ioctl(full_request->server->handle.fd,
					       TOPIC_IOC_CHECK_CALLER, &full_request->record.id);
}
