/* SPDX-License-Identifier: MIT */
/* The settings with which an endpoint converts Python values to payloads. */
#ifndef TOPICDEV_PYTHON_ENCODER_H
#define TOPICDEV_PYTHON_ENCODER_H

#include "native.h"

/* A zeroed encoder accepts only buffers. */
struct encoder {
	PyObject *encode; /* Type.encode() */
	PyObject *clear_padding; /* clear_padding() of _padding.py */
	/* NULL unless the values of the type are Value objects */
	struct value_layout *value_layout;
	PyObject *verbatim_class; /* a Struct class whose instances @encode returns unchanged */
	/* Set for text and JSON, where a buffer such as a NumPy scalar is a value to encode. */
	int encodes_buffers;
	int initializes_loans; /* the default of loan(), set for a struct type */
	uint32_t fixed_size; /* of every payload, or 0 if the size varies */
};

/* Replaces the settings of @encoder with those of @type, a Type. */
int encoder_configure(struct encoder *encoder, PyObject *type);
void encoder_clear(struct encoder *encoder);

#endif
