// SPDX-License-Identifier: MIT
/* Receives protobuf, and parses it with protobuf-c. */
#include <err.h>
#include <stdio.h>

#include <topicdev.h>

#include "status.h"
#include "status.pb-c.h"

static void print_status(const struct topicdev_message *message)
{
	Robot__Status *status = robot__status__unpack(NULL, message->size, message->data);

	if (status)
		printf("cycle %u: %zu cells\n", status->cycle, status->n_cell_volts);
	else
		warnx("skipped a malformed message");
	robot__status__free_unpacked(status, NULL);
}

int main(void)
{
	const struct topicdev_subscriber_options options = { .type = &robot_status_type };
	const struct topicdev_message *message;
	struct topicdev_subscriber *subscriber;
	int ret;

	if (topicdev_subscriber_open(&subscriber, "status", &options))
		errx(1, "%s", topicdev_last_error());
	while ((ret = topicdev_receive(subscriber, &message, TOPICDEV_FOREVER)) > 0) {
		print_status(message);
		topicdev_release(message);
	}
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
	topicdev_subscriber_close(subscriber);
	return 0;
}
