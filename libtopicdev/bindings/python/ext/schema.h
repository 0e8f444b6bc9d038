/* SPDX-License-Identifier: MIT */
/* Parsed .msg definitions. The library provides the layout, the defaults, the hash and CDR. */
#ifndef TOPICDEV_PYTHON_SCHEMA_H
#define TOPICDEV_PYTHON_SCHEMA_H

#include "native.h"

#include <topicdev/schema.h>

extern PyTypeObject schema_type;
extern PyMethodDef schema_functions[];

/* The result lives as long as @self, an instance of schema_type. */
const struct topicdev_definition *schema_get_definition(PyObject *self, Py_ssize_t index);

#endif
