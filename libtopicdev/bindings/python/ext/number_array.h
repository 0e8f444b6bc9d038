/* SPDX-License-Identifier: MIT */
/* The arrays of numbers in a Value. Each is a one-dimensional memoryview with the item format. */
#ifndef TOPICDEV_PYTHON_NUMBER_ARRAY_H
#define TOPICDEV_PYTHON_NUMBER_ARRAY_H

#include "scalar.h"

extern PyTypeObject array_exporter_type;

/*
 * Returns a memoryview of @count items at @data, which must be inside the buffer of @source. The
 * view keeps that buffer exported, and is writable if the buffer is.
 */
PyObject *create_array_view(PyObject *source, const void *data, size_t count,
			    const struct scalar_format *format);

/* Returns a writable memoryview of @count uninitialized items, and sets @data to their address. */
PyObject *allocate_array(size_t count, const struct scalar_format *format, char **data);

/*
 * Returns @object as an array. A contiguous buffer with the same item type is viewed without a
 * copy, whatever its shape. Any other iterable is converted item by item.
 */
PyObject *convert_to_array(PyObject *object, const struct scalar_format *format);

#endif
