/* SPDX-License-Identifier: MIT */
/* topicdev.Rate, a wrapper around struct topicdev_rate. */
#ifndef TOPICDEV_PYTHON_RATE_H
#define TOPICDEV_PYTHON_RATE_H

#include "native.h"

extern PyTypeObject rate_type;

#endif
