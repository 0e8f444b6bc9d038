/* SPDX-License-Identifier: MIT */
/* Each fuzzer asserts its parser's invariants, so that a wrong result fails like a crash. */
#ifndef TESTS_FUZZER_H
#define TESTS_FUZZER_H

#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A few bytes of schema can describe a value of 256 MiB, which is too slow to fuzz. */
#define MAX_STRUCT_SIZE (1 << 16)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Copies @data into an allocation of exactly @size bytes, so that ASan detects an overread. */
static inline void *exact_copy(const void *data, size_t size)
{
	return memcpy(check_alloc(malloc(size)), data, size);
}

#endif
