/* SPDX-License-Identifier: MIT */
#ifndef UTIL_BUFFER_H
#define UTIL_BUFFER_H

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"

/* A growable byte array. A zero-initialized struct is an empty buffer. */
struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

/* Ensures capacity for @size more bytes and returns their address. buffer->size is unchanged. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->data || size > buffer->capacity - buffer->size) {
		buffer->capacity = MAX(buffer->size + size, buffer->capacity / 2 * 3) + 64;
		buffer->data = (uint8_t *)check_alloc(realloc(buffer->data, buffer->capacity));
	}
	return buffer->data + buffer->size;
}

/* Appends @size uninitialized bytes and returns their address. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
	uint8_t *start = buffer_reserve(buffer, size);

	buffer->size += size;
	return start;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

/* Appends @string without its terminating NUL. */
static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

static inline void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	memset(buffer, 0, sizeof(*buffer));
}

/* These macros use a buffer as a growable array of @type. */
#define buffer_append(buffer, type) ((type *)buffer_extend(buffer, sizeof(type)))
#define buffer_count(buffer, type) ((buffer)->size / sizeof(type))
#define buffer_items(buffer, type) ((type *)(buffer)->data)

#endif
