/* SPDX-License-Identifier: MIT */
/*
 * The rules of CDR: alignment, bounds, counts, strings and byte order. The library's reader and
 * writer, the code from "topicctl gen" and the C++ binding all use these functions. Programs use
 * <topicdev/cdr.h> or a generated header instead.
 *
 * A function that fails sets the error message and returns a negative errno value. A bound of 0
 * means that there is none. A publisher can modify a message while it is being read, so each length
 * is loaded once, and only that copy is checked and used.
 */
#ifndef TOPICDEV_GEN_CDR_PRIMITIVES_H
#define TOPICDEV_GEN_CDR_PRIMITIVES_H

#include <errno.h>
#include <limits.h>
#include <string.h>

#include <topicdev/cdr.h>

#define TOPICDEV_CDR_HEADER_SIZE 4
#define TOPICDEV_CDR_HOST_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
#define TOPICDEV_CDR_INLINE static inline __attribute__((always_inline))

/* @alignment is a power of two. */
TOPICDEV_CDR_INLINE uint64_t topicdev_cdr_align(uint64_t offset, size_t alignment)
{
	return (offset + alignment - 1) & ~(uint64_t)(alignment - 1);
}

/* Returns the offset after @count numbers. An empty array is not padded. */
TOPICDEV_CDR_INLINE uint64_t topicdev_cdr_measure_numbers(uint64_t offset, size_t size,
							  uint64_t count)
{
	return count ? topicdev_cdr_align(offset, size) + size * count : offset;
}

TOPICDEV_CDR_INLINE uint64_t topicdev_cdr_measure_text(uint64_t offset, size_t length)
{
	return topicdev_cdr_measure_numbers(offset, sizeof(uint32_t), 1) + length + 1;
}

/* Copies @count numbers of @size bytes, which need not be aligned. */
TOPICDEV_CDR_INLINE void topicdev_cdr_copy_numbers(void *to, const void *from, size_t size,
						   size_t count, bool swapped)
{
	const unsigned char *from_bytes = (const unsigned char *)from;
	unsigned char *to_bytes = (unsigned char *)to;

	if (__builtin_expect(!swapped || size == 1, 1)) {
		if (count)
			memcpy(to, from, size * count);
		return;
	}
	for (size_t i = 0; i < size * count; i += size) {
		uint64_t number = 0;

		/* The swap moves the first @size bytes to the end of @number, in reverse order. */
		memcpy(&number, from_bytes + i, size);
		number = __builtin_bswap64(number);
		memcpy(to_bytes + i, (unsigned char *)&number + sizeof(number) - size, size);
	}
}

TOPICDEV_CDR_INLINE int topicdev_cdr_get_header(struct topicdev_cdr_reader *reader, const void *cdr,
						size_t size)
{
	unsigned char header[2];

	if (size < TOPICDEV_CDR_HEADER_SIZE) {
		topicdev_cdr_set_error(TOPICDEV_CDR_SHORT_HEADER, size, 0);
		return -EBADMSG;
	}
	memcpy(header, cdr, sizeof(header));
	if (header[0] || header[1] > 1) {
		topicdev_cdr_set_error(TOPICDEV_CDR_ENCAPSULATION, header[0], header[1]);
		return -EBADMSG;
	}
	reader->body = (const unsigned char *)cdr + TOPICDEV_CDR_HEADER_SIZE;
	reader->size = size - TOPICDEV_CDR_HEADER_SIZE;
	reader->offset = 0;
	reader->swapped = header[1] != TOPICDEV_CDR_HOST_ORDER;
	return 0;
}

/* Skips the padding up to @alignment, and sets *@bytes to the next @size bytes. */
TOPICDEV_CDR_INLINE int topicdev_cdr_get_bytes(struct topicdev_cdr_reader *reader, size_t alignment,
					       uint64_t size, const void **bytes)
{
	uint64_t start = topicdev_cdr_align(reader->offset, alignment);

	if (start + size > reader->size) {
		topicdev_cdr_set_error(TOPICDEV_CDR_TRUNCATED, 0, 0);
		return -EBADMSG;
	}
	reader->offset = (size_t)(start + size);
	*bytes = reader->body + start;
	return 0;
}

/* Sets *@numbers to the next @count numbers, which are in the byte order of the message. */
TOPICDEV_CDR_INLINE int topicdev_cdr_get_numbers(struct topicdev_cdr_reader *reader, size_t size,
						 uint32_t count, const void **numbers)
{
	return topicdev_cdr_get_bytes(reader, count ? size : 1, (uint64_t)size * count, numbers);
}

TOPICDEV_CDR_INLINE int topicdev_cdr_get_number(struct topicdev_cdr_reader *reader, size_t size,
						void *value)
{
	const void *bytes;

	if (topicdev_cdr_get_numbers(reader, size, 1, &bytes))
		return -EBADMSG;
	topicdev_cdr_copy_numbers(value, bytes, size, 1, reader->swapped);
	return 0;
}

TOPICDEV_CDR_INLINE int topicdev_cdr_get_bool(struct topicdev_cdr_reader *reader, bool *value)
{
	uint8_t byte;

	if (topicdev_cdr_get_number(reader, 1, &byte))
		return -EBADMSG;
	*value = byte != 0;
	return 0;
}

TOPICDEV_CDR_INLINE int topicdev_cdr_get_length(struct topicdev_cdr_reader *reader,
						uint32_t *length)
{
	uint32_t value;

	if (topicdev_cdr_get_number(reader, sizeof(value), &value))
		return -EBADMSG;
	/* Prevents the compiler from loading the value from the message again. */
	__asm__("" : "+r"(value));
	*length = value;
	return 0;
}

/* @length is the length of an array, or the bound of a sequence. */
TOPICDEV_CDR_INLINE int topicdev_cdr_get_count(struct topicdev_cdr_reader *reader,
					       enum topicdev_shape shape, uint32_t length,
					       uint32_t *count)
{
	*count = length;
	if (shape != TOPICDEV_SHAPE_SEQUENCE)
		return 0;
	if (topicdev_cdr_get_length(reader, count))
		return -EBADMSG;
	if (length && *count > length) {
		topicdev_cdr_set_error(TOPICDEV_CDR_ITEM_BOUND, *count, length);
		return -EBADMSG;
	}
	if (*count > reader->size - reader->offset) {
		topicdev_cdr_set_error(TOPICDEV_CDR_ITEM_SPACE, *count,
				       reader->size - reader->offset);
		return -EBADMSG;
	}
	return 0;
}

TOPICDEV_CDR_INLINE int topicdev_cdr_get_text(struct topicdev_cdr_reader *reader, uint32_t bound,
					      const char **text, uint32_t *length)
{
	const void *bytes;
	uint32_t size;

	if (topicdev_cdr_get_length(reader, &size) ||
	    topicdev_cdr_get_bytes(reader, 1, size, &bytes))
		return -EBADMSG;
	*text = (const char *)bytes;
	*length = 0;
	/* Some writers send an empty string without its NUL. */
	if (!size)
		return 0;
	if ((*text)[size - 1]) {
		topicdev_cdr_set_error(TOPICDEV_CDR_UNTERMINATED, 0, 0);
		return -EBADMSG;
	}
	if (bound && size - 1 > bound) {
		topicdev_cdr_set_error(TOPICDEV_CDR_STRING_BOUND, size - 1, bound);
		return -EBADMSG;
	}
	*length = size - 1;
	return 0;
}

TOPICDEV_CDR_INLINE int topicdev_cdr_put_header(struct topicdev_cdr_writer *writer, void *cdr,
						size_t capacity)
{
	const unsigned char header[TOPICDEV_CDR_HEADER_SIZE] = { 0, TOPICDEV_CDR_HOST_ORDER, 0, 0 };

	if (capacity < sizeof(header)) {
		topicdev_cdr_set_error(TOPICDEV_CDR_BUFFER_FULL, 0, 0);
		return -ENOBUFS;
	}
	memcpy(cdr, header, sizeof(header));
	memset(writer, 0, sizeof(*writer));
	writer->body = (unsigned char *)cdr + sizeof(header);
	writer->capacity = (capacity < INT_MAX ? capacity : INT_MAX) - sizeof(header);
	return 0;
}

/* Writes zeros up to @alignment, and sets *@bytes to the next @size bytes for the caller to fill. */
TOPICDEV_CDR_INLINE int topicdev_cdr_reserve(struct topicdev_cdr_writer *writer, size_t alignment,
					     uint64_t size, void **bytes)
{
	uint64_t start = topicdev_cdr_align(writer->offset, alignment);
	unsigned char *body = writer->body;
	size_t offset = writer->offset;

	if (start > writer->capacity || size > writer->capacity - start) {
		topicdev_cdr_set_error(TOPICDEV_CDR_BUFFER_FULL, 0, 0);
		return -ENOBUFS;
	}
	if (start != offset)
		memset(body + offset, 0, (size_t)start - offset);
	writer->offset = (size_t)(start + size);
	*bytes = body + start;
	return 0;
}

/* Writes zeros if @values is NULL. @swapped means that @values is not in the host's byte order. */
TOPICDEV_CDR_INLINE int topicdev_cdr_put_numbers(struct topicdev_cdr_writer *writer, size_t size,
						 uint32_t count, const void *values, bool swapped)
{
	void *bytes;

	if (topicdev_cdr_reserve(writer, count ? size : 1, (uint64_t)size * count, &bytes))
		return -ENOBUFS;
	if (values)
		topicdev_cdr_copy_numbers(bytes, values, size, count, swapped);
	else
		memset(bytes, 0, size * count);
	return 0;
}

TOPICDEV_CDR_INLINE int topicdev_cdr_put_number(struct topicdev_cdr_writer *writer, size_t size,
						const void *value)
{
	return topicdev_cdr_put_numbers(writer, size, 1, value, false);
}

/* Like topicdev_cdr_put_numbers(), but leaves the numbers for the caller to write at *@buffer. */
TOPICDEV_CDR_INLINE int topicdev_cdr_put_in_place(struct topicdev_cdr_writer *writer, size_t size,
						  uint32_t count, void **buffer)
{
	if (!writer->allows_in_place) {
		topicdev_cdr_set_error(TOPICDEV_CDR_IN_PLACE, 0, 0);
		return -EINVAL;
	}
	return topicdev_cdr_reserve(writer, count ? size : 1, (uint64_t)size * count, buffer);
}

/* @length is the length of an array, or the bound of a sequence. */
TOPICDEV_CDR_INLINE int topicdev_cdr_put_count(struct topicdev_cdr_writer *writer,
					       enum topicdev_shape shape, uint32_t length,
					       uint64_t count)
{
	uint32_t limit = length ? length : UINT32_MAX, value = (uint32_t)count;

	if (shape != TOPICDEV_SHAPE_SEQUENCE) {
		if (count == length)
			return 0;
		topicdev_cdr_set_error(TOPICDEV_CDR_ARRAY_LENGTH, count, length);
		return -EINVAL;
	}
	if (count > limit) {
		topicdev_cdr_set_error(TOPICDEV_CDR_ITEM_BOUND, count, limit);
		return -ERANGE;
	}
	return topicdev_cdr_put_number(writer, sizeof(value), &value);
}

TOPICDEV_CDR_INLINE int topicdev_cdr_put_text(struct topicdev_cdr_writer *writer, uint32_t bound,
					      const char *text, size_t length)
{
	/* If this truncates, @length exceeds every capacity and the reservation fails. */
	uint32_t size = (uint32_t)length + 1;
	void *bytes;

	if (bound && length > bound) {
		topicdev_cdr_set_error(TOPICDEV_CDR_STRING_BOUND, length, bound);
		return -ERANGE;
	}
	if (topicdev_cdr_put_number(writer, sizeof(size), &size) ||
	    topicdev_cdr_reserve(writer, 1, length < INT_MAX ? length + 1 : length, &bytes))
		return -ENOBUFS;
	if (length)
		memcpy(bytes, text, length);
	((char *)bytes)[length] = '\0';
	return 0;
}

/* Adds @field_name to the error message, and returns @error. */
TOPICDEV_CDR_INLINE int topicdev_cdr_fail_in_field(int error, const char *field_name)
{
	topicdev_cdr_add_error_field(field_name);
	return error;
}

/* Returns the number of items to write. An array whose @count is 0 has default items. */
TOPICDEV_CDR_INLINE uint64_t topicdev_cdr_resolve_count(enum topicdev_shape shape, uint32_t length,
							uint64_t count)
{
	return shape == TOPICDEV_SHAPE_ARRAY && !count ? length : count;
}

TOPICDEV_CDR_INLINE uint64_t topicdev_cdr_measure_count(uint64_t offset, enum topicdev_shape shape)
{
	return topicdev_cdr_measure_numbers(offset, sizeof(uint32_t),
					    shape == TOPICDEV_SHAPE_SEQUENCE);
}

/* Converts the offset after the last field into a message size, which saturates. */
TOPICDEV_CDR_INLINE size_t topicdev_cdr_get_message_size(uint64_t end_offset)
{
	return end_offset < INT_MAX ? (size_t)end_offset + TOPICDEV_CDR_HEADER_SIZE : INT_MAX;
}

/* The largest message that is serialised on the stack. topicdev_publish() is fastest up to here. */
#define TOPICDEV_CDR_STACK_SIZE 4096

#endif
