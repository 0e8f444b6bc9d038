// SPDX-License-Identifier: MIT
/* Frames through topicdev, with its default shares. */
#include <topicdev.h>

#include "frame_transport.h"

static struct topicdev_publisher *publisher;
static struct topicdev_subscriber *subscriber;
static const struct topicdev_message *message;

static void check_call(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
}

static void open_publisher(const struct run *run, const int *dmabuf_fds)
{
	check_call(topicdev_publisher_open(&publisher, run->name, NULL));
	for (unsigned int i = 0; i < DMABUF_COUNT; i++)
		check_call(topicdev_register_dmabuf(publisher, dmabuf_fds[i]));
}

static void publish_frame(const struct frame_metadata *metadata)
{
	struct topicdev_outgoing_plane plane = { .index = metadata->index };
	struct topicdev_outgoing_frame frame = {
		.data = metadata, .size = sizeof(*metadata), .planes = &plane, .plane_count = 1
	};

	check_call(topicdev_publish_frame(publisher, &frame, TOPICDEV_FOREVER, NULL));
}

static void reclaim_frame(void)
{
	uint64_t indexes;

	check_call(topicdev_reclaim_dmabufs(publisher, &indexes, TOPICDEV_FOREVER));
}

static void open_subscriber(const struct run *run, unsigned int index)
{
	struct topicdev_subscriber_options options = { .dmabufs = true };

	check_call(topicdev_subscriber_open(&subscriber, run->name, &options));
}

static int receive_frame(struct frame_metadata *metadata)
{
	check_call(topicdev_receive(subscriber, &message, TOPICDEV_FOREVER));
	memcpy(metadata, message->data, sizeof(*metadata));
	return topicdev_get_frame(message)->planes[0].fd;
}

static void release_frame(void)
{
	topicdev_release(message);
}

const struct frame_transport topicdev_frame_transport = {
	.name = "topicdev",
	.advertise = open_publisher,
	.publish = publish_frame,
	.reclaim = reclaim_frame,
	.subscribe = open_subscriber,
	.receive = receive_frame,
	.release = release_frame,
};
