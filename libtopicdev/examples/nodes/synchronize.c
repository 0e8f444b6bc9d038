// SPDX-License-Identifier: MIT
/* Pairs each image with the nearest IMU sample by source time, although the images arrive late. */
#include <inttypes.h>
#include <stdio.h>

#include "check.h"

#define NS_PER_MS 1000000

static void print_set(const struct topicdev_message *const *messages, void *)
{
	printf("image at %" PRIu64 " ms, IMU at %" PRIu64 " ms\n",
	       messages[0]->source_time_ns / NS_PER_MS, messages[1]->source_time_ns / NS_PER_MS);
}

static void publish_samples(struct topicdev_node *node, const char *topic, uint64_t period_ms)
{
	struct topicdev_publisher *publisher;

	check_result(topicdev_node_advertise(node, &publisher, topic, NULL));
	for (uint64_t time_ms = period_ms; time_ms <= 100; time_ms += period_ms)
		check_result(topicdev_publish_timed(publisher, "sample", 6, time_ms * NS_PER_MS,
						    TOPICDEV_FOREVER, NULL));
}

int main(void)
{
	struct topicdev_input inputs[] = { { .topic = "camera" }, { .topic = "imu" } };
	struct topicdev_synchronizer_options options = { .tolerance_ns = 5 * NS_PER_MS };
	struct topicdev_callbacks callbacks = { .on_fused = print_set };
	struct topicdev_input_stats stats;
	struct topicdev_node *node;
	struct topicdev_task *task;

	check_result(topicdev_node_open(&node, "odometry", NULL));
	check_result(topicdev_node_synchronize(node, inputs, 2, &options, &callbacks, &task));

	publish_samples(node, "imu", 5);
	publish_samples(node, "camera", 33);
	while (check_result(topicdev_node_spin_once(node, 0)))
		continue;

	check_result(topicdev_task_get_input_stats(task, 1, &stats));
	printf("%" PRIu64 " IMU samples had no image\n", stats.unmatched);
	topicdev_node_close(node);
	return 0;
}
