// SPDX-License-Identifier: MIT
/* The call workload: each round is one request and its reply, through a request/reply API. */
#include "payload.h"
#include "workload.h"

enum call_stream {
	STREAM_REQUEST,
	STREAM_REPLY,
};

/* Some transports drop messages in transit when their sender closes. */
static void finish_calls(struct run *run, void (*close_handle)(void *handle), void *handle)
{
	increment_counter(&run->rounds_done);
	wait_for_counter(&run->rounds_done, 2);
	if (close_handle)
		close_handle(handle);
	leave_transport(run, NULL, NULL);
}

static void run_client(struct run *run, unsigned int index)
{
	struct iovec request = make_iovec(allocate_zeroed(run->job.size), run->job.size);
	const struct call_transport *transport = run->transport->calls;
	struct round_state rounds = { .run = run };
	void *client;

	enter_transport(run, &run->job);
	wait_for_counter(&run->advertised_count, 1);
	client = transport->open_client(&run->job, run->name);
	increment_counter(&run->subscribed_count);
	for (uint64_t sequence = 0; start_next_round(&rounds); sequence++) {
		struct iovec reply;
		uint64_t start_ns;

		fill_payload(request, make_payload_tag(STREAM_REQUEST, sequence), WORD_SIZE);
		start_ns = get_time_ns();
		reply = transport->call(client, request.iov_base, request.iov_len);
		check_payload(reply, request.iov_len, make_payload_tag(STREAM_REPLY, sequence),
			      WORD_SIZE);
		record_sample(&rounds, start_ns, get_time_ns());
	}
	finish_calls(run, transport->close_client, client);
	free(request.iov_base);
}

static void run_server(struct run *run, unsigned int index)
{
	struct iovec reply = make_iovec(allocate_zeroed(run->job.size), run->job.size), request;
	const struct call_transport *transport = run->transport->calls;
	void *server;

	enter_transport(run, &run->job);
	server = transport->open_server(&run->job, run->name);
	increment_counter(&run->advertised_count);
	wait_for_counter(&run->subscribed_count, 1);
	request = transport->receive_request(server);
	for (uint64_t sequence = 0;; sequence++) {
		check_payload(request, reply.iov_len, make_payload_tag(STREAM_REQUEST, sequence),
			      WORD_SIZE);
		fill_payload(reply, make_payload_tag(STREAM_REPLY, sequence), WORD_SIZE);
		if (run->last_round)
			break;
		if (transport->reply_and_receive) {
			request =
				transport->reply_and_receive(server, reply.iov_base, reply.iov_len);
		} else {
			transport->reply(server, reply.iov_base, reply.iov_len);
			request = transport->receive_request(server);
		}
	}
	transport->reply(server, reply.iov_base, reply.iov_len);
	finish_calls(run, transport->close_server, server);
	free(reply.iov_base);
}

void start_calls(struct run *run)
{
	if (!run->transport->calls)
		errx(2, "peer '%s' does not implement the call workload", run->job.peer);
	spawn_child(run_client, run, 0, run->job.unpinned ? ANY_CPU : 0);
	spawn_child(run_server, run, 0, run->job.unpinned ? ANY_CPU : get_subscriber_cpu(0));
}
