// SPDX-License-Identifier: MIT
/*
 * A node that copies the topic INPUT to OUTPUT. At the end of the stream it prints its message count
 * and the real time in nanoseconds between its first and its last message.
 */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include <topicdev.h>

struct relay {
	struct topicdev_node *node;
	struct topicdev_publisher *output;
	uint64_t message_count, first_ns, last_ns;
};

static void relay_message(const struct topicdev_message *message, void *user)
{
	struct relay *relay = user;
	struct timespec now;

	/* topicdev_now_ns() would read the recording's clock. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	relay->last_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	relay->first_ns = relay->first_ns ?: relay->last_ns;
	relay->message_count +=
		!topicdev_publish(relay->output, message->data, message->size, NULL);
}

static void end_output(void *user)
{
	struct relay *relay = user;

	topicdev_close_topic(relay->output);
	topicdev_node_stop(relay->node);
}

int main(int argc, char **argv)
{
	struct relay relay = {};
	const struct topicdev_callbacks callbacks = { .on_message = relay_message,
						      .on_end = end_output,
						      .user = &relay };

	if (argc != 3) {
		fprintf(stderr, "usage: relay INPUT OUTPUT\n");
		return 2;
	}
	if (topicdev_node_open(&relay.node, "relay", NULL) ||
	    topicdev_node_advertise(relay.node, &relay.output, argv[2], NULL) ||
	    topicdev_node_subscribe(relay.node, argv[1], NULL, &callbacks, NULL) ||
	    topicdev_node_spin(relay.node)) {
		fprintf(stderr, "relay: %s\n", topicdev_last_error());
		return 1;
	}
	printf("%" PRIu64 " %" PRIu64 "\n", relay.message_count, relay.last_ns - relay.first_ns);
	topicdev_node_close(relay.node);
	return 0;
}
