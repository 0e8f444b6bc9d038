/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Node. */
#ifndef TOPICDEV_PYTHON_NODE_H
#define TOPICDEV_PYTHON_NODE_H

#include "native.h"

extern PyTypeObject node_type;

#endif
