// SPDX-License-Identifier: MIT
/* One SOCK_SEQPACKET connection for each subscriber of each topic, and one stream for calls. */
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "../transport.h"

/* Large messages are fragmented. A packet of exactly this size means that another one follows. */
#define FRAGMENT_SIZE ((size_t)384 << 10)
#define SEND_BUFFER_SIZE (8 << 20)

struct publisher {
	const struct job *job;
	unsigned int subscriber_counts[MAX_TOPICS];
	int listeners[MAX_TOPICS];
	int fds[]; /* by topic, then by subscriber */
};

struct subscriber {
	const struct job *job;
	int fd;
	int epoll_fd;
	int ready_count;
	struct epoll_event events[MAX_TOPICS];
	unsigned int next, count, capacity;
	struct iovec buffers[MAX_BURST];
	struct mmsghdr packets[MAX_BURST];
};

static int open_socket(int type, const char *name, unsigned int topic, bool listening)
{
	int fd = check_errno(socket(AF_UNIX, type, 0), "socket");
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s/%u", name, topic);
	if (listening) {
		check_errno(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
		check_errno(listen(fd, MAX_SUBSCRIBERS), "listen");
	} else {
		check_errno(connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
	}
	return fd;
}

static void *unix_advertise(const struct job *job, const char *name)
{
	struct publisher *pub =
		allocate_zeroed(sizeof(*pub) + sizeof(int) * job->topics * job->subscribers);

	pub->job = job;
	for (unsigned int topic = 0; topic < job->topics; topic++)
		pub->listeners[topic] =
			open_socket(SOCK_SEQPACKET, name, get_topic_spec(job, topic).id, true);
	return pub;
}

static int accept_subscriber(int listener)
{
	int fd = check_errno(accept(listener, NULL, NULL), "accept");
	int size = SEND_BUFFER_SIZE;

	/* Only root may exceed the system's limit. */
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)))
		check_errno(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)),
			    "SO_SNDBUF");
	return fd;
}

static void unix_wait_for_subscribers(void *publisher, unsigned int join_count)
{
	struct publisher *pub = publisher;

	for (unsigned int topic = 0; topic < pub->job->topics; topic++) {
		pub->subscriber_counts[topic] = get_topic_spec(pub->job, topic).subscriber_count;
		for (unsigned int i = 0; i < pub->subscriber_counts[topic]; i++)
			pub->fds[topic * pub->job->subscribers + i] =
				accept_subscriber(pub->listeners[topic]);
	}
}

static void unix_publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	struct publisher *pub = publisher;
	const int *fds = &pub->fds[topic * pub->job->subscribers];
	unsigned int subscribers = pub->subscriber_counts[topic];

	for (size_t sent = 0; sent <= size; sent += FRAGMENT_SIZE) {
		size_t fragment_size = size - sent < FRAGMENT_SIZE ? size - sent : FRAGMENT_SIZE;

		for (unsigned int i = 0; i < subscribers; i++)
			check_errno(send(fds[i], data + sent, fragment_size, 0), "send");
	}
}

static void unix_publish_batch(void *publisher, const struct iovec *messages, unsigned int count)
{
	static struct mmsghdr packets[MAX_BURST];
	struct publisher *pub = publisher;

	for (unsigned int i = 0; i < count; i++) {
		packets[i].msg_hdr.msg_iov = (struct iovec *)&messages[i];
		packets[i].msg_hdr.msg_iovlen = 1;
	}
	for (unsigned int i = 0; i < pub->job->subscribers; i++)
		for (unsigned int sent = 0; sent < count;)
			sent += check_errno(sendmmsg(pub->fds[i], packets + sent, count - sent, 0),
					    "sendmmsg");
}

static void *unix_subscribe(const struct job *job, const char *name)
{
	struct subscriber *sub = allocate_zeroed(sizeof(*sub));

	sub->job = job;
	sub->capacity = job->size < FRAGMENT_SIZE && job->burst > job->topics ?
				job->burst / job->topics :
				1;
	sub->epoll_fd = check_errno(epoll_create1(0), "epoll_create1");
	for (unsigned int topic = 0; topic < job->topics; topic++) {
		struct epoll_event event = { .events = EPOLLIN };

		sub->fd = open_socket(SOCK_SEQPACKET, name, get_topic_spec(job, topic).id, false);
		event.data.fd = sub->fd;
		if (job->topics > 1)
			check_errno(epoll_ctl(sub->epoll_fd, EPOLL_CTL_ADD, sub->fd, &event),
				    "epoll_ctl");
	}
	for (unsigned int i = 0; i < sub->capacity; i++) {
		sub->buffers[i] = make_iovec(allocate_zeroed(job->size), job->size);
		sub->packets[i].msg_hdr.msg_iov = &sub->buffers[i];
		sub->packets[i].msg_hdr.msg_iovlen = 1;
	}
	return sub;
}

static struct iovec receive_fragments(struct subscriber *sub)
{
	int flags = sub->job->spin ? MSG_DONTWAIT : 0;
	struct iovec buffer = sub->buffers[0];
	size_t size = 0;

	for (;;) {
		ssize_t fragment_size =
			recv(sub->fd, buffer.iov_base + size, buffer.iov_len - size, flags);

		if (fragment_size < 0 && errno == EAGAIN)
			continue;
		size += check_errno(fragment_size, "recv");
		if (fragment_size != FRAGMENT_SIZE)
			return make_iovec(buffer.iov_base, size);
	}
}

static struct iovec unix_receive(void *subscriber)
{
	struct subscriber *sub = subscriber;
	unsigned int i;

	if (sub->next == sub->count) {
		if (sub->job->topics > 1) {
			while (!sub->ready_count)
				sub->ready_count = check_errno(
					epoll_wait(sub->epoll_fd, sub->events, MAX_TOPICS, -1),
					"epoll_wait");
			sub->fd = sub->events[--sub->ready_count].data.fd;
		}
		/* If only one message can be pending, recvmmsg() would poll once more for nothing. */
		if (sub->capacity == 1)
			return receive_fragments(sub);
		sub->count = check_errno(
			recvmmsg(sub->fd, sub->packets, sub->capacity, MSG_WAITFORONE, NULL),
			"recvmmsg");
		sub->next = 0;
	}
	i = sub->next++;
	return make_iovec(sub->buffers[i].iov_base, sub->packets[i].msg_len);
}

/* One end of a client's connection. Calls have a fixed size, for which SOCK_STREAM is the cheapest. */
struct connection {
	int listener; /* -1 for a client */
	int fd; /* -1 until a server has accepted its client */
	size_t capacity;
	char buffer[];
};

static struct connection *create_connection(const struct job *job, int listener, int fd)
{
	struct connection *connection = allocate_zeroed(sizeof(*connection) + job->size);

	*connection = (struct connection){ .listener = listener, .fd = fd, .capacity = job->size };
	return connection;
}

static void *unix_open_client(const struct job *job, const char *name)
{
	return create_connection(job, -1, open_socket(SOCK_STREAM, name, 0, false));
}

static void *unix_open_server(const struct job *job, const char *name)
{
	return create_connection(job, open_socket(SOCK_STREAM, name, 0, true), -1);
}

static void send_message(void *context, const void *data, size_t size)
{
	check_errno(send(((struct connection *)context)->fd, data, size, 0), "send");
}

static struct iovec receive_message(void *context)
{
	struct connection *connection = context;
	ssize_t size;

	if (connection->fd < 0)
		connection->fd = accept_subscriber(connection->listener);
	size = recv(connection->fd, connection->buffer, connection->capacity, MSG_WAITALL);
	return make_iovec(connection->buffer, check_errno(size, "recv"));
}

static struct iovec unix_call(void *client, const void *data, size_t size)
{
	send_message(client, data, size);
	return receive_message(client);
}

static const struct call_transport calls = {
	.open_client = unix_open_client,
	.call = unix_call,
	.open_server = unix_open_server,
	.receive_request = receive_message,
	.reply = send_message,
};

const struct transport unix_transport = {
	.name = "unix",
	.advertise = unix_advertise,
	.wait_for_subscribers = unix_wait_for_subscribers,
	.publish = unix_publish,
	.publish_batch = unix_publish_batch,
	.subscribe = unix_subscribe,
	.receive = unix_receive,
	.calls = &calls,
};
