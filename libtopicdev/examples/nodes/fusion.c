// SPDX-License-Identifier: MIT
/* Pairs each image with the latest pose at the time that the image was published. */
#include <stdio.h>
#include <string.h>

#include "check.h"

static void print_image_and_pose(const struct topicdev_message *const *messages, void *)
{
	printf("%s at %s\n", (const char *)messages[0]->data, (const char *)messages[1]->data);
}

static void print_stale_input(size_t input, void *inputs)
{
	printf("no recent %s\n", ((const struct topicdev_input *)inputs)[input].topic);
}

static void publish_text(struct topicdev_publisher *publisher, const char *text)
{
	check_result(topicdev_publish(publisher, text, strlen(text) + 1, NULL));
}

int main(void)
{
	struct topicdev_input inputs[] = {
		{ .topic = "image" },
		{ .topic = "pose", .max_age_ns = 10000000000 },
	};
	struct topicdev_callbacks callbacks = {
		.on_fused = print_image_and_pose,
		.on_stale = print_stale_input,
		.user = inputs,
	};
	struct topicdev_publisher *image, *pose;
	struct topicdev_node *node;

	check_result(topicdev_node_open(&node, "mapper", NULL));
	check_result(topicdev_node_fuse(node, inputs, 2, &callbacks, NULL));
	check_result(topicdev_node_advertise(node, &image, "image", NULL));
	check_result(topicdev_node_advertise(node, &pose, "pose", NULL));

	publish_text(image, "image 0");
	publish_text(pose, "the door");
	publish_text(image, "image 1");
	publish_text(image, "image 2");
	publish_text(pose, "the window");
	publish_text(image, "image 3");

	while (check_result(topicdev_node_spin_once(node, 0)))
		continue;
	topicdev_node_close(node);
	return 0;
}
