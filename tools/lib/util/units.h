/* SPDX-License-Identifier: MIT */
/* Parses and formats numbers, sizes, durations and times in human-readable form. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/* Each parser returns false unless all of @text is valid. A sign is not accepted. */
bool parse_count(const char *text, uint64_t *count);
bool parse_number(const char *text, double *number);
bool parse_frequency(const char *text, double *hz);
bool parse_size(const char *text, uint64_t *bytes);
bool parse_duration(const char *text, int64_t *nanoseconds);

/* Returned by value, so that format_size(n).text can be an argument of printf(). */
struct short_text {
	char text[48];
};

struct short_text format_count(double count); /* 29.9, 1000, 12.5k */
struct short_text format_size(double bytes); /* 1.50 MiB */
struct short_text format_duration(double nanoseconds); /* 250 ms, 1h02m03s */
struct short_text format_time(uint64_t unix_ns); /* 2027-01-02 18:04:05.123 +0100 */

/* Returns "" if @count is 1, and "s" otherwise. */
const char *get_plural_suffix(uint64_t count);

#endif
