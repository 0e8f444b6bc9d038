// SPDX-License-Identifier: MIT
/* One publisher, a planner that gets every frame, and a preview that gets only the newest. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <topicdev.h>

static void check(int ret)
{
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
}

static void receive_all(const char *name, struct topicdev_subscriber *subscriber)
{
	const struct topicdev_message *message;
	struct topicdev_status status;
	uint64_t lost = 0;
	int ret;

	while ((ret = topicdev_receive(subscriber, &message, TOPICDEV_FOREVER)) > 0) {
		printf("%s got frame %d\n", name, *(const int *)message->data);
		lost += message->lost;
		topicdev_release(message);
	}
	check(ret);
	check(topicdev_subscriber_status(subscriber, &status));
	printf("%s: received=%" PRIu64 " lost=%" PRIu64 " overwritten=%" PRIu64 "\n", name,
	       status.received, lost, status.overwritten);
	topicdev_subscriber_close(subscriber);
}

int main(void)
{
	struct topicdev_subscriber_options in_order = { .depth = 4 };
	struct topicdev_subscriber_options newest = { .depth = 1, .policy = TOPICDEV_KEEP_LATEST };
	struct topicdev_subscriber *planner, *preview;
	struct topicdev_publisher *camera;
	struct topicdev_result result;

	check(topicdev_subscriber_open(&planner, "example/frames", &in_order));
	check(topicdev_subscriber_open(&preview, "example/frames", &newest));
	check(topicdev_publisher_open(&camera, "example/frames", NULL));

	for (int frame = 101; frame <= 102; frame++) {
		check(topicdev_publish(camera, &frame, sizeof(frame), &result));
		printf("published frame %d: matched=%u delivered=%u rejected=%u\n", frame,
		       result.matched, result.delivered, result.rejected);
	}
	check(topicdev_close_topic(camera));
	topicdev_publisher_close(camera);

	receive_all("planner", planner);
	receive_all("preview", preview);
	return 0;
}
