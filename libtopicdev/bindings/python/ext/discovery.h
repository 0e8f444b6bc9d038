/* SPDX-License-Identifier: MIT */
/* Functions that list, describe and wait for topics. */
#ifndef TOPICDEV_PYTHON_DISCOVERY_H
#define TOPICDEV_PYTHON_DISCOVERY_H

#include "native.h"

#include <topicdev/discovery.h>

extern PyMethodDef discovery_functions[];

/* Parses a tuple (prefix, domain, all_domains). arguments.h describes @references. */
int parse_filter(PyObject *tuple, PyObject *references, struct topicdev_filter *filter);

#endif
