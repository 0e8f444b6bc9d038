/* SPDX-License-Identifier: MIT */
/* Decoding CDR to a Value, with the reader of the library. */
#ifndef TOPICDEV_PYTHON_VALUE_DECODE_H
#define TOPICDEV_PYTHON_VALUE_DECODE_H

#include "value_layout.h"

extern PyMethodDef value_decode_functions[];

/* Decodes a CDR message that has only @field. Arrays of numbers are views of @payload. */
PyObject *decode_single_field(const struct value_field *field, PyObject *payload);

#endif
