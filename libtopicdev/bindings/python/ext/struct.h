/* SPDX-License-Identifier: MIT */
/*
 * The base class of topicdev.Struct, and the descriptors of its fields.
 *
 * A Struct is a view of part of a buffer. The descriptors access scalars and nested structs
 * directly, and delegate arrays to the layout classes in _layouts.py.
 */
#ifndef TOPICDEV_PYTHON_STRUCT_H
#define TOPICDEV_PYTHON_STRUCT_H

#include "native.h"

extern PyTypeObject struct_type, field_descriptor_type;

static inline bool is_struct(PyObject *object)
{
	return PyObject_TypeCheck(object, &struct_type);
}

#endif
