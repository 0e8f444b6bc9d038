// SPDX-License-Identifier: MIT
/* The deliver and publish workloads: each round sends one burst to every subscriber. */
#include <math.h>
#include <unistd.h>

#include "payload.h"
#include "workload.h"

/* Coprime with a burst of 16, so that multiplying an index by it permutes the sizes. */
#define SIZE_SHUFFLE 7

/* Computes the size of each message in a burst. Mixed sizes are spaced geometrically. */
static void compute_sizes(const struct job *job, size_t *sizes)
{
	for (unsigned int i = 0; i < job->burst; i++) {
		double step = (double)(i * SIZE_SHUFFLE % job->burst) / (job->burst - 1);

		sizes[i] = job->size;
		if (job->min_size)
			sizes[i] = lround(pow(job->min_size, 1 - step) * pow(job->size, step));
	}
}

struct sender {
	struct run *run;
	void *publisher;
	unsigned int index;
	unsigned int count; /* this publisher's share of a burst */
	struct iovec messages[MAX_BURST];
	unsigned int topics[MAX_BURST];
	uint64_t sent_counts[MAX_TOPICS];
};

static bool uses_loans(const struct run *run)
{
	return run->job.loan && run->transport->loan;
}

static void open_sender(struct sender *sender, struct run *run, unsigned int index)
{
	const struct job *job = &run->job;
	size_t sizes[MAX_BURST] = {};

	*sender = (struct sender){ .run = run, .index = index };
	sender->count = job->burst / job->publishers;
	compute_sizes(job, sizes);
	for (unsigned int i = 0; i < sender->count; i++) {
		sender->messages[i] =
			make_iovec(uses_loans(run) ? NULL : allocate_zeroed(sizes[i]), sizes[i]);
		sender->topics[i] = i % job->topics;
	}

	enter_transport(run, &run->job);
	sender->publisher = run->transport->advertise(job, run->name);
	increment_counter(&run->advertised_count);
	wait_for_counter(&run->subscribed_count, job->subscribers);
	wait_for_counter(&run->observer_count, *job->observer ? 1 : 0);
	wait_for_subscribers(run, sender->publisher, 1);
}

static void fill_burst(struct sender *sender)
{
	const struct run *run = sender->run;

	for (unsigned int i = 0; i < sender->count; i++) {
		struct iovec *message = &sender->messages[i];
		unsigned int stream = sender->index + sender->topics[i];

		if (uses_loans(run))
			message->iov_base =
				run->transport->loan(sender->publisher, 0, message->iov_len);
		fill_payload(*message, make_payload_tag(stream, sender->sent_counts[stream]++),
			     run->stride);
	}
}

static void send_burst(const struct sender *sender)
{
	const struct transport *transport = sender->run->transport;
	const struct iovec *messages = sender->messages;

	if (uses_loans(sender->run))
		transport->commit(sender->publisher, 0, messages->iov_base, messages->iov_len);
	else if (sender->run->job.batch && transport->publish_batch)
		transport->publish_batch(sender->publisher, messages, sender->count);
	else
		for (unsigned int i = 0; i < sender->count; i++)
			transport->publish(sender->publisher, sender->topics[i],
					   messages[i].iov_base, messages[i].iov_len);
}

/* The first publisher starts each round, and times the publish calls or the whole delivery. */
static void run_first_publisher(struct run *run, bool time_publish_only)
{
	const struct job *job = &run->job;
	unsigned int sleeper_count = job->asleep && !run->transport->polls ? job->subscribers : 0;
	struct round_state rounds = { .run = run };
	int state_fds[MAX_SUBSCRIBERS];
	struct sender sender;

	open_sender(&sender, run, 0);
	for (unsigned int i = 0; i < sleeper_count; i++)
		state_fds[i] = open_process_state(run->subscriber_pids[i]);

	while (start_next_round(&rounds)) {
		uint64_t start_ns, sent_ns;

		fill_burst(&sender);
		run->pending_count = job->subscribers;
		for (unsigned int i = 0; i < sleeper_count; i++)
			wait_until_sleeping(state_fds[i]);

		start_ns = get_time_ns();
		if (job->publishers > 1)
			increment_counter(&run->rounds_begun);
		send_burst(&sender);
		sent_ns = time_publish_only ? get_time_ns() : 0;

		wait_for_counter(&run->rounds_done, rounds.count);
		record_sample(&rounds, start_ns, time_publish_only ? sent_ns : run->received_ns);
	}
	increment_counter(&run->finished_count);
	leave_transport(run, sender.publisher, NULL);
}

static void run_additional_publisher(struct run *run, unsigned int index)
{
	struct sender sender;
	unsigned int round = 0;
	bool is_last;

	open_sender(&sender, run, index);
	do {
		wait_for_counter(&run->rounds_begun, ++round);
		is_last = run->last_round;
		fill_burst(&sender);
		send_burst(&sender);
	} while (!is_last);
	leave_transport(run, sender.publisher, NULL);
}

struct receiver {
	struct run *run;
	const size_t *sizes, *next_size, *sizes_end;
	uint64_t *received_counts; /* by stream */
};

static __always_inline bool handle_burst_message(void *context, struct iovec message)
{
	unsigned int stream = get_payload_stream(message);
	struct receiver *receiver = context;
	struct run *run = receiver->run;
	bool is_last;

	check_payload(message, *receiver->next_size,
		      make_payload_tag(stream, receiver->received_counts[stream]++), run->stride);
	if (++receiver->next_size != receiver->sizes_end)
		return false;

	receiver->next_size = receiver->sizes;
	is_last = run->last_round;
	/* The clock stops before the publisher is woken, so that flow control is not timed. */
	if (atomic_fetch_sub(&run->pending_count, 1) == 1) {
		run->received_ns = get_time_ns();
		increment_counter(&run->rounds_done);
	}
	return is_last;
}

static void receive_bursts(struct run *run, unsigned int index)
{
	const struct job *job = &run->job;
	uint64_t received_counts[UINT8_MAX + 1] = {};
	size_t sizes[MAX_BURST] = {};
	struct receiver receiver = { run, sizes, sizes, sizes + job->burst, received_counts };
	void *subscriber;

	compute_sizes(job, sizes);
	run->subscriber_pids[index] = getpid();
	enter_transport(run, job);
	wait_for_counter(&run->advertised_count, job->publishers);
	subscriber = run->transport->subscribe(job, run->name);
	increment_counter(&run->subscribed_count);

	receive_with_state(run->transport, subscriber, handle_burst_message, receiver);
	leave_transport(run, NULL, subscriber);
}

static void publish_bursts(struct run *run, unsigned int index)
{
	if (index)
		run_additional_publisher(run, index);
	else
		run_first_publisher(run, streq(run->job.workload, "publish"));
}

void start_bursts(struct run *run)
{
	for (unsigned int i = 0; i < run->job.publishers; i++)
		spawn_child(publish_bursts, run, i, i);
	for (unsigned int i = 0; i < run->job.subscribers; i++)
		spawn_child(receive_bursts, run, i, get_subscriber_cpu(i));
	if (*run->job.observer)
		spawn_child(run_observer, run, 0, get_subscriber_cpu(run->job.subscribers));
}
