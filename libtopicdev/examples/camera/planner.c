// SPDX-License-Identifier: MIT
/*
 * Usage: planner [--block]
 *
 * Waits in epoll, and requires every frame. With --block the camera waits for it.
 */
#include <errno.h>
#include <sys/epoll.h>

#include <zlib.h>

#include "frame.h"

int main(int argc, char **argv)
{
	struct topicdev_subscriber_options options = { .type = &sensor_msgs_image_cdr_type,
						       .depth = 32,
						       .max_frames = 32,
						       .unaligned_frames = true };
	struct epoll_event event = { .events = EPOLLIN };
	const struct topicdev_message *frame;
	struct topicdev_subscriber *frames;
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct sensor_msgs_image_cdr_view image;
	unsigned long checksum = 0;
	int ret;

	if (argc == 2 && !strcmp(argv[1], "--block"))
		options.policy = TOPICDEV_BLOCK;
	else if (argc != 1)
		errx(2, "usage: planner [--block]");
	check(topicdev_subscriber_open(&frames, FRAME_TOPIC, &options));
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, topicdev_subscriber_fd(frames), &event))
		err(1, "epoll");

	while ((ret = topicdev_receive(frames, &frame, 0))) {
		if (ret == -EAGAIN) {
			epoll_wait(epoll, &event, 1, -1);
			continue;
		}
		check(ret);
		if (frame->lost)
			errx(1, "%" PRIu64 " frames are missing", frame->lost);
		image = open_image(frame);
		checksum = crc32_z(checksum, image.data.data, image.data.count);
		topicdev_release(frame);
	}
	print_counts("planner", frames);
	printf("planner: checksum=%lu\n", checksum);
	topicdev_subscriber_close(frames);
	return 0;
}
