/* SPDX-License-Identifier: MIT */
/* topicdev.Result, the outcome of a publish call. */
#ifndef TOPICDEV_PYTHON_RESULT_H
#define TOPICDEV_PYTHON_RESULT_H

#include "native.h"

#include <topicdev/publisher.h>

struct result {
	PyObject ob_base;
	struct topicdev_result counts;
};

extern PyTypeObject result_type;
extern struct result *cached_result;

/* Most callers discard the Result immediately, so the previous object can usually be reused. */
static inline PyObject *build_result(const struct topicdev_result *counts)
{
	if (!cached_result || Py_REFCNT(cached_result) > 1) {
		Py_XSETREF(cached_result, PyObject_New(struct result, &result_type));
		if (!cached_result)
			return NULL;
	}
	cached_result->counts = *counts;
	return Py_NewRef(cached_result);
}

#endif
