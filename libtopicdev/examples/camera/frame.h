/* SPDX-License-Identifier: MIT */
/* The camera's topic. "topicctl gen" generates image.h from sensor_msgs/msg/Image.msg. */
#ifndef FRAME_H
#define FRAME_H

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <topicdev.h>

#include "image.h"

#define FRAME_TOPIC "camera/front"

static inline int check(int ret)
{
	if (ret < 0)
		errx(1, "%s", topicdev_last_error());
	return ret;
}

/* Returns a view whose pixels point into @frame. Exits if the frame is not a complete image. */
static inline struct sensor_msgs_image_cdr_view open_image(const struct topicdev_message *frame)
{
	struct sensor_msgs_image_cdr_view image;

	check(sensor_msgs_image_cdr_open(&image, frame->data, frame->size));
	if (image.data.count != (uint64_t)image.height * image.step)
		errx(1, "frame %" PRIu64 " has %u bytes of pixels", frame->sequence,
		     image.data.count);
	return image;
}

static inline void print_counts(const char *name, struct topicdev_subscriber *subscriber)
{
	struct topicdev_status status;

	check(topicdev_subscriber_status(subscriber, &status));
	printf("%s: offered=%" PRIu64 " received=%" PRIu64 " queued=%" PRIu64 " rejected=%" PRIu64
	       " overwritten=%" PRIu64 "\n",
	       name, status.offered, status.received, status.queued, status.rejected,
	       status.overwritten);
}

#endif
