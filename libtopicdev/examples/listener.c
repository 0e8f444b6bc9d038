// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>
#include <topicdev.h>

int main(void)
{
	const struct topicdev_message *msg;
	struct topicdev_subscriber *sub;
	int ret;

	if (topicdev_subscriber_open(&sub, "chatter", NULL))
		errx(1, "%s", topicdev_last_error());
	while ((ret = topicdev_receive(sub, &msg, TOPICDEV_FOREVER)) > 0) {
		printf("%.*s\n", (int)msg->size, (const char *)msg->data);
		topicdev_release(msg);
	}
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
	topicdev_subscriber_close(sub);
}
