/* SPDX-License-Identifier: MIT */
/*
 * The member types of the C views that "topicctl gen" generates, and the code that those views
 * share. A view owns no memory: it points into a received message, or into the caller's data.
 */
#ifndef TOPICDEV_GEN_VIEW_H
#define TOPICDEV_GEN_VIEW_H

#include <topicdev/gen/cdr_primitives.h>
#include <topicdev/publisher.h>

/**
 * struct topicdev_string - a string field
 * @data: The characters. Do not rely on a terminating NUL. May be %NULL if @length is 0.
 * @length: The length in bytes.
 */
struct topicdev_string {
	const char *data TOPICDEV_OPTIONAL;
	size_t length TOPICDEV_OPTIONAL;
};

/**
 * struct topicdev_array - an array or a sequence of numbers, or the code units of a wstring
 * @data: The items, or %NULL to write zeros. In a message, 8-byte items are aligned only to 4 bytes.
 * @count: The number of items. For writing a fixed-size array, 0 means the declared length.
 * @item_size: The size of an item. Reading sets it, and writing ignores it.
 * @swapped: The items are not in the host's byte order.
 * @in_place: If set, NAME_cdr_borrow() does not write the items, and stores their address here.
 */
struct topicdev_array {
	const void *data TOPICDEV_OPTIONAL;
	uint32_t count TOPICDEV_OPTIONAL;
	uint8_t item_size TOPICDEV_OPTIONAL;
	bool swapped TOPICDEV_OPTIONAL;
	void **in_place TOPICDEV_OPTIONAL;
};

/* Returns a string field that points to the NUL-terminated @text. */
static inline struct topicdev_string topicdev_make_string(const char *text)
{
	struct topicdev_string string = { text, strlen(text) };

	return string;
}

/* Returns an array field that points to @count numbers. */
static inline struct topicdev_array topicdev_make_array(const void *items, uint32_t count)
{
	struct topicdev_array array = { items, count, 0, false, NULL };

	return array;
}

/* Copies all items of an array that was read to @items, in the host's byte order. */
static inline void topicdev_array_copy(const struct topicdev_array *array, void *items)
{
	topicdev_cdr_copy_numbers(items, array->data, array->item_size, array->count,
				  array->swapped);
}

/*
 * topicdev_array_get_KIND() returns one item of an array that was read, with any alignment and byte
 * order. It returns 0 if @index is out of range, or if the items have another size.
 */
#define TOPICDEV_DEFINE_ARRAY_GETTER(kind, type)                                         \
	static inline type topicdev_array_get_##kind(const struct topicdev_array *array, \
						     size_t index)                       \
	{                                                                                \
		type item = 0;                                                           \
                                                                                         \
		if (index < array->count && array->item_size == sizeof(item))            \
			topicdev_cdr_copy_numbers(                                       \
				&item, (const char *)array->data + index * sizeof(item), \
				sizeof(item), 1, array->swapped);                        \
		return item;                                                             \
	}

TOPICDEV_DEFINE_ARRAY_GETTER(int8, int8_t)
TOPICDEV_DEFINE_ARRAY_GETTER(uint8, uint8_t)
TOPICDEV_DEFINE_ARRAY_GETTER(int16, int16_t)
TOPICDEV_DEFINE_ARRAY_GETTER(uint16, uint16_t)
TOPICDEV_DEFINE_ARRAY_GETTER(int32, int32_t)
TOPICDEV_DEFINE_ARRAY_GETTER(uint32, uint32_t)
TOPICDEV_DEFINE_ARRAY_GETTER(int64, int64_t)
TOPICDEV_DEFINE_ARRAY_GETTER(uint64, uint64_t)
TOPICDEV_DEFINE_ARRAY_GETTER(float32, float)
TOPICDEV_DEFINE_ARRAY_GETTER(float64, double)

static inline bool topicdev_array_get_bool(const struct topicdev_array *array, size_t index)
{
	return topicdev_array_get_uint8(array, index) != 0;
}

/* The remainder of this file is for generated code. */

static inline int topicdev_array_read(struct topicdev_cdr_reader *reader,
				      struct topicdev_array *array, uint8_t item_size,
				      enum topicdev_shape shape, uint32_t length)
{
	array->item_size = item_size;
	array->swapped = reader->swapped;
	array->in_place = NULL;
	if (topicdev_cdr_get_count(reader, shape, length, &array->count))
		return -EBADMSG;
	return topicdev_cdr_get_numbers(reader, item_size, array->count, &array->data);
}

static inline uint64_t topicdev_array_measure(uint64_t offset, const struct topicdev_array *array,
					      uint8_t item_size, enum topicdev_shape shape,
					      uint32_t length)
{
	return topicdev_cdr_measure_numbers(
		topicdev_cdr_measure_count(offset, shape), item_size,
		topicdev_cdr_resolve_count(shape, length, array->count));
}

static inline int topicdev_array_write(struct topicdev_cdr_writer *writer,
				       const struct topicdev_array *array, uint8_t item_size,
				       enum topicdev_shape shape, uint32_t length)
{
	uint32_t count = (uint32_t)topicdev_cdr_resolve_count(shape, length, array->count);
	int error = topicdev_cdr_put_count(writer, shape, length, count);

	if (error)
		return error;
	if (array->in_place)
		return topicdev_cdr_put_in_place(writer, item_size, count, array->in_place);
	return topicdev_cdr_put_numbers(writer, item_size, count, array->count ? array->data : NULL,
					array->swapped);
}

/*
 * Every item type has the functions PREFIX_init(), _read(), _measure() and _write(), with the
 * signatures below. @bound is the string bound, which a nested type ignores.
 */
static inline void topicdev_string_init(struct topicdev_string *string)
{
	*string = topicdev_make_string("");
}

static inline int topicdev_string_read(struct topicdev_cdr_reader *reader,
				       struct topicdev_string *string, uint32_t bound)
{
	uint32_t length;

	if (topicdev_cdr_get_text(reader, bound, &string->data, &length))
		return -EBADMSG;
	string->length = length;
	return 0;
}

static inline uint64_t topicdev_string_measure(uint64_t offset,
					       const struct topicdev_string *string)
{
	return topicdev_cdr_measure_text(offset, string->length);
}

static inline int topicdev_string_write(struct topicdev_cdr_writer *writer,
					const struct topicdev_string *string, uint32_t bound)
{
	return topicdev_cdr_put_text(writer, bound, string->data, string->length);
}

/* A wstring is a sequence of UTF-16 code units, each of which occupies 32 bits. */
static inline void topicdev_wstring_init(struct topicdev_array *units)
{
	*units = topicdev_make_array(NULL, 0);
}

static inline int topicdev_wstring_read(struct topicdev_cdr_reader *reader,
					struct topicdev_array *units, uint32_t bound)
{
	return topicdev_array_read(reader, units, sizeof(uint32_t), TOPICDEV_SHAPE_SEQUENCE, bound);
}

static inline uint64_t topicdev_wstring_measure(uint64_t offset, const struct topicdev_array *units)
{
	return topicdev_array_measure(offset, units, sizeof(uint32_t), TOPICDEV_SHAPE_SEQUENCE, 0);
}

static inline int topicdev_wstring_write(struct topicdev_cdr_writer *writer,
					 const struct topicdev_array *units, uint32_t bound)
{
	return topicdev_array_write(writer, units, sizeof(uint32_t), TOPICDEV_SHAPE_SEQUENCE,
				    bound);
}

/*
 * Defines struct PREFIX_sequence, an array or a sequence of strings or of a nested type. To write
 * one, set its items and its count. To iterate, call PREFIX_next() on a copy: it removes the first
 * item and returns 1, or returns 0 at the end, or -EBADMSG if the message has since been modified.
 */
#define TOPICDEV_DEFINE_SEQUENCE(prefix, item_tag)                                               \
	struct prefix##_sequence {                                                               \
		const struct item_tag *items TOPICDEV_OPTIONAL;                                  \
		uint32_t count TOPICDEV_OPTIONAL;                                                \
		uint32_t string_bound TOPICDEV_OPTIONAL;                                         \
		struct topicdev_cdr_reader reader TOPICDEV_OPTIONAL;                             \
	};                                                                                       \
                                                                                                 \
	TOPICDEV_GENERATED int prefix##_next(struct prefix##_sequence *sequence,                 \
					     struct item_tag *item)                              \
	{                                                                                        \
		if (!sequence->count)                                                            \
			return 0;                                                                \
		if (sequence->items)                                                             \
			*item = *sequence->items++;                                              \
		else if (!sequence->reader.body)                                                 \
			prefix##_init(item);                                                     \
		else if (prefix##_read(&sequence->reader, item, sequence->string_bound))         \
			return -EBADMSG;                                                         \
		sequence->count--;                                                               \
		return 1;                                                                        \
	}                                                                                        \
                                                                                                 \
	TOPICDEV_GENERATED int prefix##_sequence_read(                                           \
		struct topicdev_cdr_reader *reader, struct prefix##_sequence *sequence,          \
		enum topicdev_shape shape, uint32_t length, uint32_t bound)                      \
	{                                                                                        \
		struct item_tag item;                                                            \
                                                                                                 \
		if (topicdev_cdr_get_count(reader, shape, length, &sequence->count))             \
			return -EBADMSG;                                                         \
		sequence->items = NULL;                                                          \
		sequence->string_bound = bound;                                                  \
		sequence->reader = *reader;                                                      \
		for (uint32_t i = 0; i < sequence->count; i++)                                   \
			if (prefix##_read(reader, &item, bound))                                 \
				return -EBADMSG;                                                 \
		return 0;                                                                        \
	}                                                                                        \
                                                                                                 \
	TOPICDEV_GENERATED struct prefix##_sequence prefix##_sequence_resolve(                   \
		const struct prefix##_sequence *sequence, enum topicdev_shape shape,             \
		uint32_t length)                                                                 \
	{                                                                                        \
		struct prefix##_sequence resolved = *sequence;                                   \
                                                                                                 \
		if (!resolved.count) {                                                           \
			resolved.items = NULL;                                                   \
			resolved.reader.body = NULL;                                             \
			resolved.count = (uint32_t)topicdev_cdr_resolve_count(shape, length, 0); \
		}                                                                                \
		return resolved;                                                                 \
	}                                                                                        \
                                                                                                 \
	TOPICDEV_GENERATED uint64_t prefix##_sequence_measure(                                   \
		uint64_t offset, const struct prefix##_sequence *sequence,                       \
		enum topicdev_shape shape, uint32_t length)                                      \
	{                                                                                        \
		struct prefix##_sequence rest =                                                  \
			prefix##_sequence_resolve(sequence, shape, length);                      \
		struct item_tag item;                                                            \
                                                                                                 \
		offset = topicdev_cdr_measure_count(offset, shape);                              \
		while (prefix##_next(&rest, &item) > 0)                                          \
			offset = prefix##_measure(offset, &item);                                \
		return offset;                                                                   \
	}                                                                                        \
                                                                                                 \
	TOPICDEV_GENERATED int prefix##_sequence_write(                                          \
		struct topicdev_cdr_writer *writer, const struct prefix##_sequence *sequence,    \
		enum topicdev_shape shape, uint32_t length, uint32_t bound)                      \
	{                                                                                        \
		struct prefix##_sequence rest =                                                  \
			prefix##_sequence_resolve(sequence, shape, length);                      \
		int result = topicdev_cdr_put_count(writer, shape, length, rest.count);          \
		struct item_tag item;                                                            \
                                                                                                 \
		while (!result && (result = prefix##_next(&rest, &item)) > 0)                    \
			result = prefix##_write(writer, &item, bound);                           \
		return result;                                                                   \
	}

#define TOPICDEV_GENERATED static inline __attribute__((unused))

TOPICDEV_DEFINE_SEQUENCE(topicdev_string, topicdev_string)
TOPICDEV_DEFINE_SEQUENCE(topicdev_wstring, topicdev_array)

/*
 * Defines the functions of a whole message. The manual describes them.
 *
 * PREFIX_encode() and PREFIX_encode_loan() are internal.
 */
#define TOPICDEV_DEFINE_MESSAGE(prefix)                                                            \
	TOPICDEV_GENERATED int prefix##_open(struct prefix##_view *view, const void *cdr,          \
					     size_t size)                                          \
	{                                                                                          \
		struct topicdev_cdr_reader reader;                                                 \
                                                                                                   \
		return topicdev_cdr_get_header(&reader, cdr, size) ?                               \
			       -EBADMSG :                                                          \
			       prefix##_read(&reader, view, 0);                                    \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED size_t prefix##_get_size(const struct prefix##_view *view)              \
	{                                                                                          \
		return topicdev_cdr_get_message_size(prefix##_measure(0, view));                   \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED int prefix##_encode(const struct prefix##_view *view, void *cdr,        \
					       size_t capacity, bool allows_in_place)              \
	{                                                                                          \
		struct topicdev_cdr_writer writer;                                                 \
		int error;                                                                         \
                                                                                                   \
		if (topicdev_cdr_put_header(&writer, cdr, capacity))                               \
			return -ENOBUFS;                                                           \
		writer.allows_in_place = allows_in_place;                                          \
		error = prefix##_write(&writer, view, 0);                                          \
		return error ? error : (int)topicdev_cdr_get_message_size(writer.offset);          \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED int prefix##_serialize(const struct prefix##_view *view, void *cdr,     \
						  size_t capacity)                                 \
	{                                                                                          \
		return prefix##_encode(view, cdr, capacity, true);                                 \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED int prefix##_encode_loan(                                               \
		struct topicdev_publisher *publisher, const struct prefix##_view *view,            \
		size_t size, bool allows_in_place, struct topicdev_loan **loan)                    \
	{                                                                                          \
		int result = topicdev_borrow(publisher, size, loan);                               \
                                                                                                   \
		if (!result)                                                                       \
			result = prefix##_encode(view, (*loan)->data, size, allows_in_place);      \
		if (result < 0) {                                                                  \
			topicdev_cancel(*loan);                                                    \
			*loan = NULL;                                                              \
		}                                                                                  \
		return result;                                                                     \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED int prefix##_borrow(struct topicdev_publisher *publisher,               \
					       const struct prefix##_view *view,                   \
					       struct topicdev_loan **loan)                        \
	{                                                                                          \
		return prefix##_encode_loan(publisher, view, prefix##_get_size(view), true, loan); \
	}                                                                                          \
                                                                                                   \
	TOPICDEV_GENERATED int prefix##_publish(struct topicdev_publisher *publisher,              \
						const struct prefix##_view *view,                  \
						struct topicdev_result *result)                    \
	{                                                                                          \
		char cdr[TOPICDEV_CDR_STACK_SIZE];                                                 \
		size_t size = prefix##_get_size(view);                                             \
		struct topicdev_loan *loan;                                                        \
		int status;                                                                        \
                                                                                                   \
		if (size <= sizeof(cdr)) {                                                         \
			status = prefix##_encode(view, cdr, sizeof(cdr), false);                   \
			return status < 0 ?                                                        \
				       status :                                                    \
				       topicdev_publish(publisher, cdr, (size_t)status, result);   \
		}                                                                                  \
		status = prefix##_encode_loan(publisher, view, size, false, &loan);                \
		if (status >= 0)                                                                   \
			status = topicdev_commit(loan, (size_t)status, result);                    \
		if (status < 0)                                                                    \
			topicdev_cancel(loan);                                                     \
		return status;                                                                     \
	}

#endif
