/* SPDX-License-Identifier: MIT */
/* A pseudo-random sequence that is identical on every run and with every libc. */
#ifndef TESTS_SCHEMA_RANDOM_H
#define TESTS_SCHEMA_RANDOM_H

#include <stdint.h>

static inline uint32_t get_random_below(uint32_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(state >> 33) % limit;
}

#endif
