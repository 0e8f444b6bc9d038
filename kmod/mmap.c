// SPDX-License-Identifier: GPL-2.0
/* Maps a queue's ring and cursor, and a topic's submission ring and pool. */
#include "mmap.h"
#include "subscriber_state.h"

#define RING_PGOFF (TOPIC_MMAP_RING >> PAGE_SHIFT)
#define CURSOR_PGOFF (TOPIC_MMAP_CURSOR >> PAGE_SHIFT)
#define SUBMISSION_PGOFF (TOPIC_MMAP_SUBMISSION >> PAGE_SHIFT)
#define POOL_PGOFF (TOPIC_MMAP_POOL >> PAGE_SHIFT)

/* Maps as many of the @count @pages as fit in @vma, from @address on. */
static int insert_pages(struct vm_area_struct *vma, unsigned long address, struct page **pages,
			unsigned long count)
{
	count = min(count, (vma->vm_end - address) >> PAGE_SHIFT);
	return vm_insert_pages(vma, address, pages, &count);
}

/* Returns the pages from @pgoff to the end of its region and sets @count, or returns NULL. */
static struct page **find_queue_pages(struct topic_queue *queue, pgoff_t pgoff,
				      unsigned long *count)
{
	unsigned long ring_count = topic_queue_get_ring_size(queue) >> PAGE_SHIFT;
	unsigned long cursor_count = topic_queue_get_cursor_size(queue) >> PAGE_SHIFT;

	if (pgoff - RING_PGOFF < ring_count) {
		*count = ring_count - (pgoff - RING_PGOFF);
		return queue->pages.array + (pgoff - RING_PGOFF);
	}
	if (pgoff - CURSOR_PGOFF < cursor_count) {
		*count = cursor_count - (pgoff - CURSOR_PGOFF);
		return queue->pages.array + ring_count + (pgoff - CURSOR_PGOFF);
	}
	return NULL;
}

/* Only after MADV_DONTNEED or the like. */
static vm_fault_t queue_fault(struct vm_fault *vmf)
{
	unsigned long count;
	struct page **pages = find_queue_pages(vmf->vma->vm_private_data, vmf->pgoff, &count);

	return pages ? vmf_insert_page(vmf->vma, vmf->address, *pages) : VM_FAULT_SIGBUS;
}

static const struct vm_operations_struct queue_vm_ops = {
	.fault = queue_fault,
};

static int map_queue(struct topic_queue *queue, struct vm_area_struct *vma)
{
	unsigned long count;
	struct page **pages = find_queue_pages(queue, vma->vm_pgoff, &count);

	if (!pages || vma_pages(vma) > count)
		return -EINVAL;
	vma->vm_private_data = queue;
	vma->vm_ops = &queue_vm_ops;
	return insert_pages(vma, vma->vm_start, pages, count);
}

/* Returns the block that has the page at @offset, and keeps it from being freed. */
static struct topic_block *begin_fault(struct topic_pool *pool, pgoff_t offset)
{
	unsigned long last_page = offset;
	struct topic_block *block;

	spin_lock(&pool->entry->lock);
	block = xa_find(&pool->blocks, &last_page, ULONG_MAX, XA_PRESENT);
	/* An unused, retired block is not mapped again, or faults could pin it indefinitely. */
	if (block && offset >= block->offset && block->buffers &&
	    (block->used_count || !block->retired))
		block->fault_count++;
	else
		block = NULL;
	spin_unlock(&pool->entry->lock);
	return block;
}

/* Maps the rest of the block too, so that a frame costs one fault in its block's life. */
static vm_fault_t pool_fault(struct vm_fault *vmf)
{
	struct topic_pool *pool = vmf->vma->vm_private_data;
	pgoff_t offset = vmf->pgoff - POOL_PGOFF;
	struct topic_block *block = begin_fault(pool, offset);
	int ret;

	if (!block)
		return VM_FAULT_SIGBUS;
	offset -= block->offset;
	ret = insert_pages(vmf->vma, vmf->address, block->pages.array + offset,
			   block->pages.count - offset);

	spin_lock(&pool->entry->lock);
	block->fault_count--;
	spin_unlock(&pool->entry->lock);
	return ret == -ENOMEM ? VM_FAULT_OOM : VM_FAULT_NOPAGE;
}

static void pool_open(struct vm_area_struct *vma)
{
	topic_pool_get(vma->vm_private_data);
}

static void pool_close(struct vm_area_struct *vma)
{
	topic_pool_put(vma->vm_private_data);
}

static const struct vm_operations_struct pool_vm_ops = {
	.open = pool_open,
	.close = pool_close,
	.fault = pool_fault,
};

/* Only after MADV_DONTNEED or the like. map_submission() has checked the range. */
static vm_fault_t submission_fault(struct vm_fault *vmf)
{
	struct topic_pool *pool = vmf->vma->vm_private_data;
	struct page *page = pool->grant->pages.array[vmf->pgoff - SUBMISSION_PGOFF];

	return vmf_insert_page(vmf->vma, vmf->address, page);
}

static const struct vm_operations_struct submission_vm_ops = {
	.open = pool_open,
	.close = pool_close,
	.fault = submission_fault,
};

static int map_submission(struct topic_endpoint *ep, struct topic_pool *pool,
			  struct vm_area_struct *vma)
{
	struct topic_grant *grant;
	int ret;

	if (vma->vm_pgoff != SUBMISSION_PGOFF ||
	    vma->vm_end - vma->vm_start > TOPIC_SUBMISSION_SIZE)
		return -EINVAL;
	if (ep->role == TOPIC_ROLE_PUBLISHER) {
		ret = topic_pool_create_grant(pool, ep->caller.account);
		if (ret)
			return ret;
	}

	spin_lock(&pool->entry->lock);
	grant = pool->grant;
	spin_unlock(&pool->entry->lock);
	return grant ? insert_pages(vma, vma->vm_start, grant->pages.array, grant->pages.count) :
		       -ENXIO;
}

/* The mapping stays with this pool when a subscriber reattaches to another topic. */
static int map_topic(struct topic_endpoint *ep, struct vm_area_struct *vma)
{
	bool is_submission = vma->vm_pgoff < POOL_PGOFF;
	struct topic_pool *pool;
	int ret;

	spin_lock(&ep->entry->lock);
	pool = ep->pool ? topic_pool_get(ep->pool) : NULL;
	spin_unlock(&ep->entry->lock);
	if (!pool)
		return -ENOTCONN;
	ret = is_submission ? map_submission(ep, pool, vma) : 0;
	if (ret) {
		topic_pool_put(pool);
		return ret;
	}
	vma->vm_private_data = pool;
	vma->vm_ops = is_submission ? &submission_vm_ops : &pool_vm_ops;
	return 0;
}

static int restrict_mapping(struct vm_area_struct *vma, bool writable)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_flags & (VM_EXEC | (writable ? 0 : VM_WRITE)))
		return -EACCES;
	/* Without VM_MAYWRITE, neither mprotect() nor ptrace can write. */
	vm_flags_mod(vma, VM_MIXEDMAP | VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY,
		     VM_MAYEXEC | (writable ? 0 : VM_MAYWRITE));
	return 0;
}

int topic_endpoint_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct topic_endpoint *ep = file->private_data;
	bool is_publisher = ep->role == TOPIC_ROLE_PUBLISHER;

	if (vma->vm_pgoff >= SUBMISSION_PGOFF)
		return restrict_mapping(vma, is_publisher || to_subscriber(ep)->client) ?:
			       map_topic(ep, vma);
	if (is_publisher)
		return -EINVAL;
	return restrict_mapping(vma, vma->vm_pgoff >= CURSOR_PGOFF) ?:
		       map_queue(&to_subscriber(ep)->queue, vma);
}

/* Maps a client's @pool for a server. */
int topic_pool_mmap(struct topic_pool *pool, struct vm_area_struct *vma)
{
	int ret = vma->vm_pgoff < POOL_PGOFF ? -EINVAL : restrict_mapping(vma, true);

	if (ret)
		return ret;
	vma->vm_private_data = topic_pool_get(pool);
	vma->vm_ops = &pool_vm_ops;
	return 0;
}
