// SPDX-License-Identifier: MIT
#include "clock.h"

#include <topicdev/clock.h>

#include "arguments.h"
#include "errors.h"

int convert_clock(PyObject *object, void *clock)
{
	const char *name;
	int result;

	if (!PyArg_Parse(object, "s;a clock must be a str", &name))
		return 0;
	result = topicdev_clock_from_name(name);
	if (result < 0) {
		raise_value_error();
		return 0;
	}
	*(enum topicdev_clock *)clock = result;
	return 1;
}

PyDoc_STRVAR(
	get_time_ns_doc,
	"get_time_ns($module, clock='unix', /)\n--\n\n"
	"Return the current time in nanoseconds, or 0 for the clock 'device'.\n\n"
	"Args:\n"
	"    clock: 'unix', 'device', or 'monotonic', which is the clock of publish times. It\n"
	"        differs from time.monotonic_ns() only in a time namespace.\n\n"
	"Raises:\n"
	"    ValueError: clock is unknown.");

static PyObject *get_time_ns(PyObject *module UNUSED, PyObject *args)
{
	enum topicdev_clock clock = TOPICDEV_CLOCK_UNIX;

	if (!PyArg_ParseTuple(args, "|O&:get_time_ns", convert_clock, &clock))
		return NULL;
	return PyLong_FromUnsignedLongLong(topicdev_clock_now_ns(clock));
}

PyDoc_STRVAR(
	convert_time_doc,
	"convert_time($module, time_ns, from_clock, to_clock, /)\n--\n\n"
	"Return a time on another clock.\n\n"
	"The result is 0 if time_ns is 0, a clock is 'device', or the time is out of range.\n\n"
	"Args:\n"
	"    time_ns: The time in nanoseconds.\n"
	"    from_clock: The clock of time_ns: 'unix', 'monotonic' or 'device'.\n"
	"    to_clock: The clock of the result.\n\n"
	"Raises:\n"
	"    ValueError: A clock is unknown.");

static PyObject *convert_time(PyObject *module UNUSED, PyObject *args)
{
	enum topicdev_clock from_clock, to_clock;
	uint64_t time_ns;
	PyObject *time;

	if (!PyArg_ParseTuple(args, "OO&O&:convert_time", &time, convert_clock, &from_clock,
			      convert_clock, &to_clock) ||
	    parse_source_time(time, &time_ns))
		return NULL;
	return PyLong_FromUnsignedLongLong(topicdev_convert_time(time_ns, from_clock, to_clock));
}

PyMethodDef clock_functions[] = {
	{ "get_time_ns", get_time_ns, METH_VARARGS, get_time_ns_doc },
	{ "convert_time", convert_time, METH_VARARGS, convert_time_doc },
	{},
};
