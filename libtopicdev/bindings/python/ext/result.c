// SPDX-License-Identifier: MIT
#include "result.h"

struct result *cached_result;

static PyObject *result_repr(PyObject *self)
{
	const struct topicdev_result *counts = &((struct result *)self)->counts;

	return PyUnicode_FromFormat("Result(sequence=%llu, matched=%u, delivered=%u, rejected=%u)",
				    (unsigned long long)counts->sequence, counts->matched,
				    counts->delivered, counts->rejected);
}

#define COUNT_OFFSET(member) offsetof(struct result, counts.member)

static PyMemberDef members[] = {
	{ "sequence", T_ULONGLONG, COUNT_OFFSET(sequence), READONLY,
	  "The sequence number of the last message." },
	{ "matched", T_UINT, COUNT_OFFSET(matched), READONLY,
	  "The sum of delivered and rejected." },
	{ "delivered", T_UINT, COUNT_OFFSET(delivered), READONLY,
	  "The number of times that a subscriber's queue accepted a message." },
	{ "rejected", T_UINT, COUNT_OFFSET(rejected), READONLY,
	  "The number of times that a full queue rejected a message." },
	{},
};

PyTypeObject result_type = {
	STATIC_TYPE("topicdev.Result"),
	.tp_doc = "Delivery counts, summed over the messages of one publish call.\n\n"
		  "Passive subscribers are not counted.",
	.tp_basicsize = sizeof(struct result),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_repr = result_repr,
	.tp_members = members,
};
