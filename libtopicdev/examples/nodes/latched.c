// SPDX-License-Identifier: MIT
/* With the "latched" QoS preset, a late subscriber receives the last published message. */
#include <stdio.h>

#include "check.h"

int main(void)
{
	const struct topicdev_qos *latched = topicdev_qos_preset("latched");
	struct topicdev_subscriber_options subscriber_options = {};
	struct topicdev_publisher_options publisher_options = {};
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;
	struct topicdev_publisher *publisher;

	check_result(topicdev_qos_publisher(latched, &publisher_options));
	check_result(topicdev_publisher_open(&publisher, "mode", &publisher_options));
	check_result(topicdev_publish(publisher, "manual", 6, NULL));
	check_result(topicdev_publish(publisher, "auto", 4, NULL));

	check_result(topicdev_qos_subscriber(latched, &subscriber_options));
	check_result(topicdev_subscriber_open(&subscriber, "mode", &subscriber_options));
	check_result(topicdev_receive(subscriber, &message, 0));
	printf("mode: %.*s\n", (int)message->size, (const char *)message->data);

	topicdev_subscriber_close(subscriber);
	topicdev_publisher_close(publisher);
	return 0;
}
