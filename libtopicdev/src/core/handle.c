// SPDX-License-Identifier: MIT
/* The list of open handles, which are invalidated in a forked child. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/error.h"
#include "handle.h"

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static struct td_handle *handles;

void td_lock_handles(void)
{
	pthread_mutex_lock(&handles_lock);
}

void td_unlock_handles(void)
{
	pthread_mutex_unlock(&handles_lock);
}

static void invalidate_handles(void)
{
	for (struct td_handle *handle = handles; handle; handle = handle->next) {
		close(handle->fd);
		handle->fd = -1;
		handle->has_device = false;
		if (handle->invalidate)
			handle->invalidate(handle);
	}
	handles = NULL;
	td_unlock_handles();
}

static __attribute__((constructor)) void register_fork_handlers(void)
{
	pthread_atfork(td_lock_handles, td_unlock_handles, invalidate_handles);
}

void td_handle_add(struct td_handle *handle, int fd)
{
	handle->fd = fd < 0 ? -1 : fd;
	if (fd < 0)
		return;
	handle->next = handles;
	handle->link = &handles;
	if (handles)
		handles->link = &handle->next;
	handles = handle;
}

void td_handle_remove(struct td_handle *handle)
{
	*handle->link = handle->next;
	if (handle->next)
		handle->next->link = handle->link;
	close(handle->fd);
	handle->fd = -1;
}

void td_handle_add_and_unlock(struct td_handle *handle, int fd)
{
	td_handle_add(handle, fd);
	td_unlock_handles();
}

void td_handle_close(struct td_handle *handle)
{
	if (td_handle_is_inherited(handle))
		return;
	td_lock_handles();
	td_handle_remove(handle);
	td_unlock_handles();
}

int td_fail_inherited(void)
{
	return td_fail_const(EBADF,
			     "the handle belongs to the process that this one was forked from");
}
