/* SPDX-License-Identifier: MIT */
/* Publishes and receives dma-bufs for the tests of frames. */
#ifndef CORE_FRAME_FIXTURE_H
#define CORE_FRAME_FIXTURE_H

#include "exporters.h"
#include "support.h"

#define FRAME(...) (&(struct topicdev_outgoing_frame){ __VA_ARGS__ })
#define PLANES(...)                                                  \
	.planes = (struct topicdev_outgoing_plane[]){ __VA_ARGS__ }, \
	.plane_count = ARRAY_SIZE(((struct topicdev_outgoing_plane[]){ __VA_ARGS__ }))

/* The seed of each buffer's pixels is its index. */
static inline void register_buffers(struct topicdev_publisher *pub, int count)
{
	for (int i = 0; i < count; i++) {
		int fd = create_dmabuf();

		fill_dmabuf(fd, check_result(topicdev_register_dmabuf(pub, fd)));
		close(fd);
	}
}

/* The metadata is the index. Returns the number of subscribers that got the frame, or an error. */
static inline int publish_buffer(struct topicdev_publisher *pub, uint32_t index)
{
	struct topicdev_result result;

	return topicdev_publish_frame(pub, FRAME(&index, sizeof(index), PLANES({ index })), 0, &result) ?:
		       (int)result.delivered;
}

static inline const struct topicdev_message *receive_frame(struct topicdev_subscriber *sub)
{
	const struct topicdev_message *message;

	require(check_result(topicdev_receive(sub, &message, TIMEOUT_NS)));
	require(topicdev_get_frame(message));
	return message;
}

static inline uint64_t reclaim_buffers(struct topicdev_publisher *pub, int64_t timeout_ns)
{
	uint64_t indexes;

	topicdev_reclaim_dmabufs(pub, &indexes, timeout_ns);
	return indexes;
}

#endif
