// SPDX-License-Identifier: MIT
/* Four members of a queue group share a topic's messages, on four worker threads. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "../nodes/check.h"

#define WORKER_COUNT 4
#define JOB_COUNT 40

static atomic_int finished_count;

static void run_job(const struct topicdev_message *, void *node)
{
	usleep(10000);
	if (++finished_count == JOB_COUNT)
		topicdev_node_stop(node);
}

int main(void)
{
	struct topicdev_subscriber_options options = { .queue_group = "detectors" };
	struct topicdev_callbacks callbacks = { .on_message = run_job };
	struct topicdev_workers workers = { .count = WORKER_COUNT };
	struct topicdev_publisher *publisher;
	struct topicdev_status group;
	struct topicdev_node *node;
	struct topicdev_task *task;

	check_result(topicdev_node_open(&node, "detector", NULL));
	check_result(topicdev_node_advertise(node, &publisher, "jobs", NULL));
	callbacks.user = node;
	for (int i = 0; i < WORKER_COUNT; i++)
		check_result(topicdev_node_subscribe(node, "jobs", &options, &callbacks, &task));
	check_result(topicdev_node_start(node, &workers));

	for (int job = 0; job < JOB_COUNT; job++)
		check_result(topicdev_publish(publisher, &job, sizeof(job), NULL));
	check_result(topicdev_node_spin(node));
	check_result(topicdev_queue_group_status(topicdev_task_subscriber(task), &group));
	printf("%s received %" PRIu64 " jobs\n", group.name, group.received);
	topicdev_node_close(node);
	return 0;
}
