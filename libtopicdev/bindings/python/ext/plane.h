/* SPDX-License-Identifier: MIT */
/* topicdev.Plane. It holds a reference to its Message, and each view holds one to the Plane. */
#ifndef TOPICDEV_PYTHON_PLANE_H
#define TOPICDEV_PYTHON_PLANE_H

#include "native.h"

#include <topicdev/dmabuf.h>

extern PyTypeObject plane_type;

/* Returns a tuple with the planes of @frame, a library message that @owner keeps unreleased. */
PyObject *create_planes(PyObject *owner, const struct topicdev_message *frame);

#endif
