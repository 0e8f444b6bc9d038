// SPDX-License-Identifier: MIT
/*
 * Usage: dmabuf_camera DEVICE FRAMES
 *
 * Publishes sensor_msgs/msg/Image without a copy: the data field of each message is one of the V4L2
 * driver's own buffers, exported as a dma-buf.
 */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture.h"

#define PROGRESS_INTERVAL 5

static const void *mappings[VIDEO_MAX_FRAME]; /* only for the checksum */
static unsigned int queued_count; /* buffers that the driver has */

static void queue_buffer(struct camera *camera, unsigned int index)
{
	struct v4l2_buffer buffer = { .type = CAPTURE, .memory = V4L2_MEMORY_MMAP, .index = index };

	camera_ioctl(camera, VIDIOC_QBUF, &buffer, "take a buffer");
	queued_count++;
}

/* A publisher numbers its dma-bufs from 0, so in this order they get the driver's indexes. */
static void export_buffer(struct camera *camera, unsigned int index)
{
	struct v4l2_exportbuffer export = { .type = CAPTURE,
					    .index = index,
					    .flags = O_RDONLY | O_CLOEXEC };

	camera_ioctl(camera, VIDIOC_EXPBUF, &export, "export a buffer");
	check(topicdev_register_dmabuf(camera->publisher, export.fd));
	close(export.fd);
}

static void map_buffer(struct camera *camera, unsigned int index)
{
	struct v4l2_buffer buffer = { .type = CAPTURE, .memory = V4L2_MEMORY_MMAP, .index = index };

	camera_ioctl(camera, VIDIOC_QUERYBUF, &buffer, "describe a buffer");
	mappings[index] =
		mmap(NULL, buffer.length, PROT_READ, MAP_SHARED, camera->fd, buffer.m.offset);
	if (mappings[index] == MAP_FAILED)
		err(1, "cannot map buffer %u", index);
}

static void set_up_buffers(struct camera *camera)
{
	struct v4l2_requestbuffers request = { .type = CAPTURE,
					       .memory = V4L2_MEMORY_MMAP,
					       .count = BUFFER_COUNT };
	struct topicdev_publisher_options options = { .type = &sensor_msgs_image_cdr_type,
						      .allow_blocking = true,
						      .clock = TOPICDEV_CLOCK_MONOTONIC };

	camera_ioctl(camera, VIDIOC_REQBUFS, &request, "allocate buffers");
	options.max_size =
		check(sensor_msgs_image_cdr_get_size(&camera->image)) + camera->image_size;
	check(topicdev_publisher_open(&camera->publisher, FRAME_TOPIC, &options));
	for (unsigned int index = 0; index < request.count; index++) {
		export_buffer(camera, index);
		map_buffer(camera, index);
		queue_buffer(camera, index);
	}
}

static void publish_frame(struct camera *camera)
{
	struct v4l2_buffer buffer = { .type = CAPTURE, .memory = V4L2_MEMORY_MMAP };
	struct topicdev_outgoing_plane plane;
	struct topicdev_result result;
	char metadata[128];
	struct topicdev_outgoing_frame frame = { .data = metadata,
						 .planes = &plane,
						 .plane_count = 1 };

	camera_ioctl(camera, VIDIOC_DQBUF, &buffer, "capture");
	queued_count--;
	camera->checksum = crc32_z(camera->checksum, mappings[buffer.index], camera->image_size);

	frame.source_time_ns = set_capture_time(camera, &buffer);
	frame.size =
		check(sensor_msgs_image_cdr_serialize(&camera->image, metadata, sizeof(metadata)));
	plane = (struct topicdev_outgoing_plane){ .index = buffer.index,
						  .size = camera->image_size };
	check(topicdev_publish_frame(camera->publisher, &frame, TOPICDEV_FOREVER, &result));

	count_frame(camera, &result);
	if (camera->published % PROGRESS_INTERVAL == 0)
		printf("camera: %u frames published\n", camera->published);
}

static void requeue_idle_buffers(struct camera *camera)
{
	uint64_t indexes;

	if (topicdev_reclaim_dmabufs(camera->publisher, &indexes, 0) == -EAGAIN)
		return;
	for (unsigned int index = 0; index < VIDEO_MAX_FRAME; index++)
		if (indexes >> index & 1)
			queue_buffer(camera, index);
}

int main(int argc, char **argv)
{
	struct camera camera = {};
	uint32_t frame_count = open_camera(&camera, argc, argv);

	set_up_buffers(&camera);
	start_capture(&camera);
	while (camera.published < frame_count) {
		/* A driver that has no buffer would report POLLERR. */
		struct pollfd events[] = {
			{ .fd = topicdev_publisher_fd(camera.publisher), .events = POLLIN },
			{ .fd = queued_count ? camera.fd : -1, .events = POLLIN },
		};

		/* The demo restarts its preview, which must attach before the topic is closed. */
		if (camera.published == frame_count - 1)
			check(topicdev_wait_subscribers(camera.publisher, 2, TOPICDEV_FOREVER));
		if (poll(events, 2, -1) < 0)
			err(1, "poll");
		if (events[0].revents)
			requeue_idle_buffers(&camera);
		if (events[1].revents)
			publish_frame(&camera);
	}
	close_camera(&camera);
	return 0;
}
