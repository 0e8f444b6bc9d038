// SPDX-License-Identifier: MIT
/* Publishes a plain struct, as a copy and as a loan. pose.h comes from "topicctl gen Pose.msg". */
#include <err.h>

#include <topicdev.h>

#include "pose.h"

static void publish_copy(struct topicdev_publisher *publisher, double x)
{
	struct pose pose;

	pose_set_defaults(&pose);
	pose.state = POSE_DRIVING;
	pose.position.x = x;
	if (topicdev_publish(publisher, &pose, sizeof(pose), NULL))
		errx(1, "%s", topicdev_last_error());
}

static void publish_loan(struct topicdev_publisher *publisher, double x)
{
	struct topicdev_loan *loan;
	struct pose *pose;

	if (topicdev_borrow_initialized(publisher, sizeof(*pose), &loan))
		errx(1, "%s", topicdev_last_error());
	pose = loan->data;
	pose->state = POSE_DRIVING;
	pose->position.x = x;
	if (topicdev_commit(loan, sizeof(*pose), NULL))
		errx(1, "%s", topicdev_last_error());
}

int main(void)
{
	const struct topicdev_publisher_options options = { .type = &pose_type };
	struct topicdev_publisher *publisher;

	if (topicdev_publisher_open(&publisher, "pose", &options) ||
	    topicdev_wait_subscribers(publisher, 1, TOPICDEV_FOREVER) < 0)
		errx(1, "%s", topicdev_last_error());
	publish_copy(publisher, 0.5);
	publish_copy(publisher, 1);
	publish_loan(publisher, 1.5);
	topicdev_close_topic(publisher);
	topicdev_publisher_close(publisher);
	return 0;
}
