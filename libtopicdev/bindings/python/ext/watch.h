/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Watch. */
#ifndef TOPICDEV_PYTHON_WATCH_H
#define TOPICDEV_PYTHON_WATCH_H

#include "native.h"

extern PyTypeObject watch_type;

#endif
