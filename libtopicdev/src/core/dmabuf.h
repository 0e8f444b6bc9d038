/* SPDX-License-Identifier: MIT */
/* A subscriber's descriptor and mappings of one dma-buf. Errors are returned without a message. */
#ifndef TD_DMABUF_H
#define TD_DMABUF_H

#include <stddef.h>
#include <stdint.h>

#include "handle.h"

/* The size of the writable memory on each side of a view, in pages. */
#define TD_VIEW_MARGIN_PAGES 2

struct td_dmabuf {
	struct td_handle handle;
	uint64_t size;
	unsigned int reference_count; /* atomic: the cache, and each plane of a held message */
	void *mapping; /* atomic: the whole buffer; NULL until a plane is first read */

	/* The first view_size bytes, mapped between two margins. NULL until it is first needed. */
	char *view;
	size_t view_size;
	bool is_view_in_use; /* atomic */

	/* Owned by the cache */
	struct td_dmabuf *next;
	uint64_t id;
	uint64_t publisher;
	uint64_t publisher_seen_ns; /* when a frame of the publisher was last received */
	uint32_t index;
};

/* Opens a plane of the held message with @ticket. The result has one reference. */
int td_dmabuf_open(struct td_dmabuf **dmabuf, int subscriber_fd, uint32_t ticket, uint32_t plane);
void td_dmabuf_get(struct td_dmabuf *dmabuf);
void td_dmabuf_put(struct td_dmabuf *dmabuf);

/* Sets @data to the start of the buffer. Thread-safe. */
int td_dmabuf_map(struct td_dmabuf *dmabuf, const char **data);

/* Beginning waits for the buffer's write fences. */
int td_dmabuf_begin_read(const struct td_dmabuf *dmabuf);
void td_dmabuf_end_read(const struct td_dmabuf *dmabuf);

/*
 * Returns a view of @size bytes, a multiple of the page size, for the receiving thread. Returns NULL
 * if another message has the view, or if it cannot be mapped. Any thread may release it.
 */
char *td_dmabuf_acquire_view(struct td_dmabuf *dmabuf, size_t size);
void td_dmabuf_release_view(struct td_dmabuf *dmabuf);

#endif
