/* SPDX-License-Identifier: MIT */
/* The ways of sharing dma-bufs that the dmabuf workload compares. Any failure exits the process. */
#ifndef BENCH_FRAME_TRANSPORT_H
#define BENCH_FRAME_TRANSPORT_H

#include "../bench.h"

#define DMABUF_COUNT 4

/* As large as the CDR of a sensor_msgs/msg/Image without its pixels. */
struct frame_metadata {
	uint64_t sequence;
	uint32_t index; /* of the dma-buf */
	bool is_last;
	char description[35];
};

/* Each process has at most one endpoint, so a transport keeps its state in static variables. */
struct frame_transport {
	const char *name;
	/* Optional, and called in the parent of the job's processes. */
	void (*set_up)(const struct job *job, const int *dmabuf_fds);

	void (*advertise)(const struct run *run, const int *dmabuf_fds);
	void (*publish)(const struct frame_metadata *metadata);
	/* Sleeps until every subscriber has released the frame. */
	void (*reclaim)(void);

	void (*subscribe)(const struct run *run, unsigned int index);
	/* Sleeps until a frame arrives, and returns a descriptor that is valid until release(). */
	int (*receive)(struct frame_metadata *metadata);
	void (*release)(void);
};

extern const struct frame_transport topicdev_frame_transport, unix_frame_transport,
	floor_frame_transport;

#endif
