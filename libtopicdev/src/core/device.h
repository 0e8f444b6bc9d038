/* SPDX-License-Identifier: MIT */
#ifndef TD_DEVICE_H
#define TD_DEVICE_H

#include <stdint.h>

#include "base/error.h"
#include "handle.h"

/* Returns a new descriptor of /dev/topic, or fails with a message that gives the fix. */
int td_device_open(void);

/* Returns the result of open(), and sets no error message. */
int td_device_try_open(void);

/*
 * The kernel keeps one memory account for each open /dev/topic, so all handles of a process share
 * one descriptor. td_device_get() returns that descriptor and gives @handle a reference to it.
 * td_device_close_handle() closes @handle and drops the reference.
 */
int td_device_get(struct td_handle *handle);
void td_device_close_handle(struct td_handle *handle);

/* The process's CLOCK_MONOTONIC minus the host's; 0 if the module cannot be reached. */
int64_t td_device_get_time_offset_ns(void);

/* Runs an ioctl on @fd that returns a descriptor for @handle. Sets no error message. */
int td_handle_open(struct td_handle *handle, int fd, unsigned long command, void *arg);

/* Like td_handle_open() on the shared descriptor, but sets O_NONBLOCK and the error message. */
int td_handle_open_nonblocking(struct td_handle *handle, unsigned long command, void *arg,
			       const char *action);

/* Fails with the message "cannot @action '@topic': CAUSE". @topic may be NULL. */
int td_fail_ioctl(int code, const char *action, const char *topic);

/* Runs an ioctl, and reports a failure through td_fail_ioctl(). */
int td_ioctl(int fd, unsigned long command, uintptr_t arg, const char *action, const char *topic);

#endif
