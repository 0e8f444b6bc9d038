/* SPDX-License-Identifier: MIT */
/**
 * DOC: Reading and writing CDR one field at a time
 *
 * CDR is the wire format of ROS 2. These functions are for a program that iterates over the fields
 * of a schema itself, so they also handle types that have no plain struct. They allocate no memory
 * and do not use the kernel module.
 *
 * Process the fields of a type in their declared order. For each field, read or write the count,
 * and then that many items. An item of a nested type consists of that type's fields, or of one byte
 * if it has no fields. The error messages for malformed data do not name the field, because the
 * caller knows its full path. After a failure, the position in the message is unspecified.
 */
#ifndef TOPICDEV_CDR_H
#define TOPICDEV_CDR_H

#include <topicdev/schema.h>

/**
 * struct topicdev_cdr_reader - read position in a CDR message
 * @body: The message after its header. The reader does not own it.
 * @size: Size of @body in bytes.
 * @offset: Offset in @body of the next byte to read.
 * @swapped: The byte order of the message differs from the host's.
 */
struct topicdev_cdr_reader {
	const unsigned char *body;
	size_t size;
	size_t offset;
	bool swapped;
};

/**
 * topicdev_cdr_open() - start reading a message
 * @reader: The reader to initialise. It needs no cleanup.
 * @cdr: The message, with its 4-byte header. It must stay valid while @reader is in use.
 * @size: Size of @cdr in bytes.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - The header is incomplete, or its encapsulation is not plain CDR.
 */
TOPICDEV_API int topicdev_cdr_open(struct topicdev_cdr_reader *reader, const void *cdr,
				   size_t size);

/**
 * topicdev_cdr_read_numbers() - read or skip consecutive numbers
 * @reader: The reader.
 * @size: Size of each number in bytes, which must be 1, 2, 4 or 8.
 * @count: Number of items.
 * @values: Receives the numbers in the host's byte order, or is %NULL to skip them.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - The message is truncated.
 */
TOPICDEV_API int topicdev_cdr_read_numbers(struct topicdev_cdr_reader *reader, size_t size,
					   uint32_t count, void *values);

/**
 * topicdev_cdr_read_count() - get the number of items in a field
 * @reader: The reader, at the start of @field.
 * @field: The field.
 * @count: Receives the number of items that follow.
 *
 * Only a sequence has a count in the message. For a scalar or an array, nothing is read.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - The message is truncated, or the count exceeds the bound of @field or the number of
 *   remaining bytes.
 */
TOPICDEV_API int topicdev_cdr_read_count(struct topicdev_cdr_reader *reader,
					 const struct topicdev_field *field, uint32_t *count);

/**
 * topicdev_cdr_read_string() - read one string without copying it
 * @reader: The reader.
 * @field: The field that the string belongs to.
 * @text: Receives a pointer into the message. An empty string may lack its terminating NUL, and any
 *	string may have embedded NULs, so use @length.
 * @length: Receives the length in bytes, without the terminating NUL.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - The message is truncated, or the string is not NUL-terminated or exceeds the string
 *   bound of @field.
 */
TOPICDEV_API int topicdev_cdr_read_string(struct topicdev_cdr_reader *reader,
					  const struct topicdev_field *field, const char **text,
					  uint32_t *length);

/**
 * topicdev_cdr_finish() - check that the whole message was read
 * @reader: The reader, after the last field.
 *
 * This check is optional, and stricter than ROS 2, which ignores any bytes after the last field.
 * Fast DDS adds such bytes to some messages.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - More bytes remain than the 3 that padding can account for.
 */
TOPICDEV_API int topicdev_cdr_finish(const struct topicdev_cdr_reader *reader);

/**
 * struct topicdev_cdr_writer - write position in a CDR message
 * @body: The buffer after the message's header. The writer does not own it.
 * @capacity: Usable size of @body in bytes.
 * @offset: Offset in @body of the next byte to write.
 * @allows_in_place: Generated code may leave arrays for its caller to fill.
 * @reserved: For future use. topicdev_cdr_writer_init() sets it.
 */
struct topicdev_cdr_writer {
	unsigned char *body;
	size_t capacity;
	size_t offset;
	bool allows_in_place;
	size_t reserved[2];
};

/**
 * topicdev_cdr_writer_init() - start writing a message in the host's byte order
 * @writer: The writer to initialise. It needs no cleanup.
 * @cdr: Receives the message, starting with its 4-byte header. It may be the data of a loan, need
 *	not be aligned, and must stay valid while @writer is in use.
 * @capacity: Size of @cdr in bytes. At most %INT_MAX bytes are used.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOBUFS - @capacity is too small for the header.
 */
TOPICDEV_API int topicdev_cdr_writer_init(struct topicdev_cdr_writer *writer, void *cdr,
					  size_t capacity);

/**
 * topicdev_cdr_write_numbers() - write consecutive numbers
 * @writer: The writer.
 * @size: Size of each number in bytes.
 * @count: Number of items.
 * @values: The numbers in the host's byte order, or %NULL to write zeros.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @size is not 1, 2, 4 or 8.
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_numbers(struct topicdev_cdr_writer *writer, size_t size,
					    uint32_t count, const void *values);

/**
 * topicdev_cdr_write_count() - check and write the number of items in a field
 * @writer: The writer, at the start of @field.
 * @field: The field.
 * @count: Number of items that the caller will write next.
 *
 * Only a sequence has a count in the message. For a scalar or an array, nothing is written.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @field is a scalar or an array, and @count differs from its length.
 * * %-ERANGE - @field is a sequence, and @count exceeds its bound.
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_count(struct topicdev_cdr_writer *writer,
					  const struct topicdev_field *field, uint32_t count);

/**
 * topicdev_cdr_write_string() - write one string
 * @writer: The writer.
 * @field: The field that the string belongs to.
 * @text: The characters, which need not be NUL-terminated. They are not validated.
 * @length: Length of @text in bytes. The function appends the terminating NUL.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-ERANGE - @length exceeds the string bound of @field.
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_string(struct topicdev_cdr_writer *writer,
					   const struct topicdev_field *field, const char *text,
					   size_t length);

/**
 * topicdev_cdr_write_literal() - write one item whose kind is known only at run time
 * @writer: The writer.
 * @field: The field that the item belongs to.
 * @literal: The value. Only the member that applies to the kind of @field is read. A number is
 *	converted to that kind as by a C cast, without a range check.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @field has a nested type, or the text of a wstring is not valid UTF-8.
 * * %-ERANGE - The string exceeds the string bound of @field.
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_literal(struct topicdev_cdr_writer *writer,
					    const struct topicdev_field *field,
					    const struct topicdev_literal *literal);

/**
 * topicdev_cdr_write_default() - write a whole field with its default value
 * @writer: The writer, at the start of @field.
 * @field: The field.
 *
 * Writes the count and the items. A field without a default in the .msg text is zero, false or
 * empty, and an item of a nested type has the defaults of that type.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_default(struct topicdev_cdr_writer *writer,
					    const struct topicdev_field *field);

/**
 * topicdev_cdr_writer_get_size() - get the size of the message that has been written
 * @writer: The writer.
 *
 * Context: One thread at a time for each @writer.
 * Return: The number of bytes written so far, including the header.
 */
TOPICDEV_API size_t topicdev_cdr_writer_get_size(const struct topicdev_cdr_writer *writer);

/**
 * topicdev_cdr_read_wstring() - read one wstring as UTF-8
 * @reader: The reader.
 * @field: The field that the wstring belongs to.
 * @text: Receives a NUL-terminated string that the caller frees with free(), or %NULL after a
 *	failure. Pass %NULL to skip the wstring.
 * @length: Receives the length of @text in bytes, unless @text is %NULL.
 *
 * In CDR, a wstring is a count and then that many UTF-16 code units of 4 bytes each, as Fast CDR
 * writes it for ROS 2. An unpaired surrogate becomes U+FFFD. This is the only function of the
 * reader that allocates memory.
 *
 * Context: One thread at a time for each @reader.
 * Return: 0 on success, or a negative errno value:
 * * %-EBADMSG - The message is truncated, or the wstring exceeds the string bound of @field.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_cdr_read_wstring(struct topicdev_cdr_reader *reader,
					   const struct topicdev_field *field, char **text,
					   size_t *length);

/**
 * topicdev_cdr_write_wstring() - write one wstring from UTF-8
 * @writer: The writer.
 * @field: The field that the wstring belongs to.
 * @text: The characters in UTF-8, which need not be NUL-terminated.
 * @length: Length of @text in bytes.
 *
 * Context: One thread at a time for each @writer.
 * Return: 0 on success, or a negative errno value:
 * * %-EINVAL - @text is not valid UTF-8.
 * * %-ERANGE - The number of UTF-16 code units exceeds the string bound of @field.
 * * %-ENOBUFS - The message exceeds the capacity of the buffer.
 */
TOPICDEV_API int topicdev_cdr_write_wstring(struct topicdev_cdr_writer *writer,
					    const struct topicdev_field *field, const char *text,
					    size_t length);

/**
 * enum topicdev_cdr_error - cause of a failure, for topicdev_cdr_set_error()
 * @TOPICDEV_CDR_SHORT_HEADER: The message has only @actual bytes.
 * @TOPICDEV_CDR_ENCAPSULATION: The header starts with the bytes @actual and @limit.
 * @TOPICDEV_CDR_TRUNCATED: The message is truncated.
 * @TOPICDEV_CDR_UNTERMINATED: A string has no terminating NUL.
 * @TOPICDEV_CDR_STRING_BOUND: A string of @actual bytes exceeds the bound @limit.
 * @TOPICDEV_CDR_ITEM_BOUND: A sequence of @actual items exceeds the bound @limit.
 * @TOPICDEV_CDR_ITEM_SPACE: @actual items cannot fit in the remaining @limit bytes.
 * @TOPICDEV_CDR_ARRAY_LENGTH: An array has @actual items instead of @limit.
 * @TOPICDEV_CDR_CODE_UNIT: A wstring has the code unit @actual, which exceeds 16 bits.
 * @TOPICDEV_CDR_BUFFER_FULL: The message exceeds the capacity of the buffer.
 * @TOPICDEV_CDR_IN_PLACE: An array is to be filled in place, but the message is not a loan.
 */
enum topicdev_cdr_error {
	TOPICDEV_CDR_SHORT_HEADER,
	TOPICDEV_CDR_ENCAPSULATION,
	TOPICDEV_CDR_TRUNCATED,
	TOPICDEV_CDR_UNTERMINATED,
	TOPICDEV_CDR_STRING_BOUND,
	TOPICDEV_CDR_ITEM_BOUND,
	TOPICDEV_CDR_ITEM_SPACE,
	TOPICDEV_CDR_ARRAY_LENGTH,
	TOPICDEV_CDR_CODE_UNIT,
	TOPICDEV_CDR_BUFFER_FULL,
	TOPICDEV_CDR_IN_PLACE,
};

/**
 * topicdev_cdr_set_error() - set the error message for a failure in generated code
 * @cause: The cause.
 * @actual: The first value in the message, if @cause has one.
 * @limit: The second value in the message, if @cause has one.
 *
 * The headers from "topicctl gen" call this function. Programs do not need it.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void topicdev_cdr_set_error(enum topicdev_cdr_error cause, uint64_t actual,
					 uint64_t limit);

/**
 * topicdev_cdr_add_error_field() - add a field to the path in the error message
 * @name: The name of the field. Calls go from the innermost field to the outermost.
 *
 * The headers from "topicctl gen" call this function. Programs do not need it.
 *
 * Context: Thread-safe.
 */
TOPICDEV_API void topicdev_cdr_add_error_field(const char *name);

#endif
