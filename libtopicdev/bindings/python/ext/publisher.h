/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Publisher. */
#ifndef TOPICDEV_PYTHON_PUBLISHER_H
#define TOPICDEV_PYTHON_PUBLISHER_H

#include "endpoint.h"

extern PyTypeObject publisher_type;

/* Opens @self and returns None. The keywords in @dict override the defaults in @options. */
PyObject *open_publisher(PyObject *self, PyObject *topic, PyObject *dict,
			 struct topicdev_publisher_options *options);

#endif
