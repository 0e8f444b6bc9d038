/* SPDX-License-Identifier: MIT */
#ifndef TD_HANDLE_H
#define TD_HANDLE_H

#include <stdbool.h>

/**
 * struct td_handle - a file descriptor that is closed in a forked child
 * @fd: the descriptor; -1 in a forked child
 * @has_device: the handle holds a reference to the shared /dev/topic descriptor
 * @invalidate: optional; runs in the child after @fd is closed
 * @next: next element in the list of open handles
 * @link: the pointer that points to this element
 *
 * A child's copy of the descriptor would keep an endpoint attached after the parent had exited.
 */
struct td_handle {
	int fd;
	bool has_device;
	void (*invalidate)(struct td_handle *handle);
	struct td_handle *next;
	struct td_handle **link;
};

/* The lock excludes fork(). Hold it from the creation of a descriptor until td_handle_add(). */
void td_lock_handles(void);
void td_unlock_handles(void);

/* These require the lock. A negative @fd sets @handle->fd to -1. Removing closes the descriptor. */
void td_handle_add(struct td_handle *handle, int fd);
void td_handle_add_and_unlock(struct td_handle *handle, int fd);
void td_handle_remove(struct td_handle *handle);

/* Does nothing if @handle has no descriptor. */
void td_handle_close(struct td_handle *handle);

static inline bool td_handle_is_inherited(const struct td_handle *handle)
{
	return handle->fd < 0;
}

/* Sets the error message for a handle that was inherited through fork(), and returns -EBADF. */
int td_fail_inherited(void);

static inline int td_handle_get_fd(const struct td_handle *handle)
{
	return td_handle_is_inherited(handle) ? td_fail_inherited() : handle->fd;
}

#endif
