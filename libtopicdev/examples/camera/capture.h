/* SPDX-License-Identifier: MIT */
/* The parts of a V4L2 camera that do not depend on the kind of its buffers. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <linux/videodev2.h>
#include <zlib.h>

#include "frame.h"

#define BUFFER_COUNT 4
#define CAPTURE V4L2_BUF_TYPE_VIDEO_CAPTURE
#define NS_PER_S 1000000000ULL

struct camera {
	int fd;
	struct sensor_msgs_image_cdr_view image;
	uint32_t image_size; /* of the pixels, in bytes */
	struct topicdev_publisher *publisher;

	/* Totals of all published frames, for the demo to verify. */
	unsigned int published, matched, delivered, rejected;
	unsigned long checksum;
};

static inline void camera_ioctl(const struct camera *camera, unsigned long request, void *arg,
				const char *action)
{
	if (ioctl(camera->fd, request, arg))
		err(1, "the camera cannot %s", action);
}

/* Returns false if the driver does not support @pixel_format. */
static inline bool try_format(struct camera *camera, uint32_t pixel_format, const char *encoding)
{
	struct v4l2_format format = {
		.type = CAPTURE,
		.fmt.pix = { .width = 640, .height = 360, .pixelformat = pixel_format },
	};
	struct sensor_msgs_image_cdr_view *image = &camera->image;

	/* The driver replaces the format with the closest one that it supports. */
	camera_ioctl(camera, VIDIOC_S_FMT, &format, "set a format");
	sensor_msgs_image_cdr_init(image);
	image->header.frame_id = topicdev_make_string("camera");
	image->height = format.fmt.pix.height;
	image->width = format.fmt.pix.width;
	image->encoding = topicdev_make_string(encoding);
	image->step = format.fmt.pix.bytesperline;
	camera->image_size = image->height * image->step;
	return format.fmt.pix.pixelformat == pixel_format &&
	       format.fmt.pix.sizeimage == camera->image_size;
}

/* Opens the device that the command line names, and returns the number of frames to publish. */
static inline uint32_t open_camera(struct camera *camera, int argc, char **argv)
{
	uint32_t frame_count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;

	if (!frame_count)
		errx(2, "usage: %s DEVICE FRAMES", argv[0]);
	setlinebuf(stdout);
	camera->fd = open(argv[1], O_RDWR | O_CLOEXEC);
	if (camera->fd < 0)
		err(1, "%s", argv[1]);
	if (!try_format(camera, V4L2_PIX_FMT_RGB24, "rgb8") &&
	    !try_format(camera, V4L2_PIX_FMT_YUYV, "yuv422_yuy2"))
		errx(1, "the camera supports neither RGB24 nor YUYV without padding");
	printf("camera: %ux%u, %u bytes a frame\n", camera->image.width, camera->image.height,
	       camera->image_size);
	return frame_count;
}

static inline void start_capture(struct camera *camera)
{
	int type = CAPTURE;

	check(topicdev_wait_subscribers(camera->publisher, 2, TOPICDEV_FOREVER));
	camera_ioctl(camera, VIDIOC_STREAMON, &type, "start");
}

/* Sets the image's stamp from @buffer, and returns the same time on the monotonic clock. */
static inline uint64_t set_capture_time(struct camera *camera, const struct v4l2_buffer *buffer)
{
	uint64_t time_ns =
		buffer->timestamp.tv_sec * NS_PER_S + buffer->timestamp.tv_usec * 1000ULL;
	uint64_t unix_time_ns =
		topicdev_convert_time(time_ns, TOPICDEV_CLOCK_MONOTONIC, TOPICDEV_CLOCK_UNIX);

	camera->image.header.stamp.sec = (int32_t)(unix_time_ns / NS_PER_S);
	camera->image.header.stamp.nanosec = unix_time_ns % NS_PER_S;
	return time_ns;
}

static inline void count_frame(struct camera *camera, const struct topicdev_result *result)
{
	camera->published++;
	camera->matched += result->matched;
	camera->delivered += result->delivered;
	camera->rejected += result->rejected;
}

static inline void close_camera(struct camera *camera)
{
	struct topicdev_peers subscribers;
	int type = CAPTURE;

	camera_ioctl(camera, VIDIOC_STREAMOFF, &type, "stop");
	check(topicdev_publisher_peers(camera->publisher, &subscribers));
	check(topicdev_close_topic(camera->publisher));
	topicdev_publisher_close(camera->publisher);
	printf("camera: published=%u matched=%u delivered=%u rejected=%u subscribers_died=%" PRIu64
	       " checksum=%lu\n",
	       camera->published, camera->matched, camera->delivered, camera->rejected,
	       subscribers.died, camera->checksum);
}

#endif
