/* SPDX-License-Identifier: MIT */
#ifndef UTIL_ALLOC_H
#define UTIL_ALLOC_H

#include <stdlib.h>

/* Defined by the program, which reports the failure and exits. */
void exit_out_of_memory(void) __attribute__((noreturn));

/* Returns @pointer, the result of an allocation. Exits the program if @pointer is NULL. */
static inline __attribute__((returns_nonnull)) void *check_alloc(void *pointer)
{
	if (!pointer)
		exit_out_of_memory();
	return pointer;
}

#endif
