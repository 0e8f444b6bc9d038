// SPDX-License-Identifier: MIT
/* The node under test. It republishes each speed, limited to MAX_SPEED in either direction. */
#include <err.h>
#include <string.h>
#include <topicdev.h>

#define MAX_SPEED 2.0

int main(void)
{
	const struct topicdev_message *msg;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	double speed;
	int ret;

	if (topicdev_publisher_open(&pub, "speed/limited", NULL) ||
	    topicdev_subscriber_open(&sub, "speed/requested", NULL))
		errx(1, "%s", topicdev_last_error());
	while ((ret = topicdev_receive(sub, &msg, TOPICDEV_FOREVER)) > 0) {
		if (msg->size != sizeof(speed))
			errx(1, "a speed must be one double");
		memcpy(&speed, msg->data, sizeof(speed));
		topicdev_release(msg);
		if (speed > MAX_SPEED)
			speed = MAX_SPEED;
		if (speed < -MAX_SPEED)
			speed = -MAX_SPEED;
		if (topicdev_publish(pub, &speed, sizeof(speed), NULL))
			errx(1, "%s", topicdev_last_error());
	}
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
	topicdev_subscriber_close(sub);
	topicdev_publisher_close(pub);
}
