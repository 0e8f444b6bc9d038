// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/dma-buf.h>
#include <linux/topic.h>

#include "atomic.h"
#include "device.h"
#include "dmabuf.h"

int td_dmabuf_open(struct td_dmabuf **dmabuf, int subscriber_fd, uint32_t ticket, uint32_t plane)
{
	struct topic_open_plane args = { .ticket = ticket, .plane = plane };
	struct td_dmabuf *opened = calloc(1, sizeof(*opened));
	int ret = opened ? td_handle_open(&opened->handle, subscriber_fd, TOPIC_IOC_OPEN_PLANE,
					  &args) :
			   -ENOMEM;
	off_t size;

	if (ret) {
		free(opened);
		return ret;
	}
	size = lseek(opened->handle.fd, 0, SEEK_END);
	opened->size = size < 0 ? 0 : size;
	opened->reference_count = 1;
	*dmabuf = opened;
	return 0;
}

void td_dmabuf_get(struct td_dmabuf *dmabuf)
{
	__atomic_fetch_add(&dmabuf->reference_count, 1, __ATOMIC_RELAXED);
}

static size_t get_margin_size(void)
{
	return TD_VIEW_MARGIN_PAGES * (size_t)getpagesize();
}

static void unmap_view(struct td_dmabuf *dmabuf)
{
	if (dmabuf->view)
		munmap(dmabuf->view - get_margin_size(), dmabuf->view_size + 2 * get_margin_size());
	dmabuf->view = NULL;
}

void td_dmabuf_put(struct td_dmabuf *dmabuf)
{
	if (__atomic_sub_fetch(&dmabuf->reference_count, 1, __ATOMIC_ACQ_REL))
		return;
	/* A forked child has neither the descriptor nor the mappings. */
	if (!td_handle_is_inherited(&dmabuf->handle)) {
		if (dmabuf->mapping)
			munmap(dmabuf->mapping, dmabuf->size);
		unmap_view(dmabuf);
		td_handle_close(&dmabuf->handle);
	}
	free(dmabuf);
}

int td_dmabuf_map(struct td_dmabuf *dmabuf, const char **data)
{
	void *existing = load_acquire(&dmabuf->mapping), *created;

	*data = existing;
	if (existing)
		return 0;
	if (dmabuf->size != (size_t)dmabuf->size)
		return -ENOMEM;
	created = mmap(NULL, dmabuf->size, PROT_READ, MAP_SHARED, dmabuf->handle.fd, 0);
	if (created == MAP_FAILED)
		return -errno;
	madvise(created, dmabuf->size, MADV_DONTFORK);
	/* Another thread may be mapping the same buffer for another message. */
	if (!__atomic_compare_exchange_n(&dmabuf->mapping, &existing, created, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		munmap(created, dmabuf->size);
	*data = existing ?: created;
	return 0;
}

/* The kernel requires every fence to signal in finite time, so the retries end. */
static int synchronize_cache(const struct td_dmabuf *dmabuf, uint64_t flags)
{
	struct dma_buf_sync args = { .flags = flags | DMA_BUF_SYNC_READ };

	while (ioctl(dmabuf->handle.fd, DMA_BUF_IOCTL_SYNC, &args))
		if (errno != EINTR && errno != EAGAIN)
			return -errno;
	return 0;
}

int td_dmabuf_begin_read(const struct td_dmabuf *dmabuf)
{
	return synchronize_cache(dmabuf, DMA_BUF_SYNC_START);
}

void td_dmabuf_end_read(const struct td_dmabuf *dmabuf)
{
	synchronize_cache(dmabuf, DMA_BUF_SYNC_END);
}

/* A view starts at offset 0, because some exporters ignore the offset of mmap(). */
static void map_view(struct td_dmabuf *dmabuf, size_t size)
{
	size_t total_size = size + 2 * get_margin_size();
	char *base = mmap(NULL, total_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (base == MAP_FAILED)
		return;
	dmabuf->view = base + get_margin_size();
	dmabuf->view_size = size;
	if (mmap(dmabuf->view, size, PROT_READ, MAP_SHARED | MAP_FIXED, dmabuf->handle.fd, 0) ==
	    MAP_FAILED)
		unmap_view(dmabuf);
	else
		madvise(base, total_size, MADV_DONTFORK);
}

char *td_dmabuf_acquire_view(struct td_dmabuf *dmabuf, size_t size)
{
	/* Pairs with td_dmabuf_release_view(). */
	if (load_acquire(&dmabuf->is_view_in_use))
		return NULL;
	if (dmabuf->view_size != size)
		unmap_view(dmabuf);
	if (!dmabuf->view)
		map_view(dmabuf, size);
	store_relaxed(&dmabuf->is_view_in_use, !!dmabuf->view);
	return dmabuf->view;
}

void td_dmabuf_release_view(struct td_dmabuf *dmabuf)
{
	store_release(&dmabuf->is_view_in_use, false);
}
