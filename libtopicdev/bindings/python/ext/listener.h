/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Listener. */
#ifndef TOPICDEV_PYTHON_LISTENER_H
#define TOPICDEV_PYTHON_LISTENER_H

#include "native.h"

extern PyTypeObject listener_type;

#endif
