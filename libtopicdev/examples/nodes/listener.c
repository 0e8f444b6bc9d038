// SPDX-License-Identifier: MIT
/* A node that prints the talker's messages and the subscription's events, until Ctrl-C. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <topicdev.h>

static void print_message(const struct topicdev_message *message, void *)
{
	printf("received %.*s\n", (int)message->size, (const char *)message->data);
}

static void print_losses(uint64_t count, void *)
{
	printf("lost %" PRIu64 "\n", count);
}

static void print_missed_deadline(void *)
{
	puts("deadline missed");
}

static void print_peer_change(enum topicdev_peer_change change, uint64_t, void *)
{
	printf("publisher %s\n", topicdev_peer_change_name(change));
}

int main(void)
{
	struct topicdev_node_options options = { .stop_on_signal = true };
	struct topicdev_callbacks callbacks = {
		.on_message = print_message,
		.on_lost = print_losses,
		.on_deadline = print_missed_deadline,
		.deadline_ns = 300000000,
		.on_peer = print_peer_change,
	};
	struct topicdev_node *node;

	setlinebuf(stdout);
	if (topicdev_node_open(&node, "listener", &options) ||
	    topicdev_node_subscribe(node, "chatter", NULL, &callbacks, NULL) ||
	    topicdev_node_spin(node))
		errx(1, "%s", topicdev_last_error());
	topicdev_node_close(node);
	puts("stopped");
	return 0;
}
