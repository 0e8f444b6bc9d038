/* SPDX-License-Identifier: MIT */
/*
 * The base class of topicdev.Value, for .msg types without a fixed size.
 *
 * The constructor and assignments convert their arguments, so a field normally contains what
 * decoding would produce: a number, a str, a Value, a list of those, or a memoryview of numbers.
 */
#ifndef TOPICDEV_PYTHON_VALUE_H
#define TOPICDEV_PYTHON_VALUE_H

#include "value_layout.h"

/* Takes the place of an array of numbers whose items the caller writes after the encoding. */
struct array_placeholder {
	PyObject ob_base;
	Py_ssize_t size; /* in bytes */
	Py_ssize_t offset; /* of the items in the payload, which the encoder sets */
};

extern PyTypeObject value_type, array_placeholder_type;

/* Returns an instance of @layout's class for a dict, or for a Value or Struct of the same type. */
PyObject *convert_to_value(const struct value_layout *layout, PyObject *object);

/* Returns the contents of @field for @object. */
PyObject *convert_field(const struct value_field *field, PyObject *object);

/* Returns UTF-8 that lives as long as @object and @storage, which the caller must release. */
const char *get_utf8(PyObject *object, Py_ssize_t *length, PyObject **storage);

#endif
