// SPDX-License-Identifier: MIT
/*
 * ZeroMQ over ipc://. Topics share one connection and differ by their first byte. The publisher
 * is an XPUB, which sends as a PUB does and also reports subscriptions.
 */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <zmq.h>

#include "../transport.h"

struct endpoint {
	const struct job *job;
	void *socket;
	unsigned int subscription_count;
	void *loans[MAX_TOPICS];
	zmq_msg_t message;
};

static void *context;

static void zeromq_enter(const struct job *job)
{
	context = zmq_ctx_new();
	if (!context)
		err(1, "zmq_ctx_new");
}

static void set_option(struct endpoint *endpoint, int option, int value)
{
	check_errno(zmq_setsockopt(endpoint->socket, option, &value, sizeof(value)),
		    "zmq_setsockopt");
}

static struct endpoint *open_endpoint(const struct job *job, int type)
{
	struct endpoint *endpoint = allocate_zeroed(sizeof(*endpoint));

	endpoint->job = job;
	endpoint->socket = zmq_socket(context, type);
	if (!endpoint->socket)
		err(1, "zmq_socket");
	zmq_msg_init(&endpoint->message);
	/* High-water marks are updated lazily, so they could drop part of a burst that fits. */
	set_option(endpoint, ZMQ_SNDHWM, 0);
	set_option(endpoint, ZMQ_RCVHWM, 0);
	return endpoint;
}

static const char *format_address(const char *name, unsigned int publisher_node)
{
	static char address[2 * NAME_SIZE];

	snprintf(address, sizeof(address), "ipc://@%s/%u", name, publisher_node);
	return address;
}

static void *zeromq_advertise(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, ZMQ_XPUB);

	set_option(endpoint, ZMQ_XPUB_VERBOSE, 1);
	check_errno(zmq_bind(endpoint->socket, format_address(name, job->node)), "zmq_bind");
	return endpoint;
}

static void zeromq_wait_for_subscribers(void *publisher, unsigned int join_count)
{
	struct endpoint *endpoint = publisher;
	unsigned int total = 0;

	for (unsigned int topic = 0; topic < endpoint->job->topics; topic++)
		total += join_count * get_topic_spec(endpoint->job, topic).subscriber_count;
	while (endpoint->subscription_count < total) {
		uint8_t event[2] = {}; /* 1 for a subscription, then its prefix */

		check_errno(zmq_recv(endpoint->socket, event, sizeof(event), 0), "zmq_recv");
		/* A subscriber sends each publisher its prefixes for the other publishers too. */
		for (unsigned int topic = 0; topic < endpoint->job->topics; topic++)
			if (get_topic_spec(endpoint->job, topic).id == event[1])
				endpoint->subscription_count += event[0];
	}
}

static void zeromq_publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	check_errno(zmq_send(((struct endpoint *)publisher)->socket, data, size, 0), "zmq_send");
}

/* The parts of one message reach the I/O thread together. */
static void zeromq_publish_batch(void *publisher, const struct iovec *messages, unsigned int count)
{
	struct endpoint *endpoint = publisher;

	for (unsigned int i = 0; i < count; i++)
		check_errno(zmq_send(endpoint->socket, messages[i].iov_base, messages[i].iov_len,
				     i + 1 < count ? ZMQ_SNDMORE : 0),
			    "zmq_send");
}

static void *zeromq_loan(void *publisher, unsigned int topic, size_t size)
{
	struct endpoint *endpoint = publisher;

	if (!endpoint->loans[topic])
		endpoint->loans[topic] = allocate_zeroed(size);
	return endpoint->loans[topic];
}

/* Saves a copy. The buffer is not written again until every subscriber has the message. */
static void zeromq_commit(void *publisher, unsigned int topic, void *data, size_t size)
{
	check_errno(zmq_send_const(((struct endpoint *)publisher)->socket, data, size, 0),
		    "zmq_send_const");
}

static void *zeromq_subscribe(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, ZMQ_SUB);
	unsigned int connected_nodes = 0;

	for (unsigned int topic = 0; topic < job->topics; topic++) {
		struct topic_spec spec = get_topic_spec(job, topic);
		uint8_t prefix = spec.id;

		if (!(connected_nodes & 1U << spec.publisher_node))
			check_errno(zmq_connect(endpoint->socket,
						format_address(name, spec.publisher_node)),
				    "zmq_connect");
		connected_nodes |= 1U << spec.publisher_node;
		check_errno(zmq_setsockopt(endpoint->socket, ZMQ_SUBSCRIBE, &prefix,
					   job->topics > 1 || job->node_count),
			    "ZMQ_SUBSCRIBE");
	}
	return endpoint;
}

static struct iovec zeromq_receive(void *subscriber)
{
	struct endpoint *endpoint = subscriber;
	int size, flags = endpoint->job->spin ? ZMQ_DONTWAIT : 0;

	/* A spinning subscriber yields, or it would starve the I/O thread that shares its CPU. */
	while ((size = zmq_msg_recv(&endpoint->message, endpoint->socket, flags)) < 0 &&
	       errno == EAGAIN)
		sched_yield();
	check_errno(size, "zmq_msg_recv");
	return make_iovec(zmq_msg_data(&endpoint->message), size);
}

/* PAIR sockets are cheaper than REQ and REP, which add an envelope to each message. */
static void *zeromq_open_client(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, ZMQ_PAIR);

	check_errno(zmq_connect(endpoint->socket, format_address(name, 0)), "zmq_connect");
	return endpoint;
}

static void *zeromq_open_server(const struct job *job, const char *name)
{
	struct endpoint *endpoint = open_endpoint(job, ZMQ_PAIR);

	check_errno(zmq_bind(endpoint->socket, format_address(name, 0)), "zmq_bind");
	return endpoint;
}

static void zeromq_reply(void *server, const void *data, size_t size)
{
	zeromq_publish(server, 0, data, size);
}

static struct iovec zeromq_call(void *client, const void *data, size_t size)
{
	zeromq_publish(client, 0, data, size);
	return zeromq_receive(client);
}

static const struct call_transport calls = {
	.open_client = zeromq_open_client,
	.call = zeromq_call,
	.open_server = zeromq_open_server,
	.receive_request = zeromq_receive,
	.reply = zeromq_reply,
};

const struct transport zeromq_transport = {
	.name = "zeromq",
	.enter = zeromq_enter,
	.advertise = zeromq_advertise,
	.wait_for_subscribers = zeromq_wait_for_subscribers,
	.publish = zeromq_publish,
	.publish_batch = zeromq_publish_batch,
	.loan = zeromq_loan,
	.commit = zeromq_commit,
	.subscribe = zeromq_subscribe,
	.receive = zeromq_receive,
	.calls = &calls,
};
