/* SPDX-License-Identifier: MIT */
#ifndef TD_ERROR_H
#define TD_ERROR_H

#include <errno.h>
#include <stddef.h>

/* Formats the message for topicdev_last_error(), and returns -@code. */
int td_fail(int code, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

/* Like td_fail(), but neither formats nor copies. For frequent results such as -EAGAIN. */
int td_fail_const(int code, const char *literal);

static inline int td_fail_no_memory(void)
{
	td_fail_const(ENOMEM, "out of memory");
	return -ENOMEM;
}

/* Fails with -EINVAL unless the array member @reserved of an options struct is all zeros. */
#define td_check_reserved(reserved) td_check_zero(reserved, sizeof(reserved))
int td_check_zero(const void *reserved, size_t size);

#endif
