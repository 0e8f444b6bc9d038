// SPDX-License-Identifier: MIT
#include "number_array.h"

/* Presents part of another object's buffer as an array. Only memoryviews refer to it. */
struct array_exporter {
	PyObject ob_base;
	Py_buffer source;
	void *data;
	Py_ssize_t count;
	Py_ssize_t item_size;
	char format[2];
};

static int array_exporter_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct array_exporter *self = (struct array_exporter *)object;

	if (PyBuffer_FillInfo(view, object, self->data, self->count * self->item_size,
			      self->source.readonly, flags))
		return -1;
	if (view->format && view->shape) {
		view->format = self->format;
		view->itemsize = self->item_size;
		view->shape = &self->count;
	}
	return 0;
}

static void array_exporter_dealloc(PyObject *self)
{
	PyBuffer_Release(&((struct array_exporter *)self)->source);
	PyObject_Free(self);
}

static PyBufferProcs buffer_procs = { .bf_getbuffer = array_exporter_get_buffer };

PyTypeObject array_exporter_type = {
	STATIC_TYPE("topicdev._native.ArrayExporter"),
	.tp_doc = "The buffer exporter behind an array of numbers in a Value.",
	.tp_basicsize = sizeof(struct array_exporter),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = array_exporter_dealloc,
	.tp_as_buffer = &buffer_procs,
};

PyObject *create_array_view(PyObject *source, const void *data, size_t count,
			    const struct scalar_format *format)
{
	AUTO_DECREF PyObject *object = PyObject_New(PyObject, &array_exporter_type);
	struct array_exporter *self = (struct array_exporter *)object;

	if (!self)
		return NULL;
	self->source.obj = NULL;
	if (PyObject_GetBuffer(source, &self->source, PyBUF_SIMPLE))
		return NULL;
	self->data = (void *)data;
	self->count = count;
	self->item_size = format->size;
	self->format[0] = format->character;
	self->format[1] = '\0';
	return PyMemoryView_FromObject(object);
}

PyObject *allocate_array(size_t count, const struct scalar_format *format, char **data)
{
	AUTO_DECREF PyObject *storage = NULL;

	if (count > (size_t)(PY_SSIZE_T_MAX / format->size))
		return PyErr_NoMemory();
	storage = PyByteArray_FromStringAndSize(NULL, count * format->size);
	if (!storage)
		return NULL;
	*data = PyByteArray_AS_STRING(storage);
	return create_array_view(storage, *data, count, format);
}

/* Returns one character for all the formats that differ only in size, or 0 for a non-number. */
static char classify_format(char character)
{
	switch (character) {
	case 'b':
	case 'h':
	case 'i':
	case 'l':
	case 'q':
		return 'i';
	case 'B':
	case 'H':
	case 'I':
	case 'L':
	case 'Q':
		return 'I';
	case 'f':
	case 'd':
		return 'f';
	default:
		return character == '?' ? '?' : 0;
	}
}

static bool has_item_format(const Py_buffer *buffer, const struct scalar_format *format)
{
	const char *text = buffer->format;

	if (*text == '@' || *text == '=' || *text == (PY_BIG_ENDIAN ? '>' : '<'))
		text++;
	return buffer->itemsize == format->size && text[0] && !text[1] &&
	       classify_format(*text) == classify_format(format->character);
}

/* @view is a memoryview whose items have @format. */
static PyObject *flatten_view(PyObject *view, const struct scalar_format *format)
{
	const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
	size_t count = buffer->len / format->size;
	AUTO_DECREF PyObject *copy = NULL;
	char *data;

	if (PyBuffer_IsContiguous(buffer, 'C')) {
		if (buffer->ndim == 1 && buffer->format[0] == format->character)
			return Py_NewRef(view);
		return create_array_view(view, buffer->buf, count, format);
	}
	copy = allocate_array(count, format, &data);
	if (!copy || PyBuffer_ToContiguous(data, buffer, buffer->len, 'C'))
		return NULL;
	return Py_NewRef(copy);
}

static PyObject *pack_items(PyObject *iterable, const struct scalar_format *format)
{
	AUTO_DECREF PyObject *items = PySequence_Tuple(iterable);
	Py_ssize_t count = items ? PyTuple_GET_SIZE(items) : 0;
	AUTO_DECREF PyObject *array = NULL;
	char *data;

	array = items ? allocate_array(count, format, &data) : NULL;
	for (Py_ssize_t i = 0; array && i < count; i++)
		if (write_scalar(format, PyTuple_GET_ITEM(items, i), data + i * format->size))
			return NULL;
	return Py_XNewRef(array);
}

PyObject *convert_to_array(PyObject *object, const struct scalar_format *format)
{
	const char *byte_dtype = format->character == 'b' ? "int8" : "uint8";
	AUTO_DECREF PyObject *view = NULL;

	if (PyUnicode_Check(object))
		return PyErr_Format(PyExc_TypeError, "expected a sequence of numbers, not a str");
	if (!PyObject_CheckBuffer(object))
		return pack_items(object, format);
	/* A new view, so that the caller's release() of @object does not affect the array. */
	view = PyMemoryView_FromObject(object);
	if (!view)
		return NULL;
	if (has_item_format(PyMemoryView_GET_BUFFER(view), format))
		return flatten_view(view, format);
	/* A field of bytes often holds wider pixels or points, so both meanings are plausible. */
	if (format->size == 1 && format->character != '?' &&
	    PyMemoryView_GET_BUFFER(view)->itemsize > 1)
		return PyErr_Format(
			PyExc_TypeError,
			"expected items of 1 byte, not of the format '%s'; use .view('%s') to send the "
			"array's bytes, or .astype('%s') to convert its values",
			PyMemoryView_GET_BUFFER(view)->format, byte_dtype, byte_dtype);
	if (PyMemoryView_GET_BUFFER(view)->ndim != 1)
		return PyErr_Format(
			PyExc_TypeError,
			"a multidimensional array must have the item format '%c', not '%s'",
			format->character, PyMemoryView_GET_BUFFER(view)->format);
	return pack_items(object, format);
}
