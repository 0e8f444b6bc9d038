/* SPDX-License-Identifier: MIT */
/**
 * DOC: Converting messages between definitions and encodings
 *
 * A converter, the opaque struct topicdev_converter, translates messages of one .msg type to
 * another. Each type may be a plain struct or CDR, and the two definitions may differ. Publishers
 * and subscribers convert by themselves; these functions are for messages from another source, such
 * as a recording. They do not use the kernel module.
 *
 * Fields are matched by name, at every level of nesting. A field that the source type lacks gets
 * its default, and a field that the target type lacks is dropped. A number converts to any other
 * number type that can hold its value; conversion to a floating-point type rounds. An array
 * converts to a sequence, and a sequence to an array, if the number of items fits.
 */
#ifndef TOPICDEV_CONVERT_H
#define TOPICDEV_CONVERT_H

#include <topicdev/type.h>

struct topicdev_converter;

/**
 * topicdev_converter_create() - prepare the conversion from one type to another
 * @converter: Receives the converter, or %NULL on failure. Free it with topicdev_converter_free().
 * @source_type: The type of the input. Only its encoding, schema and schema name are used.
 * @target_type: The type of the output, likewise.
 *
 * The converter keeps no pointer into the types.
 *
 * Context: Thread-safe.
 * Return: 0 on success, or a negative errno value:
 * * %-EPROTOTYPE - Two fields with the same name are incompatible: one is a number, a string, a
 *   wstring or a nested type and the other is not, only one is a scalar, or they are arrays of
 *   different lengths. The error message names the field.
 * * %-EINVAL - A type is not a plain struct or CDR with a valid schema.
 * * %-E2BIG - A schema exceeds one of the limits in <topicdev/schema.h>.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_converter_create(struct topicdev_converter **converter,
					   const struct topicdev_type *source_type,
					   const struct topicdev_type *target_type);

/**
 * topicdev_converter_free() - free a converter
 * @converter: The converter, or %NULL.
 *
 * Context: No other thread may be using @converter.
 */
TOPICDEV_API void topicdev_converter_free(struct topicdev_converter *converter);

/**
 * topicdev_convert() - convert one message
 * @converter: The converter.
 * @data: The message, in the source type. It need not be aligned.
 * @size: The size of @data in bytes.
 * @buffer: Points to %NULL, or to the buffer of an earlier call. Receives a buffer that contains the
 *	converted message and is aligned to 16 bytes. Free it with free(), also after a failure.
 * @capacity: Points to the size of that buffer, or to 0. It is updated if the buffer is replaced.
 *
 * Context: One thread at a time for each @converter.
 * Return: The size of the converted message in bytes, or a negative errno value:
 * * %-EBADMSG - @data is not a valid message of the source type.
 * * %-ERANGE - A number, a string or a sequence does not fit in the target type's field. The error
 *   message names the field.
 * * %-EMSGSIZE - The result would be larger than eight times @size plus
 *   %TOPICDEV_SCHEMA_MAX_SIZE, or than %INT_MAX.
 * * %-ENOMEM - Out of memory.
 */
TOPICDEV_API int topicdev_convert(struct topicdev_converter *converter, const void *data,
				  size_t size, void **buffer, size_t *capacity);

#endif
