// SPDX-License-Identifier: MIT
/*
 * Usage: camera DEVICE FRAMES
 *
 * Publishes sensor_msgs/msg/Image without a copy: a V4L2 driver captures directly into the data
 * field of a message in a loan.
 */
#include "capture.h"

static struct topicdev_loan *loans[VIDEO_MAX_FRAME];
static void *pixels; /* each borrow stores the address of its data field here */

static void lend_to_driver(struct camera *camera, unsigned int index)
{
	struct v4l2_buffer buffer = { .type = CAPTURE,
				      .memory = V4L2_MEMORY_USERPTR,
				      .index = index,
				      .length = camera->image_size };

	check(sensor_msgs_image_cdr_borrow(camera->publisher, &camera->image, &loans[index]));
	buffer.m.userptr = (uintptr_t)pixels;
	camera_ioctl(camera, VIDIOC_QBUF, &buffer, "take a buffer");
}

static void set_up_buffers(struct camera *camera)
{
	struct v4l2_requestbuffers request = { .type = CAPTURE,
					       .memory = V4L2_MEMORY_USERPTR,
					       .count = BUFFER_COUNT };
	struct topicdev_publisher_options options = { .type = &sensor_msgs_image_cdr_type,
						      .clock = TOPICDEV_CLOCK_MONOTONIC };

	camera_ioctl(camera, VIDIOC_REQBUFS, &request, "capture into user memory");
	camera->image.data =
		(struct topicdev_array){ .count = camera->image_size, .in_place = &pixels };
	options.max_size = check(sensor_msgs_image_cdr_get_size(&camera->image));
	check(topicdev_publisher_open(&camera->publisher, FRAME_TOPIC, &options));
	for (unsigned int index = 0; index < request.count; index++)
		lend_to_driver(camera, index);
}

static void publish_frame(struct camera *camera)
{
	struct v4l2_buffer buffer = { .type = CAPTURE, .memory = V4L2_MEMORY_USERPTR };
	struct topicdev_result result;
	struct topicdev_loan *loan;
	uint64_t capture_time_ns;

	camera_ioctl(camera, VIDIOC_DQBUF, &buffer, "capture");
	loan = loans[buffer.index];
	camera->checksum = crc32_z(camera->checksum, (void *)buffer.m.userptr, camera->image_size);
	capture_time_ns = set_capture_time(camera, &buffer);

	/* The header is the first field, so this overwrites only the start of the message. */
	check(std_msgs_header_cdr_serialize(&camera->image.header, loan->data, loan->size));
	check(topicdev_commit_timed(loan, loan->size, capture_time_ns, TOPICDEV_FOREVER, &result));
	lend_to_driver(camera, buffer.index);
	count_frame(camera, &result);
}

int main(int argc, char **argv)
{
	struct camera camera = {};
	uint32_t frame_count = open_camera(&camera, argc, argv);

	set_up_buffers(&camera);
	start_capture(&camera);
	while (camera.published < frame_count)
		publish_frame(&camera);
	close_camera(&camera);
	return 0;
}
