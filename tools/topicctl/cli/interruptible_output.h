/* SPDX-License-Identifier: MIT */
/*
 * Output that cannot keep a command alive after a stop request (see stop.h). Before the request,
 * a write waits without limit. After it, a write continues while the reader makes progress, and is
 * abandoned when the reader has accepted nothing for two seconds.
 */
#ifndef TOPICCTL_INTERRUPTIBLE_OUTPUT_H
#define TOPICCTL_INTERRUPTIBLE_OUTPUT_H

#include <stddef.h>

/*
 * Writes @size bytes to @fd, and returns how many were written. If that is less than @size, errno
 * is set: ETIMEDOUT if the write was abandoned. Thread-safe.
 */
size_t write_interruptibly(int fd, const void *data, size_t size);

/*
 * Replaces stdout and stderr with streams that use write_interruptibly(). Once a write has been
 * abandoned, a stream counts and discards all further output. The new streams have no fileno().
 */
void begin_interruptible_output(void);

/* Flushes stdout. Reports any discarded output or write error, and returns an exit status. */
int finish_interruptible_output(void);

#endif
