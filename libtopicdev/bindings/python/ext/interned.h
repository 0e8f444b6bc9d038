/* SPDX-License-Identifier: MIT */
/* Attribute names that are looked up for each message, created once as interned strings. */
#ifndef TOPICDEV_PYTHON_INTERNED_H
#define TOPICDEV_PYTHON_INTERNED_H

#include "native.h"

extern struct interned_names {
	PyObject *_decode, *_hash, *_layout, *_size, *array, *default_bytes, *pack, *read, *release;
} interned;

int intern_names(void);

#endif
