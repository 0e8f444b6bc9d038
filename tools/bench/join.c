// SPDX-License-Identifier: MIT
/* The join workload: in each round, a new process subscribes and receives one message. */
#include "payload.h"
#include "workload.h"

/* Sends a message to each subscriber as soon as it has joined. */
static void publish_on_join(struct run *run, unsigned int index)
{
	struct iovec message = make_iovec(allocate_zeroed(run->job.size), run->job.size);
	unsigned int round = 0;
	void *publisher;
	bool last;

	enter_transport(run, &run->job);
	publisher = run->transport->advertise(&run->job, run->name);
	increment_counter(&run->advertised_count);
	do {
		fill_payload(message, make_payload_tag(index, ++round), WORD_SIZE);
		wait_for_counter(&run->subscribed_count, round);
		last = run->last_round;
		wait_for_subscribers(run, publisher, round);
		run->transport->publish(publisher, 0, message.iov_base, message.iov_len);
	} while (!last);
	wait_for_counter(&run->rounds_done, round);
	leave_transport(run, publisher, NULL);
	free(message.iov_base);
}

static bool handle_first_message(void *context, struct iovec message)
{
	struct run *run = context;

	check_payload(message, run->job.size, make_payload_tag(0, run->subscribed_count),
		      WORD_SIZE);
	run->received_ns = get_time_ns();
	return true;
}

static void join_once(struct run *run, unsigned int index)
{
	void *subscriber;

	run->opened_ns = get_time_ns();
	enter_transport(run, &run->job);
	subscriber = run->transport->subscribe(&run->job, run->name);
	increment_counter(&run->subscribed_count);
	receive_until(run->transport, subscriber, handle_first_message, run);
	leave_transport(run, NULL, subscriber);
	increment_counter(&run->rounds_done);
}

/* Each subscriber is a new process, which has never used the transport. */
static void join_repeatedly(struct run *run, unsigned int index)
{
	struct round_state rounds = { .run = run };

	wait_for_counter(&run->advertised_count, 1);
	while (start_next_round(&rounds)) {
		spawn_child(join_once, run, index, get_subscriber_cpu(index));
		if (!wait_for_children(&run->job))
			exit(1);
		record_sample(&rounds, run->opened_ns, run->received_ns);
	}
}

void start_join(struct run *run)
{
	spawn_child(publish_on_join, run, 0, 0);
	spawn_child(join_repeatedly, run, 0, get_subscriber_cpu(0));
}
