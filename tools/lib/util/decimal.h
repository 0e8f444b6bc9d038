/* SPDX-License-Identifier: MIT */
/* Formats numbers with the fewest digits that round-trip: 0.1, not 0.10000000000000001. */
#ifndef UTIL_DECIMAL_H
#define UTIL_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct decimal {
	char text[32];
};

struct decimal decimal_from_double(double number);
struct decimal decimal_from_float(float number);

#define DECIMAL_INTEGER_DIGITS 20

/* Writes at most DECIMAL_INTEGER_DIGITS digits to @out, without a NUL. Returns the digit count. */
size_t decimal_put_integer(char *out, uint64_t number);

#ifdef __cplusplus
}
#endif

#endif
