// SPDX-License-Identifier: MIT
#include <err.h>
#include <topicdev.h>

int main(void)
{
	struct topicdev_publisher *pub;

	if (topicdev_publisher_open(&pub, "chatter", NULL) ||
	    topicdev_wait_subscribers(pub, 1, TOPICDEV_FOREVER) < 0 ||
	    topicdev_publish(pub, "hello", 5, NULL) || topicdev_close_topic(pub))
		errx(1, "%s", topicdev_last_error());
	topicdev_publisher_close(pub);
}
