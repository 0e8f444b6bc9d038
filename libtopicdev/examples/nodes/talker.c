// SPDX-License-Identifier: MIT
/* A node that publishes from a timer until Ctrl-C, and prints its subscriber count. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <topicdev.h>

static void publish_greeting(uint64_t missed, void *publisher)
{
	static unsigned int count;
	char text[32];
	int size = snprintf(text, sizeof(text), "hello %u", count++);

	if (missed)
		warnx("missed %" PRIu64 " ticks", missed);
	if (topicdev_publish(publisher, text, size, NULL))
		warnx("%s", topicdev_last_error());
}

static void print_subscriber_count(enum topicdev_peer_change, uint64_t present, void *)
{
	warnx("subscribers: %" PRIu64, present);
}

int main(void)
{
	struct topicdev_node_options options = { .stop_on_signal = true };
	struct topicdev_callbacks callbacks = {
		.on_tick = publish_greeting,
		.on_peer = print_subscriber_count,
	};
	struct topicdev_publisher *publisher;
	struct topicdev_node *node;

	if (topicdev_node_open(&node, "talker", &options) ||
	    topicdev_node_advertise(node, &publisher, "chatter", NULL))
		errx(1, "%s", topicdev_last_error());
	callbacks.user = publisher;
	if (topicdev_node_add_timer(node, 100000000, &callbacks, NULL) ||
	    topicdev_node_add_publisher(node, publisher, &callbacks, NULL) ||
	    topicdev_node_spin(node))
		errx(1, "%s", topicdev_last_error());
	topicdev_node_close(node);
	return 0;
}
