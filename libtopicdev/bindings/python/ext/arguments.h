/* SPDX-License-Identifier: MIT */
/*
 * Conversion of method arguments to C values.
 *
 * Here and in options.h, @references is a list. It receives the Python objects that own the memory
 * behind the resulting pointers, so the caller must keep it for as long as it uses those pointers.
 */
#ifndef TOPICDEV_PYTHON_ARGUMENTS_H
#define TOPICDEV_PYTHON_ARGUMENTS_H

#include "native.h"

extern PyMethodDef argument_functions[];

/*
 * "O&" converters, which return 1, or 0 on failure. They store seconds or a timedelta as int64_t
 * nanoseconds. A timeout may also be NULL or None, for TOPICDEV_FOREVER.
 */
int convert_duration(PyObject *object, void *duration_ns);
int convert_timeout(PyObject *object, void *timeout_ns);

/* Stores 0 if @object is NULL. */
int parse_source_time(PyObject *object, uint64_t *source_time_ns);

/* @size may be NULL, in which case @bytes must not contain a NUL. */
int parse_bytes(PyObject *bytes, PyObject *references, const char **data, Py_ssize_t *size);

/* Encodes a str as UTF-8. None leaves @text unchanged. */
int parse_text(PyObject *object, PyObject *references, const char **text);

/*
 * Sorts the arguments of a METH_FASTCALL method into @values, in the order of the NULL-terminated
 * @names, without building a tuple. An omitted argument leaves its element of @values unchanged.
 */
int unpack_arguments(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
		     const char *const *names, Py_ssize_t required_count, PyObject **values);

/* For a METH_FASTCALL method whose only parameter is an optional timeout. */
int unpack_timeout(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
		   int64_t *timeout_ns);

#endif
