/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Server. */
#ifndef TOPICDEV_PYTHON_SERVER_H
#define TOPICDEV_PYTHON_SERVER_H

#include "native.h"

extern PyTypeObject server_type;

#endif
