// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "connection.h"
#include "listing/topic_list.h"

static int wait_for_server(const struct connection *connection, int64_t deadline_ns)
{
	int ret = topicdev_wait_server(connection->client, 0);

	if (ret == -EAGAIN)
		report_notice("waiting for a server of '%s'", connection->name);
	while (ret == -EAGAIN) {
		enum wait_result result = wait_for_fd(topicdev_client_peer_fd(connection->client),
						      POLLIN | POLLPRI, deadline_ns);

		if (result != WAIT_READY)
			return result == WAIT_STOPPED ? -EINTR : -ETIMEDOUT;
		ret = topicdev_wait_server(connection->client, 0);
	}
	return ret < 0 ? ret : 0;
}

/* An untyped client would send its request even to a replacement that has other types. */
static int reopen_with_types(struct connection *connection, struct topicdev_client_options options)
{
	struct topicdev_client *client;
	int err = topicdev_client_topic(connection->client, &connection->service);

	if (err)
		return err;
	options.request_type = &connection->request_type;
	options.reply_type = &connection->reply_type;
	err = topicdev_split_service_type(&connection->service->type, &connection->request_type,
					  &connection->reply_type);
	err = err ?: topicdev_client_open(&client, connection->name, &options);
	if (err)
		return err;
	topicdev_client_close(connection->client);
	connection->client = client;
	return 0;
}

int connection_open(struct connection *connection, const char *name, const char *client_name,
		    int64_t timeout_ns)
{
	struct topicdev_client_options options = { .name = client_name, .max_calls = 1 };
	int err;

	*connection = (struct connection){ .name = topicdev_canonical_name(name) };
	err = topicdev_client_open(&connection->client, name, &options);
	err = err ?: wait_for_server(connection, get_deadline_ns(timeout_ns));
	if (err == -EPROTOTYPE && get_name_kind(name) == NAME_TOPIC)
		return -ENOTSUP;
	return err ?: reopen_with_types(connection, options);
}

void connection_close(struct connection *connection)
{
	topicdev_client_close(connection->client);
	free(connection->service);
}

int connection_call(struct connection *connection, const void *data, size_t size,
		    const struct topicdev_message **reply, int64_t timeout_ns)
{
	struct topicdev_client *client = connection->client;
	int fd = topicdev_client_fd(client), ret;
	struct topicdev_outcome outcome;
	uint64_t id;

	ret = fd < 0 ? fd : topicdev_call_start(client, data, size, NULL, timeout_ns, &id);
	if (ret)
		return ret;
	do {
		if (wait_for_fd(fd, POLLIN, NO_DEADLINE) == WAIT_STOPPED)
			topicdev_call_cancel(client, id);
		ret = topicdev_client_receive(client, &outcome, 0);
	} while (ret == -EAGAIN);
	/* The server may have run a request whose outcome cannot be received. */
	if (ret <= 0)
		return -EPROTO;
	*reply = outcome.reply;
	return outcome.error;
}
