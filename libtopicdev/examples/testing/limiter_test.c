// SPDX-License-Identifier: MIT
/* Usage: limiter_test LIMITER REQUESTED_SPEED EXPECTED_SPEED */
#include <err.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <topicdev.h>
#include <unistd.h>

#define TIMEOUT_NS 60000000000

int main(int argc, char **argv)
{
	const struct topicdev_message *msg;
	struct topicdev_subscriber *sub;
	struct topicdev_publisher *pub;
	double speed;

	if (argc != 4)
		errx(2, "usage: limiter_test LIMITER REQUESTED_SPEED EXPECTED_SPEED");
	if (posix_spawn(NULL, argv[1], NULL, NULL, (char *[]){ argv[1], NULL }, environ))
		errx(1, "cannot start %s", argv[1]);

	speed = strtod(argv[2], NULL);
	if (topicdev_subscriber_open(&sub, "speed/limited", NULL) ||
	    topicdev_publisher_open(&pub, "speed/requested", NULL) ||
	    topicdev_wait_subscribers(pub, 1, TIMEOUT_NS) < 0 ||
	    topicdev_publish(pub, &speed, sizeof(speed), NULL) ||
	    topicdev_close_topic(pub) || /* The limiter exits at the end of its input. */
	    topicdev_receive(sub, &msg, TIMEOUT_NS) <= 0)
		errx(1, "%s", topicdev_last_error());

	memcpy(&speed, msg->data, sizeof(speed));
	if (speed != strtod(argv[3], NULL))
		errx(1, "expected %s, but received %g", argv[3], speed);
	topicdev_release(msg);
	topicdev_publisher_close(pub);
	topicdev_subscriber_close(sub);
}
