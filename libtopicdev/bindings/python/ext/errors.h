/* SPDX-License-Identifier: MIT */
/* Conversion of library errors to Python exceptions. The raise_*() functions return NULL. */
#ifndef TOPICDEV_PYTHON_ERRORS_H
#define TOPICDEV_PYTHON_ERRORS_H

#include "native.h"

/* The class topicdev.ClosedError. */
extern PyObject *closed_error;

int add_exception_classes(PyObject *module);

/*
 * Returns an OSError for @error, a negative errno, with the message of topicdev_last_error(). For
 * -EREMOTEIO it is a ServerError.
 */
PyObject *create_os_error(int error);
PyObject *raise_os_error(int error);

/* Raises ValueError with the message of topicdev_last_error(). */
PyObject *raise_value_error(void);
PyObject *raise_closed_error(void);

/* Returns None, or raises OSError if @result is a negative errno. */
PyObject *check_result(int result);

/* Prefixes the message of the current TypeError, ValueError or OverflowError with a field name. */
void add_field_context(PyObject *field_name);

/* Sets the integer attribute @name of the current exception. */
void set_exception_attribute(const char *name, uint64_t value);

/* Equivalents of PyErr_GetRaisedException() and PyErr_SetRaisedException(), for Python 3.11. */
PyObject *fetch_exception(void);
void restore_exception(PyObject *exception);

#endif
