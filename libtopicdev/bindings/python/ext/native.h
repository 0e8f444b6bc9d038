/* SPDX-License-Identifier: MIT */
/*
 * Definitions for every file of topicdev._native, the extension module of the Python package.
 *
 * The GIL protects all state of the extension. A function that returns -1 or NULL has set a Python
 * exception, unless its comment states otherwise.
 */
#ifndef TOPICDEV_PYTHON_NATIVE_H
#define TOPICDEV_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <topicdev/base.h>

#define NS_PER_S 1000000000

#define UNUSED __attribute__((unused))
/* Marks a strong reference that is released when the variable goes out of scope. */
#define AUTO_DECREF __attribute__((cleanup(cleanup_reference)))
/* Marks a Py_buffer that is released when the variable goes out of scope. */
#define AUTO_RELEASE __attribute__((cleanup(PyBuffer_Release)))

#define STATIC_TYPE(name) PyVarObject_HEAD_INIT(NULL, 0).tp_name = name
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define METH_FASTCALL_KEYWORDS (METH_FASTCALL | METH_KEYWORDS)
#define METH_VARARGS_KEYWORDS (METH_VARARGS | METH_KEYWORDS)

static inline void cleanup_reference(PyObject **object)
{
	Py_XDECREF(*object);
}

/* Steals the reference to @item, which is NULL if its constructor failed. */
static inline int append_new_item(PyObject *list, PyObject *item)
{
	int result = item ? PyList_Append(list, item) : -1;

	Py_XDECREF(item);
	return result;
}

#endif
