/* SPDX-License-Identifier: MIT */
/* Conversion of Python values to payloads. These are inline because they run for each message. */
#ifndef TOPICDEV_PYTHON_PAYLOAD_H
#define TOPICDEV_PYTHON_PAYLOAD_H

#include "endpoint.h"
#include "struct.h"

/* Copying this many bytes takes about as long as releasing and reacquiring the GIL. */
#define MAX_COPY_WITH_GIL (64 << 10)

/* The largest message that the library can publish without a system call. */
#define SMALL_VALUE_SIZE 4096

/* In a struct-module @format, 'O' is an object pointer, and field names are between colons. */
static inline bool has_object_pointers(const char *format)
{
	for (bool in_name = false; format && *format; format++) {
		in_name ^= *format == ':';
		if (*format == 'O' && !in_name)
			return true;
	}
	return false;
}

/* NumPy records and ctypes structures have the format "T{...}". */
static inline bool is_record_format(const char *format)
{
	return format && format[0] == 'T';
}

static inline PyObject *set_buffer_payload(const struct encoder *encoder, PyObject *value,
					   struct topicdev_outgoing *message)
{
	AUTO_DECREF PyObject *view = PyMemoryView_GetContiguous(value, PyBUF_READ, 'C');
	const Py_buffer *buffer;

	if (!view)
		return NULL;
	buffer = PyMemoryView_GET_BUFFER(view);
	if (has_object_pointers(buffer->format))
		return PyErr_Format(PyExc_TypeError, "cannot send an array of Python objects: "
						     "its buffer contains only their addresses");
	if (is_record_format(buffer->format) && encoder->clear_padding) {
		Py_SETREF(view,
			  PyObject_CallFunctionObjArgs(encoder->clear_padding, view, value, NULL));
		if (!view)
			return NULL;
		buffer = PyMemoryView_GET_BUFFER(view);
	}
	message->data = buffer->buf;
	message->size = buffer->len;
	return Py_NewRef(view);
}

/* The memory of a Struct never moves, so a reference to @value is enough to keep it valid. */
static inline PyObject *set_struct_payload(PyObject *value, struct topicdev_outgoing *message)
{
	AUTO_RELEASE Py_buffer view = {};

	if (PyObject_GetBuffer(value, &view, PyBUF_SIMPLE))
		return NULL;
	message->data = view.buf;
	message->size = view.len;
	return Py_NewRef(value);
}

static inline bool needs_encoding(const struct encoder *encoder, PyObject *value)
{
	if (!encoder->encode || PyBytes_CheckExact(value) ||
	    (PyObject *)Py_TYPE(value) == encoder->verbatim_class)
		return false;
	return encoder->encodes_buffers || !PyObject_CheckBuffer(value) || is_struct(value);
}

/* Sets the data and the size of @message for @value. Returns the object that owns that data. */
static inline PyObject *set_payload(struct encoder *encoder, PyObject *value,
				    struct topicdev_outgoing *message)
{
	AUTO_DECREF PyObject *encoded = NULL;

	if (needs_encoding(encoder, value)) {
		/* Another thread may reconfigure the encoder of a client during the call. */
		AUTO_DECREF PyObject *encode = Py_NewRef(encoder->encode);

		encoded = PyObject_CallOneArg(encode, value);
		if (!encoded)
			return NULL;
		if (encoded == value && is_struct(value) && encode == encoder->encode)
			Py_XSETREF(encoder->verbatim_class, Py_NewRef(Py_TYPE(value)));
		value = encoded;
	}
	if (PyBytes_CheckExact(value)) {
		message->data = PyBytes_AS_STRING(value);
		message->size = PyBytes_GET_SIZE(value);
		return Py_NewRef(value);
	}
	return is_struct(value) ? set_struct_payload(value, message) :
				  set_buffer_payload(encoder, value, message);
}

#endif
