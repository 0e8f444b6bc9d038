// SPDX-License-Identifier: MIT
/* The round-trip workload: each round is one request and its reply. */
#include <stdio.h>

#include "payload.h"
#include "workload.h"

/* One side of a round trip. Side 0 sends requests and times them, and side 1 replies. */
struct exchange {
	struct run *run;
	struct round_state *rounds;
	void (*publish)(void *publisher, unsigned int topic, const void *data, size_t size);
	void *publisher;
	struct iovec outgoing;
	uint64_t sequence;
	uint64_t start_ns;
};

static __always_inline void send_outgoing(const struct exchange *exchange)
{
	exchange->publish(exchange->publisher, 0, exchange->outgoing.iov_base,
			  exchange->outgoing.iov_len);
}

/* Returns false, and sends nothing, after the last round. */
static __always_inline bool send_request(struct exchange *exchange)
{
	if (!start_next_round(exchange->rounds))
		return false;
	fill_payload(exchange->outgoing, make_payload_tag(0, exchange->sequence), WORD_SIZE);
	exchange->start_ns = get_time_ns();
	send_outgoing(exchange);
	return true;
}

static __always_inline bool handle_reply(void *context, struct iovec message)
{
	struct exchange *exchange = context;

	check_payload(message, exchange->outgoing.iov_len,
		      make_payload_tag(1, exchange->sequence++), WORD_SIZE);
	record_sample(exchange->rounds, exchange->start_ns, get_time_ns());
	return !send_request(exchange);
}

static __always_inline bool handle_request(void *context, struct iovec message)
{
	struct exchange *exchange = context;
	bool last = exchange->run->last_round;

	check_payload(message, exchange->outgoing.iov_len, make_payload_tag(0, exchange->sequence),
		      WORD_SIZE);
	send_outgoing(exchange);
	fill_payload(exchange->outgoing, make_payload_tag(1, ++exchange->sequence), WORD_SIZE);
	return last;
}

static void run_exchange(struct run *run, unsigned int side)
{
	const struct transport *transport = run->transport;
	struct exchange exchange = {
		.run = run,
		.rounds = &(struct round_state){ .run = run },
		.publish = transport->publish,
		.outgoing = make_iovec(allocate_zeroed(run->job.size), run->job.size),
	};
	char name[NAME_SIZE];
	void *subscriber;

	enter_transport(run, &run->job);
	snprintf(name, sizeof(name), "%s_%u", run->name, side);
	exchange.publisher = transport->advertise(&run->job, name);
	increment_counter(&run->advertised_count);
	wait_for_counter(&run->advertised_count, 2);
	snprintf(name, sizeof(name), "%s_%u", run->name, !side);
	subscriber = transport->subscribe(&run->job, name);
	increment_counter(&run->subscribed_count);
	wait_for_counter(&run->subscribed_count, 2);
	wait_for_subscribers(run, exchange.publisher, 1);

	if (side == 0) {
		send_request(&exchange);
		receive_with_state(transport, subscriber, handle_reply, exchange);
	} else {
		fill_payload(exchange.outgoing, make_payload_tag(1, 0), WORD_SIZE);
		receive_with_state(transport, subscriber, handle_request, exchange);
	}

	/* Some transports drop messages in transit when their publisher closes. */
	increment_counter(&run->rounds_done);
	wait_for_counter(&run->rounds_done, 2);
	leave_transport(run, exchange.publisher, subscriber);
	free(exchange.outgoing.iov_base);
}

void start_round_trip(struct run *run)
{
	spawn_child(run_exchange, run, 0, 0);
	spawn_child(run_exchange, run, 1, get_subscriber_cpu(0));
}
