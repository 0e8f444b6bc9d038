// SPDX-License-Identifier: MIT
/* Publishes one frame on each of the topics "image", "info" and "raw", and waits for its release. */
#include <topicdev.h>

#include "exporters.h"

#define PLANE_SIZE (DMABUF_SIZE - 3)

static void publish_frame(const char *topic, const char *encoding, const char *schema,
			  const void *metadata, size_t size)
{
	struct topicdev_type type = { .name = "test/msg/Frame",
				      .encoding = encoding,
				      .schema = schema,
				      .schema_size = strlen(schema) };
	struct topicdev_publisher_options options = { .type = encoding ? &type : NULL };
	struct topicdev_outgoing_plane plane = { .size = PLANE_SIZE };
	struct topicdev_outgoing_frame frame = {
		.data = metadata, .size = size, .planes = &plane, .plane_count = 1
	};
	struct topicdev_publisher *publisher;
	int fd = create_dmabuf();
	uint64_t indexes;

	fill_dmabuf(fd, 0);
	require(!encoding || !topicdev_type_complete(&type));
	check_result(topicdev_publisher_open(&publisher, topic, &options));
	check_result(topicdev_register_dmabuf(publisher, fd));
	check_result(topicdev_publish_frame(publisher, &frame, 0, NULL));
	check_result(topicdev_reclaim_dmabufs(publisher, &indexes, TIMEOUT_MS * MS));
	topicdev_publisher_close(publisher);
}

int main(void)
{
	publish_frame("image", "cdr", "uint8[] data\nuint32 width\n", "\0\1\0\0\0\0\0\0\7\0\0\0",
		      12);
	publish_frame("info", "struct", "uint32 width\n", "\7\0\0\0", 4);
	publish_frame("raw", NULL, "", "meta", 4);
}
