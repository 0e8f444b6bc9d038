// SPDX-License-Identifier: MIT
/*
 * The floor, a baseline: inherited descriptors, one shared slot, and one futex in each direction.
 * It has no queues and no protection, and a subscriber that dies keeps its frame for good.
 */
#include "frame_transport.h"

static struct {
	_Alignas(64) atomic_uint published_count;
	struct frame_metadata metadata;
	_Alignas(64) atomic_uint holder_count;
} *slot;

static unsigned int subscriber_count;
static const int *descriptors;

static void create_slot(const struct job *job, const int *dmabuf_fds)
{
	slot = allocate_shared(sizeof(*slot));
	subscriber_count = job->subscribers;
	descriptors = dmabuf_fds;
}

static void open_publisher(const struct run *run, const int *dmabuf_fds)
{
}

static void publish_frame(const struct frame_metadata *metadata)
{
	slot->metadata = *metadata;
	slot->holder_count = subscriber_count;
	slot->published_count++;
	futex_wake(&slot->published_count);
}

static void reclaim_frame(void)
{
	unsigned int count;

	while ((count = slot->holder_count))
		futex_wait(&slot->holder_count, count);
}

static void open_subscriber(const struct run *run, unsigned int index)
{
}

static int receive_frame(struct frame_metadata *metadata)
{
	static unsigned int received_count;

	while (slot->published_count == received_count)
		futex_wait(&slot->published_count, received_count);
	received_count++;
	*metadata = slot->metadata;
	return descriptors[metadata->index];
}

static void release_frame(void)
{
	if (!--slot->holder_count)
		futex_wake(&slot->holder_count);
}

const struct frame_transport floor_frame_transport = {
	.name = "floor",
	.set_up = create_slot,
	.advertise = open_publisher,
	.publish = publish_frame,
	.reclaim = reclaim_frame,
	.subscribe = open_subscriber,
	.receive = receive_frame,
	.release = release_frame,
};
