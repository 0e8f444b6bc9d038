/* SPDX-License-Identifier: MIT */
/* Thin wrappers for the raw ABI of frames. Each frame has an INLINE_SIZE payload. */
#ifndef DMABUFS_H
#define DMABUFS_H

#include "exporters.h"
#include "reader.h"

/* Takes a topic name and any options. */
#define create_frame_reader(...)            \
	create_reader(BY_RING, __VA_ARGS__, \
		      .queue.flags = TOPIC_SUB_BY_REFERENCE | TOPIC_SUB_DMABUFS)

/* Returns the number of references to the file of @dmabuf, apart from that descriptor. */
long count_dmabuf_references(int dmabuf);
/* Returns the number of dma-bufs in the system. */
long count_all_dmabufs(void);

/* Registers @count new dma-bufs as the indexes from 0. Closes them unless @fds is given. */
void register_dmabufs(int pub, int count, int *fds);
struct topic_publish_frame make_frame_args(void *payload, uint64_t tag, uint32_t index);
int try_publish_frame(int pub, uint64_t tag, uint32_t index, struct topic_result *result);
struct topic_result publish_frame(int pub, uint64_t tag, uint32_t index);
uint64_t reclaim_dmabufs(int pub);

int try_open_plane(struct reader *reader, uint32_t ticket, uint32_t plane);
/* Like release_ticket(), and calls the kernel if a publisher waits for dma-bufs. */
void release_frame(struct reader *reader, uint32_t ticket);

#endif
