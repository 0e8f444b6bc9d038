/* SPDX-License-Identifier: MIT */
/* Reading and writing a number, or a bounded string of a struct. @data need not be aligned. */
#ifndef TOPICDEV_PYTHON_SCALAR_H
#define TOPICDEV_PYTHON_SCALAR_H

#include "native.h"

#include <topicdev/schema.h>

struct scalar_format {
	Py_ssize_t size;
	char character; /* as in the struct module */
};

struct scalar_layout {
	PyObject ob_base;
	struct scalar_format format;
};

extern PyTypeObject scalar_layout_type;

char get_format_character(enum topicdev_kind kind);

PyObject *read_scalar(const struct scalar_format *format, const char *data);

/* A failure leaves @data unchanged. */
int write_scalar(const struct scalar_format *format, PyObject *value, char *data);

#endif
