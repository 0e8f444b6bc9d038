// SPDX-License-Identifier: MIT
#include "dmabufs.h"

long count_dmabuf_references(int dmabuf)
{
	return parse_field(read_file("/proc/self/fdinfo/%d", dmabuf), "count") - 1;
}

long count_all_dmabufs(void)
{
	const char *total = strstr(read_file("/sys/kernel/debug/dma_buf/bufinfo"), "Total ");

	require(total);
	return parse_field(total + strlen("Total "), NULL);
}

void register_dmabufs(int pub, int count, int *fds)
{
	for (int i = 0; i < count; i++) {
		int fd = create_dmabuf();

		require(try_ioctl(pub, TOPIC_IOC_REGISTER_DMABUF, fd) == i);
		if (fds)
			fds[i] = fd;
		else
			close(fd);
	}
}

/* @payload has room for INLINE_SIZE bytes. */
struct topic_publish_frame make_frame_args(void *payload, uint64_t tag, uint32_t index)
{
	fill_payload(payload, INLINE_SIZE, tag);
	return (struct topic_publish_frame){
		.message = { .data = (uintptr_t)payload,
			     .source_time_ns = tag,
			     .size = INLINE_SIZE },
		.plane_count = 1,
		.frame.planes[0] = { .index = index, .size = DMABUF_SIZE },
	};
}

int try_publish_frame(int pub, uint64_t tag, uint32_t index, struct topic_result *result)
{
	char payload[INLINE_SIZE];
	struct topic_publish_frame args = make_frame_args(payload, tag, index);
	int ret = try_ioctl(pub, TOPIC_IOC_PUBLISH_FRAME, &args);

	if (result)
		*result = args.result;
	return ret;
}

struct topic_result publish_frame(int pub, uint64_t tag, uint32_t index)
{
	struct topic_result result;

	check_result(try_publish_frame(pub, tag, index, &result));
	return result;
}

uint64_t reclaim_dmabufs(int pub)
{
	uint64_t mask;

	check_result(try_ioctl(pub, TOPIC_IOC_RECLAIM, &mask));
	return mask;
}

int try_open_plane(struct reader *reader, uint32_t ticket, uint32_t plane)
{
	struct topic_open_plane args = { .ticket = ticket, .plane = plane };

	return try_ioctl(reader->fd, TOPIC_IOC_OPEN_PLANE, &args);
}

void release_frame(struct reader *reader, uint32_t ticket)
{
	release_ticket(reader, ticket);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (__atomic_load_n(&reader->ring->frame_waiter, __ATOMIC_RELAXED))
		check_result(try_ioctl(reader->fd, TOPIC_IOC_SYNC, 0));
}
