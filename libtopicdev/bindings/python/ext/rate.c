// SPDX-License-Identifier: MIT
#include "rate.h"

#include <topicdev/rate.h>

#include "arguments.h"
#include "handle.h"

struct rate {
	PyObject ob_base;
	struct topicdev_rate state;
};

static int rate_init(PyObject *self, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "hz", NULL };
	double hz;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "d:Rate", (char **)names, &hz))
		return -1;
	if (!topicdev_rate_start(&((struct rate *)self)->state, hz))
		return 0;
	raise_value_error();
	return -1;
}

PyDoc_STRVAR(from_period_doc, "from_period($cls, period, /)\n--\n\n"
			      "Return a Rate with the given period. Its first cycle begins now.\n\n"
			      "Args:\n"
			      "    period: The length of a cycle, in seconds or as a timedelta.\n\n"
			      "Raises:\n"
			      "    ValueError: period is not positive.");

static PyObject *rate_from_period(PyObject *class, PyObject *period)
{
	struct topicdev_rate state;
	int64_t period_ns;
	PyObject *self;

	if (!convert_duration(period, &period_ns))
		return NULL;
	if (topicdev_rate_start_period(&state, period_ns))
		return raise_value_error();
	self = PyType_GenericNew((PyTypeObject *)class, NULL, NULL);
	if (self)
		((struct rate *)self)->state = state;
	return self;
}

static int call_rate_sleep(void *state, int64_t timeout_ns UNUSED)
{
	return topicdev_rate_sleep(state);
}

PyDoc_STRVAR(sleep_doc,
	     "sleep($self, /)\n--\n\n"
	     "Sleep until the end of the current cycle, and return 0.\n\n"
	     "If that deadline has passed, return the number of missed deadlines immediately.\n"
	     "Missed cycles are skipped.");

static PyObject *rate_sleep(PyObject *object, PyObject *args UNUSED)
{
	struct rate *self = (struct rate *)object;
	/* Other threads may access @self while the GIL is released, so work on a copy. */
	struct topicdev_rate state = self->state;
	int missed_count = call_blocking(call_rate_sleep, &state, NULL, TOPICDEV_FOREVER);

	self->state = state;
	return missed_count < 0 ? NULL : PyLong_FromLong(missed_count);
}

PyDoc_STRVAR(reset_doc,
	     "reset($self, /)\n--\n\n"
	     "Restart the schedule, with the first cycle beginning now, and clear the counters.");

static PyObject *rate_reset(PyObject *object, PyObject *args UNUSED)
{
	struct rate *self = (struct rate *)object;

	return check_result(topicdev_rate_start_period(&self->state, self->state.period_ns));
}

static PyMethodDef methods[] = {
	{ "from_period", rate_from_period, METH_O | METH_CLASS, from_period_doc },
	{ "sleep", rate_sleep, METH_NOARGS, sleep_doc },
	{ "reset", rate_reset, METH_NOARGS, reset_doc },
	{},
};

#define STATE_OFFSET(member) offsetof(struct rate, state.member)

static PyMemberDef members[] = {
	{ "period_ns", T_ULONGLONG, STATE_OFFSET(period_ns), READONLY, "The length of a cycle." },
	{ "cycle_start_ns", T_ULONGLONG, STATE_OFFSET(cycle_start_ns), READONLY,
	  "The start of the current cycle, on the clock of time.monotonic_ns()." },
	{ "deadline_ns", T_ULONGLONG, STATE_OFFSET(deadline_ns), READONLY,
	  "The end of the current cycle, on the clock of time.monotonic_ns()." },
	{ "overruns", T_ULONGLONG, STATE_OFFSET(overruns), READONLY,
	  "The total number of missed deadlines." },
	{ "cycle_ns", T_ULONGLONG, STATE_OFFSET(cycle_ns), READONLY,
	  "The time from the start of the last cycle to its sleep() call." },
	{},
};

PyTypeObject rate_type = {
	STATIC_TYPE("topicdev.Rate"),
	.tp_doc = "Rate(hz)\n--\n\n"
		  "A schedule that runs a loop at a fixed rate without drift, starting now.\n\n"
		  "Args:\n"
		  "    hz: The number of cycles per second.\n\n"
		  "Raises:\n"
		  "    ValueError: hz is not between 1e-9 and 1e9.",
	.tp_basicsize = sizeof(struct rate),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = PyType_GenericNew,
	.tp_init = rate_init,
	.tp_methods = methods,
	.tp_members = members,
};
