/* SPDX-License-Identifier: MIT */
/* MCAP's little-endian, unaligned fields: put_*() appends to a buffer, take_*() consumes a span. */
#ifndef MCAP_BYTES_H
#define MCAP_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "util/buffer.h"

/*
 * A view of bytes that another object owns. Taking more than @size bytes returns zero or an empty
 * span and sets @overrun, so a parser needs only one check, after its last field.
 */
struct span {
	const uint8_t *data;
	size_t size;
	bool overrun;
};

static inline struct span make_span(const void *data, size_t size)
{
	return (struct span){ .data = data, .size = size };
}

static inline struct span make_string_span(const char *string)
{
	return make_span(string, strlen(string));
}

static inline struct span make_buffer_span(const struct buffer *buffer)
{
	return make_span(buffer->data, buffer->size);
}

/* Orders by size, then by content. */
static inline int span_compare(struct span a, struct span b)
{
	if (a.size != b.size)
		return a.size < b.size ? -1 : 1;
	return a.size ? memcmp(a.data, b.data, a.size) : 0;
}

static inline bool span_equals(struct span span, const char *string)
{
	return !span_compare(span, make_string_span(string));
}

/* Returns a NUL-terminated copy, which the caller frees. */
static inline char *span_strdup(struct span span)
{
	char *copy = check_alloc(calloc(1, span.size + 1));

	return span.size ? memcpy(copy, span.data, span.size) : copy;
}

/* Returns @destination + @width. */
static inline uint8_t *store_uint(uint8_t *destination, uint64_t value, size_t width)
{
	value = htole64(value);
	return (uint8_t *)memcpy(destination, &value, width) + width;
}

static inline uint64_t load_uint(const uint8_t *source, size_t width)
{
	uint64_t value = 0;

	memcpy(&value, source, width);
	return le64toh(value);
}

static inline void put_uint(struct buffer *buffer, uint64_t value, size_t width)
{
	store_uint(buffer_extend(buffer, width), value, width);
}

static inline void put_bytes(struct buffer *buffer, struct span bytes)
{
	buffer_add(buffer, bytes.data, bytes.size);
}

/* Appends @bytes after a 32-bit length, which is how MCAP stores strings, maps and arrays. */
static inline void put_prefixed(struct buffer *buffer, struct span bytes)
{
	put_uint(buffer, bytes.size, 4);
	put_bytes(buffer, bytes);
}

static inline void put_string(struct buffer *buffer, const char *string)
{
	put_prefixed(buffer, make_string_span(string));
}

static inline struct span take_bytes(struct span *span, uint64_t size)
{
	struct span bytes = make_span(span->data, size);

	if (size > span->size) {
		span->size = 0;
		span->overrun = true;
		return make_span("", 0);
	}
	span->data += size;
	span->size -= size;
	return bytes;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
	return span_equals(take_bytes(&span, strlen(prefix)), prefix);
}

static inline uint64_t take_uint(struct span *span, size_t width)
{
	struct span bytes = take_bytes(span, width);

	return bytes.size ? load_uint(bytes.data, width) : 0;
}

static inline struct span take_prefixed(struct span *span)
{
	return take_bytes(span, take_uint(span, 4));
}

#endif
