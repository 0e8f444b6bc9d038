/* SPDX-License-Identifier: MIT */
/* A client that takes its types from the service. A stop request ends each of its waits. */
#ifndef TOPICCTL_CALL_CONNECTION_H
#define TOPICCTL_CALL_CONNECTION_H

#include <topicdev.h>

struct connection {
	const char *name; /* of the service */
	struct topicdev_topic *service;
	struct topicdev_type request_type; /* both types point into @service */
	struct topicdev_type reply_type;
	struct topicdev_client *client;
};

/*
 * Waits for a server of @name. Returns 0, a library error, -ETIMEDOUT, -EINTR after a stop request,
 * or -ENOTSUP if @name is a topic. Call connection_close() in each case.
 */
int connection_open(struct connection *connection, const char *name, const char *client_name,
		    int64_t timeout_ns);
void connection_close(struct connection *connection);

/* Like topicdev_call(), but a stop request cancels the call. */
int connection_call(struct connection *connection, const void *data, size_t size,
		    const struct topicdev_message **reply, int64_t timeout_ns);

#endif
