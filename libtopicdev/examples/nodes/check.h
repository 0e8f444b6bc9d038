/* SPDX-License-Identifier: MIT */
#ifndef EXAMPLE_CHECK_H
#define EXAMPLE_CHECK_H

#include <err.h>

#include <topicdev.h>

/* Returns @result. If it is an error, prints the library's error message and exits. */
static inline int check_result(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
	return result;
}

#endif
