/* SPDX-License-Identifier: MIT */
/* Encoding a Value as CDR, with the writer of the library. */
#ifndef TOPICDEV_PYTHON_VALUE_ENCODE_H
#define TOPICDEV_PYTHON_VALUE_ENCODE_H

#include "value_layout.h"

extern PyMethodDef value_encode_functions[];

/* Returns an upper bound on the size of the encoding of @value, an instance of @layout's class. */
Py_ssize_t compute_size_bound(const struct value_layout *layout, PyObject *value);

/* Returns the size of the encoding, or 0 without an exception if it exceeds @capacity. */
Py_ssize_t try_encode_value(const struct value_layout *layout, PyObject *value, void *buffer,
			    size_t capacity);

/* As try_encode_value(), but raises ValueError if the encoding exceeds @capacity. */
Py_ssize_t encode_value(const struct value_layout *layout, PyObject *value, void *buffer,
			size_t capacity);

#endif
