// SPDX-License-Identifier: MIT
/*
 * The dmabuf workload. A round publishes one dma-buf to sleeping subscribers, and ends when the
 * publisher knows that all have released it. Subscribers get a descriptor, as for passing it to a
 * device, and read it with the CPU only in the untimed first and last rounds.
 */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../payload.h"
#include "../workload.h"
#include "frame_transport.h"

#define HEAP_PATH "/dev/dma_heap/system"

static const struct frame_transport *transport;
static int dmabuf_fds[DMABUF_COUNT];

/* Writes or checks the pixels of the frame with the number @sequence. */
static void access_dmabuf(const struct run *run, int fd, uint64_t sequence, bool is_writer)
{
	struct dma_buf_sync sync = { .flags = is_writer ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ };
	size_t size = run->job.size;
	void *data = mmap(NULL, size, PROT_READ | (is_writer ? PROT_WRITE : 0), MAP_SHARED, fd, 0);

	if (data == MAP_FAILED)
		err(1, "cannot map a dma-buf");
	check_errno(ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync), "DMA_BUF_IOCTL_SYNC");
	if (is_writer)
		fill_payload(make_iovec(data, size), make_payload_tag(0, sequence),
			     run->job.stride);
	else
		check_payload(make_iovec(data, size), size, make_payload_tag(0, sequence),
			      run->job.stride);
	sync.flags |= DMA_BUF_SYNC_END;
	check_errno(ioctl(fd, DMA_BUF_IOCTL_SYNC, &sync), "DMA_BUF_IOCTL_SYNC");
	munmap(data, size);
}

static bool has_pixels(const struct frame_metadata *metadata)
{
	return metadata->sequence == 0 || metadata->is_last;
}

static void publish_frames(struct run *run, unsigned int index)
{
	struct round_state rounds = { .run = run };
	int state_fds[MAX_SUBSCRIBERS];
	struct frame_metadata metadata = {};

	transport->advertise(run, dmabuf_fds);
	increment_counter(&run->advertised_count);
	wait_for_counter(&run->subscribed_count, run->job.subscribers);
	for (unsigned int i = 0; i < run->job.subscribers; i++)
		state_fds[i] = open_process_state(run->subscriber_pids[i]);

	for (; start_next_round(&rounds); metadata.sequence++) {
		uint64_t start_ns;

		metadata.index = metadata.sequence % DMABUF_COUNT;
		metadata.is_last = run->last_round;
		if (has_pixels(&metadata))
			access_dmabuf(run, dmabuf_fds[metadata.index], metadata.sequence, true);
		for (unsigned int i = 0; i < run->job.subscribers; i++)
			wait_until_sleeping(state_fds[i]);

		start_ns = get_time_ns();
		transport->publish(&metadata);
		transport->reclaim();
		record_sample(&rounds, start_ns, get_time_ns());
	}
}

static void receive_frames(struct run *run, unsigned int index)
{
	struct frame_metadata metadata = {};

	run->subscriber_pids[index] = getpid();
	wait_for_counter(&run->advertised_count, 1);
	transport->subscribe(run, index);
	increment_counter(&run->subscribed_count);

	for (uint64_t sequence = 0; !metadata.is_last; sequence++) {
		int fd = transport->receive(&metadata);

		if (metadata.sequence != sequence)
			errx(1, "a frame was lost or repeated");
		if (has_pixels(&metadata))
			access_dmabuf(run, fd, sequence, false);
		transport->release();
	}
}

static const struct frame_transport *find_frame_transport(const char *name)
{
	static const struct frame_transport *const transports[] = { &topicdev_frame_transport,
								    &unix_frame_transport,
								    &floor_frame_transport };

	for (size_t i = 0; i < ARRAY_SIZE(transports); i++)
		if (streq(transports[i]->name, name))
			return transports[i];
	errx(2, "the peer '%s' cannot share dma-bufs", name);
}

/* The allocating process is a child, so that a machine without the heap fails only this job. */
static void run_frame_processes(struct run *run, unsigned int index)
{
	int heap = check_errno(open(HEAP_PATH, O_RDONLY | O_CLOEXEC), HEAP_PATH);

	for (unsigned int i = 0; i < DMABUF_COUNT; i++) {
		struct dma_heap_allocation_data allocation = { .len = run->job.size,
							       .fd_flags = O_RDWR | O_CLOEXEC };

		check_errno(ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &allocation), HEAP_PATH);
		dmabuf_fds[i] = (int)allocation.fd;
	}
	if (transport->set_up)
		transport->set_up(&run->job, dmabuf_fds);
	spawn_child(publish_frames, run, 0, 0);
	for (unsigned int i = 0; i < run->job.subscribers; i++)
		spawn_child(receive_frames, run, i, get_subscriber_cpu(i));
	if (!wait_for_children(&run->job))
		exit(1);
}

void start_dmabuf(struct run *run)
{
	transport = find_frame_transport(run->job.peer);
	spawn_child(run_frame_processes, run, 0, ANY_CPU);
}
