/* SPDX-License-Identifier: MIT */
/* MCAP's string-to-string maps. A map here is the entries alone, without the length prefix. */
#ifndef MCAP_MAP_H
#define MCAP_MAP_H

#include "bytes.h"

void map_put_string(struct buffer *map, const char *key, const char *value);

/* Stores @number as a C literal in @base 8, 10 or 16. Adds no entry if @number is 0. */
void map_put_number(struct buffer *map, const char *key, int base, uint64_t number);

/* Stores @number in decimal, even if it is 0. */
void map_put_signed(struct buffer *map, const char *key, int64_t number);

/* Consumes the next entry. Returns false at the end of @map or at a truncated entry. */
bool map_take_entry(struct span *map, struct span *key, struct span *value);

bool map_is_valid(struct span map);
bool map_find(struct span map, const char *key, struct span *value);

/* Returns 0 if @key is missing. Clears *@valid if the value is not a number from 0 to @max. */
uint64_t map_get_number(struct span map, const char *key, uint64_t max, bool *valid);
int64_t map_get_signed(struct span map, const char *key, bool *valid);

#endif
