// SPDX-License-Identifier: MIT
/* The memory that topicdev needs for topics that each have one subscriber with a full queue. */
#include "payload.h"
#include "topicdev_handles.h"
#include "workload.h"

static void fill_queue(struct topicdev_publisher *publisher, struct iovec message)
{
	for (unsigned int number = 0; number < QUEUE_DEPTH; number++) {
		struct topicdev_result result;

		fill_payload(message, make_payload_tag(0, number), WORD_SIZE);
		check(topicdev_publish(publisher, message.iov_base, message.iov_len, &result));
		if (result.delivered != 1)
			errx(1, "a queue of depth %d rejected message %u of %zu bytes", QUEUE_DEPTH,
			     number, message.iov_len);
	}
}

static void drain_queue(struct topicdev_subscriber *subscriber, size_t size)
{
	for (unsigned int number = 0; number < QUEUE_DEPTH; number++) {
		const struct topicdev_message *message;

		if (!check(topicdev_receive(subscriber, &message, 0)))
			errx(1, "the topic ended before message %u", number);
		check_payload(make_iovec(message->data, message->size), size,
			      make_payload_tag(0, number), WORD_SIZE);
		topicdev_release(message);
	}
}

static void measure_full_queues(struct run *run, unsigned int index)
{
	const struct job *job = &run->job;
	struct iovec message = make_iovec(allocate_zeroed(job->size), job->size);
	struct topicdev_subscriber *subscribers[MAX_TOPICS];

	/* Read again, so that the memory of this process is not attributed to the messages. */
	run->baseline_memory_bytes = read_memory_usage();
	for (unsigned int topic = 0; topic < job->topics; topic++) {
		struct topicdev_publisher *publisher = open_publisher(job, run->name, topic);

		subscribers[topic] = open_subscriber(job, run->name, topic);
		fill_queue(publisher, message);
	}
	run->memory_bytes = read_memory_usage() - run->baseline_memory_bytes;

	for (unsigned int topic = 0; topic < job->topics; topic++)
		drain_queue(subscribers[topic], job->size);
	free(message.iov_base);
}

void start_memory(struct run *run)
{
	spawn_child(measure_full_queues, run, 0, 0);
}
