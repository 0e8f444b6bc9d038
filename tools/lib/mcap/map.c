// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include "map.h"
#include "util/text.h"

void map_put_string(struct buffer *map, const char *key, const char *value)
{
	put_string(map, key);
	put_string(map, value);
}

void map_put_number(struct buffer *map, const char *key, int base, uint64_t number)
{
	char *text;

	if (!number)
		return;
	text = text_format(base == 16 ? "%#" PRIx64 : base == 8 ? "%#" PRIo64 : "%" PRIu64, number);
	map_put_string(map, key, text);
	free(text);
}

void map_put_signed(struct buffer *map, const char *key, int64_t number)
{
	char *text = text_format("%" PRId64, number);

	map_put_string(map, key, text);
	free(text);
}

bool map_take_entry(struct span *map, struct span *key, struct span *value)
{
	if (!map->size)
		return false;
	*key = take_prefixed(map);
	*value = take_prefixed(map);
	return !map->overrun;
}

bool map_is_valid(struct span map)
{
	struct span key, value;

	while (map_take_entry(&map, &key, &value))
		continue;
	return !map.overrun;
}

bool map_find(struct span map, const char *key, struct span *value)
{
	struct span candidate;

	while (map_take_entry(&map, &candidate, value))
		if (span_equals(candidate, key))
			return true;
	return false;
}

uint64_t map_get_number(struct span map, const char *key, uint64_t max, bool *valid)
{
	struct span value;
	uint64_t number;
	char *text, *end;

	if (!map_find(map, key, &value))
		return 0;
	text = span_strdup(value);
	errno = 0;
	number = strtoull(text, &end, 0);
	*valid &= !errno && end != text && !*end && number <= max;
	free(text);
	return number;
}

int64_t map_get_signed(struct span map, const char *key, bool *valid)
{
	/* strtoull() accepts a minus sign, and negates modulo 2^64. */
	return (int64_t)map_get_number(map, key, UINT64_MAX, valid);
}
