// SPDX-License-Identifier: MIT
/* Four kinds of subscriber on one topic: synchronous, armed, queued and callback. */
#include <stdio.h>

#include "check.h"

static void print_message(const struct topicdev_message *message, void *kind)
{
	printf("%s: %d\n", (const char *)kind, *(const int *)message->data);
}

static void print_queued_messages(struct topicdev_subscriber *subscriber, char *kind)
{
	const struct topicdev_message *message;

	while (topicdev_receive(subscriber, &message, 0) > 0) {
		print_message(message, kind);
		topicdev_release(message);
	}
}

static void publish_value(struct topicdev_publisher *publisher, int value)
{
	check_result(topicdev_publish(publisher, &value, sizeof(value), NULL));
}

static void publish_four(uint64_t, void *publisher)
{
	publish_value(publisher, 4);
}

int main(void)
{
	struct topicdev_subscriber_options one_shot = { .one_shot = true };
	struct topicdev_subscriber_options short_queue = { .depth = 2 };
	struct topicdev_callbacks callbacks = { .on_message = print_message, .user = "callback" };
	struct topicdev_subscriber *synchronous, *armed, *queued;
	const struct topicdev_message *message;
	struct topicdev_publisher *publisher;
	struct topicdev_task *subscription;
	struct topicdev_node *node;

	check_result(topicdev_node_open(&node, "kinds", NULL));
	check_result(topicdev_node_advertise(node, &publisher, "numbers", NULL));
	check_result(topicdev_subscriber_open(&synchronous, "numbers", &one_shot));
	check_result(topicdev_subscriber_open(&armed, "numbers", &one_shot));
	check_result(topicdev_subscriber_open(&queued, "numbers", &short_queue));
	check_result(topicdev_node_subscribe(node, "numbers", NULL, &callbacks, &subscription));

	publish_value(publisher, 1);
	check_result(topicdev_arm(armed, true));
	publish_value(publisher, 2);
	publish_value(publisher, 3);

	print_queued_messages(armed, "armed"); /* 2, the first message after topicdev_arm() */
	print_queued_messages(queued, "queued"); /* 1 and 2; the full queue rejected 3 */
	while (check_result(topicdev_node_spin_once(node, 0))) /* 1, 2 and 3 */
		continue;
	topicdev_task_remove(subscription);

	/* A synchronous subscriber receives only during its wait, so a worker publishes 4. */
	callbacks = (struct topicdev_callbacks){ .on_tick = publish_four, .user = publisher };
	check_result(topicdev_node_add_timer(node, 10000000, &callbacks, NULL));
	check_result(topicdev_node_start(node, NULL));
	check_result(topicdev_receive_next(synchronous, &message, TOPICDEV_FOREVER));
	print_message(message, "synchronous");
	topicdev_release(message);

	topicdev_node_close(node);
	topicdev_subscriber_close(synchronous);
	topicdev_subscriber_close(armed);
	topicdev_subscriber_close(queued);
	return 0;
}
