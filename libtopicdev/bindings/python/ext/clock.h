/* SPDX-License-Identifier: MIT */
/* Reading and converting the clocks of source times and publish times. */
#ifndef TOPICDEV_PYTHON_CLOCK_H
#define TOPICDEV_PYTHON_CLOCK_H

#include "native.h"

extern PyMethodDef clock_functions[];

/* An "O&" converter from the name of a clock to an enum topicdev_clock. */
int convert_clock(PyObject *object, void *clock);

#endif
