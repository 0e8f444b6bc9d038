// SPDX-License-Identifier: MIT
/*
 * Receives a reliable topic on worker threads that are pinned to one processor.
 * Usage: workers [PRIORITY]. A SCHED_FIFO priority requires CAP_SYS_NICE or RLIMIT_RTPRIO.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static long sum;

static void add_term(const struct topicdev_message *message, void *)
{
	sum += *(const int *)message->data;
}

static void stop_node(void *node)
{
	topicdev_node_stop(node);
}

int main(int argc, char **argv)
{
	const struct topicdev_qos *reliable = topicdev_qos_preset("reliable");
	struct topicdev_callbacks callbacks = { .on_message = add_term, .on_end = stop_node };
	struct topicdev_subscriber_options subscriber_options = {};
	struct topicdev_publisher_options publisher_options = {};
	unsigned int cpu = sched_getcpu();
	struct topicdev_workers workers = { .count = 2, .cpus = &cpu, .cpu_count = 1 };
	struct topicdev_publisher *publisher;
	struct topicdev_node *node;

	if (argc > 1)
		workers.priority = (int)strtol(argv[1], NULL, 10);
	check_result(topicdev_qos_publisher(reliable, &publisher_options));
	check_result(topicdev_qos_subscriber(reliable, &subscriber_options));

	check_result(topicdev_node_open(&node, "adder", NULL));
	callbacks.user = node;
	check_result(topicdev_node_advertise(node, &publisher, "terms", &publisher_options));
	check_result(topicdev_node_subscribe(node, "terms", &subscriber_options, &callbacks, NULL));
	check_result(topicdev_node_start(node, &workers));

	for (int term = 1; term <= 1000; term++)
		check_result(topicdev_publish(publisher, &term, sizeof(term), NULL));
	check_result(topicdev_close_topic(publisher));

	check_result(topicdev_node_spin(node));
	printf("sum: %ld\n", sum);
	topicdev_node_close(node);
	return 0;
}
