// SPDX-License-Identifier: MIT
/* A slow viewer that reads through io_uring, and always gets the newest frame. */
#include <errno.h>
#include <unistd.h>

#include <liburing.h>

#include "frame.h"

#define DRAW_TIME_US 500000

static void wait_for_completion(struct io_uring *ring, struct topicdev_reader *reader)
{
	struct io_uring_cqe *completion;

	io_uring_submit_and_wait(ring, 1);
	while (!io_uring_peek_cqe(ring, &completion)) {
		topicdev_reader_complete(reader, completion);
		io_uring_cqe_seen(ring, completion);
	}
}

int main(void)
{
	struct topicdev_subscriber_options options = { .type = &sensor_msgs_image_cdr_type,
						       .policy = TOPICDEV_KEEP_LATEST,
						       .depth = 1,
						       .unaligned_frames = true };
	struct sensor_msgs_image_cdr_view image;
	const struct topicdev_message *frame;
	struct topicdev_subscriber *frames;
	struct topicdev_reader *reader;
	struct io_uring ring;
	int ret = io_uring_queue_init(4, &ring, 0);

	if (ret)
		errx(1, "io_uring: %s", strerror(-ret));
	setlinebuf(stdout);
	check(topicdev_subscriber_open(&frames, FRAME_TOPIC, &options));
	check(topicdev_reader_open(&reader, frames, &ring, 0, TOPICDEV_NO_BUFFER_GROUP));

	while ((ret = topicdev_reader_next(reader, &frame))) {
		if (ret == -EAGAIN) {
			wait_for_completion(&ring, reader);
			continue;
		}
		check(ret);
		image = open_image(frame);
		printf("preview: frame %" PRIu64 ", %ux%u, after skipping %" PRIu64 "\n",
		       frame->sequence, image.width, image.height, frame->lost);
		usleep(DRAW_TIME_US);
		topicdev_release(frame);
	}
	print_counts("preview", frames);
	check(topicdev_reader_close(reader));
	io_uring_queue_exit(&ring);
	topicdev_subscriber_close(frames);
	return 0;
}
