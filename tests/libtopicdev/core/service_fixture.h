/* SPDX-License-Identifier: MIT */
/* Helpers for the tests of services. The service is named after the test. */
#ifndef SERVICE_FIXTURE_H
#define SERVICE_FIXTURE_H

#include <topicdev/service.h>

#include "support.h"

#define CLIENT_OPTIONS(...) (&(struct topicdev_client_options){ __VA_ARGS__ })
#define SERVER_OPTIONS(...) (&(struct topicdev_server_options){ __VA_ARGS__ })

#define create_client(...) create_client_with(_metadata, CLIENT_OPTIONS(__VA_ARGS__))
#define create_server(...) create_server_with(_metadata, SERVER_OPTIONS(__VA_ARGS__))

static inline struct topicdev_client *
create_client_with(struct __test_metadata *_metadata, const struct topicdev_client_options *options)
{
	struct topicdev_client *client;

	ASSERT_OK(topicdev_client_open(&client, _metadata->name, options));
	return client;
}

static inline struct topicdev_server *
create_server_with(struct __test_metadata *_metadata, const struct topicdev_server_options *options)
{
	struct topicdev_server *server;

	ASSERT_OK(topicdev_server_open(&server, _metadata->name, options));
	return server;
}

static inline uint64_t start_call(struct topicdev_client *client, const void *data, size_t size)
{
	uint64_t id;

	check_result(topicdev_call_start(client, data, size, NULL, TOPICDEV_FOREVER, &id));
	return id;
}

static inline const struct topicdev_request *take_request(struct topicdev_server *server)
{
	const struct topicdev_request *request;

	require(topicdev_server_receive(server, &request, TIMEOUT_NS) == 1);
	return request;
}

static inline struct topicdev_outcome receive_outcome(struct topicdev_client *client)
{
	struct topicdev_outcome outcome;

	require(topicdev_client_receive(client, &outcome, TIMEOUT_NS) == 1);
	return outcome;
}

/* Returns the error of the next outcome, and releases its reply. */
static inline int receive_error(struct topicdev_client *client)
{
	struct topicdev_outcome outcome = receive_outcome(client);

	topicdev_release(outcome.reply);
	return outcome.error;
}

/* Returns the number in the reply to a numbered request, or the call's error. */
static inline int64_t call_number(struct topicdev_client *client, uint32_t number, size_t size)
{
	const struct topicdev_message *reply;
	char payload[POOLED_SIZE] = {};
	int64_t ret;

	write_message_number(payload, size, number);
	ret = topicdev_call(client, payload, size, &reply, TIMEOUT_NS);
	if (!ret)
		ret = reply->size == size ? get_message_number(reply) : -1;
	topicdev_release(reply);
	return ret;
}

/* A thread function that replies with each request's payload until @server is shut down. */
static inline void *echo_requests(void *server)
{
	const struct topicdev_request *request;
	int ret = topicdev_server_receive(server, &request, TOPICDEV_FOREVER);

	while (ret > 0)
		ret = topicdev_reply_and_receive(&request, request->data, request->size,
						 TOPICDEV_FOREVER);
	require(!ret);
	return NULL;
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

static inline void close_service(struct topicdev_server *server, struct topicdev_client *client)
{
	topicdev_server_close(server);
	topicdev_client_close(client);
}

/* Stops @thread, which runs echo_requests(), and closes the endpoints. */
static inline void stop_service(pthread_t thread, struct topicdev_server *server,
				struct topicdev_client *client)
{
	check_result(topicdev_server_shutdown(server));
	pthread_join(thread, NULL);
	close_service(server, client);
}

#endif
