// SPDX-License-Identifier: MIT
#include "encoder.h"

#include "value_layout.h"

int encoder_configure(struct encoder *encoder, PyObject *type)
{
	AUTO_DECREF PyObject *settings = PyObject_CallMethod(type, "_get_encoder_settings", NULL);
	struct encoder next = {}, previous;
	PyObject *value_layout;

	if (!settings ||
	    !PyArg_ParseTuple(settings, "OOOppI", &next.encode, &next.clear_padding, &value_layout,
			      &next.encodes_buffers, &next.initializes_loans, &next.fixed_size))
		return -1;
	Py_INCREF(next.encode);
	Py_INCREF(next.clear_padding);
	if (Py_IS_TYPE(value_layout, &value_layout_type))
		next.value_layout = (struct value_layout *)Py_NewRef(value_layout);
	previous = *encoder;
	*encoder = next;
	encoder_clear(&previous);
	return 0;
}

void encoder_clear(struct encoder *encoder)
{
	Py_CLEAR(encoder->encode);
	Py_CLEAR(encoder->clear_padding);
	Py_CLEAR(encoder->value_layout);
	Py_CLEAR(encoder->verbatim_class);
}
