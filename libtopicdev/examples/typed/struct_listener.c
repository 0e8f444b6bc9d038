// SPDX-License-Identifier: MIT
/* Reads a plain struct in place. The topic's contract guarantees its size and alignment. */
#include <err.h>
#include <stdio.h>

#include <topicdev.h>

#include "pose.h"

int main(void)
{
	const struct topicdev_subscriber_options options = { .type = &pose_type };
	const struct topicdev_message *message;
	struct topicdev_subscriber *subscriber;
	int ret;

	if (topicdev_subscriber_open(&subscriber, "pose", &options))
		errx(1, "%s", topicdev_last_error());
	while ((ret = topicdev_receive(subscriber, &message, TOPICDEV_FOREVER)) > 0) {
		const struct pose *pose = message->data;

		printf("%s at %g, %g\n", pose->state == POSE_DRIVING ? "driving" : "parked",
		       pose->position.x, pose->position.y);
		topicdev_release(message);
	}
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
	topicdev_subscriber_close(subscriber);
	return 0;
}
