// SPDX-License-Identifier: MIT
#include "arguments.h"

/* About 146 years. Adding this to the monotonic clock cannot overflow. */
#define MAX_DURATION_NS (INT64_MAX / 2)

static double parse_seconds(PyObject *object)
{
	AUTO_DECREF PyObject *seconds = NULL;

	if (PyFloat_Check(object) || PyLong_Check(object) ||
	    !PyObject_HasAttrString(object, "total_seconds"))
		return PyFloat_AsDouble(object);
	seconds = PyObject_CallMethod(object, "total_seconds", NULL);
	return seconds ? PyFloat_AsDouble(seconds) : -1;
}

int convert_duration(PyObject *object, void *duration_ns)
{
	double value_ns = parse_seconds(object) * NS_PER_S;

	/* The negated comparison also rejects NaN. */
	if (!(value_ns >= 0)) {
		if (!PyErr_Occurred())
			PyErr_Format(PyExc_ValueError, "a duration must be at least 0, not %R",
				     object);
		return 0;
	}
	*(int64_t *)duration_ns =
		value_ns < (double)MAX_DURATION_NS ? llround(value_ns) : MAX_DURATION_NS;
	return 1;
}

int convert_timeout(PyObject *object, void *timeout_ns)
{
	*(int64_t *)timeout_ns = TOPICDEV_FOREVER;
	return !object || Py_IsNone(object) || convert_duration(object, timeout_ns);
}

int parse_source_time(PyObject *object, uint64_t *source_time_ns)
{
	AUTO_DECREF PyObject *integer = object ? PyNumber_Index(object) : NULL;

	*source_time_ns = integer ? PyLong_AsUnsignedLongLong(integer) : 0;
	return object && PyErr_Occurred() ? -1 : 0;
}

int parse_bytes(PyObject *bytes, PyObject *references, const char **data, Py_ssize_t *size)
{
	if (!bytes || PyList_Append(references, bytes))
		return -1;
	return PyBytes_AsStringAndSize(bytes, (char **)data, size);
}

int parse_text(PyObject *object, PyObject *references, const char **text)
{
	AUTO_DECREF PyObject *bytes = NULL;

	if (Py_IsNone(object))
		return 0;
	if (PyUnicode_Check(object))
		bytes = PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape");
	else
		PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", object);
	return parse_bytes(bytes, references, text, NULL);
}

int unpack_arguments(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
		     const char *const *names, Py_ssize_t required_count, PyObject **values)
{
	for (Py_ssize_t i = 0; i < arg_count; i++) {
		if (!names[i]) {
			PyErr_Format(PyExc_TypeError, "expected at most %zd arguments, not %zd", i,
				     arg_count);
			return -1;
		}
		values[i] = args[i];
	}
	for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
		PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
		Py_ssize_t index = arg_count;

		while (names[index] && PyUnicode_CompareWithASCIIString(keyword, names[index]))
			index++;
		if (!names[index]) {
			PyErr_Format(PyExc_TypeError, "unexpected argument %R", keyword);
			return -1;
		}
		values[index] = args[arg_count + i];
	}
	for (Py_ssize_t i = arg_count; i < required_count; i++) {
		if (!values[i]) {
			PyErr_Format(PyExc_TypeError, "missing argument '%s'", names[i]);
			return -1;
		}
	}
	return 0;
}

int unpack_timeout(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
		   int64_t *timeout_ns)
{
	static const char *const names[] = { "timeout", NULL };
	PyObject *timeout = NULL;

	if (unpack_arguments(args, arg_count, keywords, names, 0, &timeout))
		return -1;
	return convert_timeout(timeout, timeout_ns) ? 0 : -1;
}

static PyObject *convert_to_seconds(PyObject *module UNUSED, PyObject *duration)
{
	int64_t duration_ns;

	if (!convert_duration(duration, &duration_ns))
		return NULL;
	return PyFloat_FromDouble((double)duration_ns / NS_PER_S);
}

PyMethodDef argument_functions[] = {
	{ "convert_to_seconds", convert_to_seconds, METH_O, NULL },
	{},
};
