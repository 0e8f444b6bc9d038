// SPDX-License-Identifier: MIT
/*
 * topicdev, through its shared library and with default options unless the job sets others. With
 * variant=epoll or variant=io_uring, a subscriber waits with that API and then receives a batch.
 */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <sys/epoll.h>

#include "../topicdev_handles.h"

struct publisher {
	struct topicdev_publisher *handles[MAX_TOPICS];
	struct topicdev_loan *loan;
};

struct subscriber {
	struct topicdev_subscriber *current;
	/* NULL if messages are received one at a time. */
	int (*refill)(struct subscriber *sub);
	int next, count;
	const struct topicdev_message *messages[MAX_BURST];

	struct topicdev_subscriber *(*wait_for_ready)(struct subscriber *sub);
	int epoll_fd, ready_count;
	struct epoll_event events[MAX_TOPICS];
	struct io_uring ring;
};

static void *advertise(const struct job *job, const char *name)
{
	struct publisher *pub = allocate_zeroed(sizeof(*pub));

	for (unsigned int topic = 0; topic < job->topics; topic++)
		pub->handles[topic] = open_publisher(job, name, get_topic_spec(job, topic).id);
	return pub;
}

static void publish(void *publisher, unsigned int topic, const void *data, size_t size)
{
	check(topicdev_publish(((struct publisher *)publisher)->handles[topic], data, size, NULL));
}

static void publish_batch(void *publisher, const struct iovec *messages, unsigned int count)
{
	static struct topicdev_outgoing outgoing[MAX_BURST];
	struct publisher *pub = publisher;

	for (unsigned int i = 0; i < count; i++) {
		outgoing[i].data = messages[i].iov_base;
		outgoing[i].size = messages[i].iov_len;
	}
	for (unsigned int sent = 0; sent < count;)
		sent += check(topicdev_publish_batch(pub->handles[0], outgoing + sent, count - sent,
						     TOPICDEV_FOREVER, NULL));
}

static void *loan(void *publisher, unsigned int topic, size_t size)
{
	struct publisher *pub = publisher;

	check(topicdev_borrow(pub->handles[topic], size, &pub->loan));
	return pub->loan->data;
}

static void commit(void *publisher, unsigned int topic, void *data, size_t size)
{
	check(topicdev_commit(((struct publisher *)publisher)->loan, size, NULL));
}

static struct topicdev_subscriber *wait_with_epoll(struct subscriber *sub)
{
	while (!sub->ready_count)
		sub->ready_count = check_errno(
			epoll_wait(sub->epoll_fd, sub->events, MAX_TOPICS, -1), "epoll");
	return sub->events[--sub->ready_count].data.ptr;
}

static void add_to_epoll(struct subscriber *sub, struct topicdev_subscriber *handle)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.ptr = handle };

	check_errno(epoll_ctl(sub->epoll_fd, EPOLL_CTL_ADD, topicdev_subscriber_fd(handle), &event),
		    "epoll_ctl");
}

static void check_uring(int result)
{
	if (result < 0)
		errx(1, "io_uring: %s", strerror(-result));
}

static void add_to_uring(struct subscriber *sub, struct topicdev_subscriber *handle)
{
	struct io_uring_sqe *request = io_uring_get_sqe(&sub->ring);

	io_uring_prep_poll_multishot(request, topicdev_subscriber_fd(handle), POLLIN);
	io_uring_sqe_set_data(request, handle);
	check_uring(io_uring_submit(&sub->ring));
}

static struct topicdev_subscriber *wait_with_uring(struct subscriber *sub)
{
	struct topicdev_subscriber *handle;
	struct io_uring_cqe *completion;

	check_uring(io_uring_wait_cqe(&sub->ring, &completion));
	check_uring(completion->res);
	handle = io_uring_cqe_get_data(completion);
	if (!(completion->flags & IORING_CQE_F_MORE))
		add_to_uring(sub, handle);
	io_uring_cqe_seen(&sub->ring, completion);
	return handle;
}

static int check_received(int count)
{
	if (!check(count))
		errx(1, "the topic ended early");
	return count;
}

static int refill_blocking(struct subscriber *sub)
{
	return check_received(
		topicdev_receive_batch(sub->current, sub->messages, MAX_BURST, TOPICDEV_FOREVER));
}

/* Both APIs are edge-triggered. One batch empties a queue, which holds at most a burst. */
static int refill_from_ready(struct subscriber *sub)
{
	int count;

	do {
		count = topicdev_receive_batch(sub->wait_for_ready(sub), sub->messages, MAX_BURST,
					       0);
	} while (count == -EAGAIN);
	return check_received(count);
}

static void *subscribe(const struct job *job, const char *name)
{
	void (*watch)(struct subscriber *sub, struct topicdev_subscriber *handle) = NULL;
	struct subscriber *sub = allocate_zeroed(sizeof(*sub));

	if (streq(job->variant, "epoll")) {
		sub->epoll_fd = check_errno(epoll_create1(0), "epoll_create1");
		sub->wait_for_ready = wait_with_epoll;
		watch = add_to_epoll;
	} else if (streq(job->variant, "io_uring")) {
		check_uring(io_uring_queue_init(2 * MAX_TOPICS, &sub->ring,
						IORING_SETUP_SINGLE_ISSUER |
							IORING_SETUP_DEFER_TASKRUN));
		sub->wait_for_ready = wait_with_uring;
		watch = add_to_uring;
	} else if (job->topics > 1) {
		errx(2, "more than one topic requires variant=epoll or variant=io_uring");
	}
	sub->refill = watch ? refill_from_ready : job->batch ? refill_blocking : NULL;

	for (unsigned int topic = 0; topic < job->topics; topic++) {
		sub->current = open_subscriber(job, name, get_topic_spec(job, topic).id);
		if (watch)
			watch(sub, sub->current);
	}
	return sub;
}

static struct iovec receive(void *subscriber)
{
	struct subscriber *sub = subscriber;

	topicdev_release(sub->messages[sub->next]);
	if (!sub->refill) {
		check_received(topicdev_receive(sub->current, sub->messages, TOPICDEV_FOREVER));
	} else if (++sub->next >= sub->count) {
		sub->count = sub->refill(sub);
		sub->next = 0;
	}
	return make_iovec(sub->messages[sub->next]->data, sub->messages[sub->next]->size);
}

struct client {
	struct topicdev_client *handle;
	const struct topicdev_message *reply;
};

struct server {
	struct topicdev_server *handle;
	const struct topicdev_request *request;
};

static void *open_client(const struct job *job, const char *name)
{
	struct client *client = allocate_zeroed(sizeof(*client));

	check(topicdev_client_open(&client->handle, name, NULL));
	return client;
}

static struct iovec call_server(void *context, const void *data, size_t size)
{
	struct client *client = context;

	topicdev_release(client->reply);
	check(topicdev_call(client->handle, data, size, &client->reply, TOPICDEV_FOREVER));
	return make_iovec(client->reply->data, client->reply->size);
}

static void *open_server(const struct job *job, const char *name)
{
	struct server *server = allocate_zeroed(sizeof(*server));

	check(topicdev_server_open(&server->handle, name, NULL));
	return server;
}

static struct iovec receive_request(void *context)
{
	struct server *server = context;

	check_received(topicdev_server_receive(server->handle, &server->request, TOPICDEV_FOREVER));
	return make_iovec(server->request->data, server->request->size);
}

static void send_reply(void *context, const void *data, size_t size)
{
	check(topicdev_reply(((struct server *)context)->request, data, size));
}

static struct iovec reply_and_receive(void *context, const void *data, size_t size)
{
	struct server *server = context;

	check_received(topicdev_reply_and_receive(&server->request, data, size, TOPICDEV_FOREVER));
	return make_iovec(server->request->data, server->request->size);
}

static const struct call_transport calls = {
	.open_client = open_client,
	.call = call_server,
	.open_server = open_server,
	.receive_request = receive_request,
	.reply = send_reply,
	.reply_and_receive = reply_and_receive,
};

const struct transport topicdev_transport = {
	.name = "topicdev",
	.advertise = advertise,
	.publish = publish,
	.publish_batch = publish_batch,
	.loan = loan,
	.commit = commit,
	.subscribe = subscribe,
	.receive = receive,
	.calls = &calls,
};
