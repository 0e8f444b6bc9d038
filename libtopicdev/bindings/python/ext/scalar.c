// SPDX-License-Identifier: MIT
#include "scalar.h"

#include <math.h>

#define LOAD(type, data)                             \
	({                                           \
		type loaded;                         \
		memcpy(&loaded, data, sizeof(type)); \
		loaded;                              \
	})
#define STORE(type, data, value) memcpy(data, &(type){ (type)(value) }, sizeof(type))

char get_format_character(enum topicdev_kind kind)
{
	static const char number_characters[] = {
		[TOPICDEV_KIND_BOOL] = '?',    [TOPICDEV_KIND_INT8] = 'b',
		[TOPICDEV_KIND_UINT8] = 'B',   [TOPICDEV_KIND_INT16] = 'h',
		[TOPICDEV_KIND_UINT16] = 'H',  [TOPICDEV_KIND_INT32] = 'i',
		[TOPICDEV_KIND_UINT32] = 'I',  [TOPICDEV_KIND_INT64] = 'q',
		[TOPICDEV_KIND_UINT64] = 'Q',  [TOPICDEV_KIND_FLOAT32] = 'f',
		[TOPICDEV_KIND_FLOAT64] = 'd',
	};

	return (char)(kind < sizeof(number_characters) ? number_characters[kind] : 's');
}

PyObject *read_scalar(const struct scalar_format *format, const char *data)
{
	switch (format->character) {
	case '?':
		return PyBool_FromLong(*data);
	case 'b':
		return PyLong_FromLong(LOAD(int8_t, data));
	case 'B':
		return PyLong_FromLong(LOAD(uint8_t, data));
	case 'h':
		return PyLong_FromLong(LOAD(int16_t, data));
	case 'H':
		return PyLong_FromLong(LOAD(uint16_t, data));
	case 'i':
		return PyLong_FromLong(LOAD(int32_t, data));
	case 'I':
		return PyLong_FromUnsignedLong(LOAD(uint32_t, data));
	case 'q':
		return PyLong_FromLongLong(LOAD(int64_t, data));
	case 'Q':
		return PyLong_FromUnsignedLongLong(LOAD(uint64_t, data));
	case 'f':
		return PyFloat_FromDouble(LOAD(float, data));
	case 'd':
		return PyFloat_FromDouble(LOAD(double, data));
	default:
		return PyUnicode_DecodeUTF8(data, strnlen(data, format->size), "surrogateescape");
	}
}

static int raise_out_of_range(PyObject *value)
{
	PyErr_Format(PyExc_ValueError, "%R is out of range", value);
	return -1;
}

static int write_integer(const struct scalar_format *format, PyObject *value, char *data)
{
	AUTO_DECREF PyObject *integer = PyNumber_Index(value);
	bool is_signed = Py_ISLOWER(format->character);
	uint64_t bits, offset_from_minimum;

	if (!integer)
		return -1;
	bits = is_signed ? (uint64_t)PyLong_AsLongLong(integer) :
			   PyLong_AsUnsignedLongLong(integer);
	if (bits == UINT64_MAX && PyErr_Occurred()) {
		PyErr_Clear();
		return raise_out_of_range(value);
	}
	offset_from_minimum = bits + ((uint64_t)is_signed << (8 * format->size - 1));
	if (offset_from_minimum > UINT64_MAX >> (64 - 8 * format->size))
		return raise_out_of_range(value);
	memcpy(data, (char *)&bits + (PY_BIG_ENDIAN ? sizeof(bits) - format->size : 0),
	       format->size);
	return 0;
}

static int write_float(const struct scalar_format *format, PyObject *value, char *data)
{
	double number = PyFloat_AsDouble(value);

	if (number == -1 && PyErr_Occurred())
		return -1;
	if (format->character == 'f' && isinf((float)number) && !isinf(number))
		return raise_out_of_range(value);
	if (format->character == 'f')
		STORE(float, data, number);
	else
		STORE(double, data, number);
	return 0;
}

static int write_string(const struct scalar_format *format, PyObject *value, char *data)
{
	AUTO_DECREF PyObject *bytes = NULL;
	size_t length;

	if (PyUnicode_Check(value))
		bytes = PyUnicode_AsEncodedString(value, NULL, "surrogateescape");
	else
		PyErr_Format(PyExc_TypeError, "expected a str, not %s", Py_TYPE(value)->tp_name);
	if (!bytes)
		return -1;
	length = PyBytes_GET_SIZE(bytes);
	if (length >= (size_t)format->size || strlen(PyBytes_AS_STRING(bytes)) != length) {
		PyErr_Format(PyExc_ValueError,
			     "expected a string of at most %zd bytes without a NUL",
			     format->size - 1);
		return -1;
	}
	strncpy(data, PyBytes_AS_STRING(bytes), format->size);
	return 0;
}

int write_scalar(const struct scalar_format *format, PyObject *value, char *data)
{
	int is_true;

	switch (format->character) {
	case '?':
		is_true = PyObject_IsTrue(value);
		if (is_true < 0)
			return -1;
		*data = (char)is_true;
		return 0;
	case 'f':
	case 'd':
		return write_float(format, value, data);
	case 's':
		return write_string(format, value, data);
	default:
		return write_integer(format, value, data);
	}
}

static PyObject *scalar_layout_new(PyTypeObject *class, PyObject *args, PyObject *keywords UNUSED)
{
	struct scalar_layout *self;
	Py_ssize_t size;
	int format;

	if (!PyArg_ParseTuple(args, "Cn", &format, &size))
		return NULL;
	self = (struct scalar_layout *)class->tp_alloc(class, 0);
	if (self) {
		self->format.character = (char)format;
		self->format.size = size;
	}
	return (PyObject *)self;
}

static const struct scalar_format *get_format(PyObject *layout)
{
	return &((struct scalar_layout *)layout)->format;
}

static PyObject *scalar_layout_read(PyObject *self, PyObject *args)
{
	AUTO_RELEASE Py_buffer view = {};
	Py_ssize_t offset;

	if (!PyArg_ParseTuple(args, "y*n", &view, &offset))
		return NULL;
	if (offset < 0 || offset > view.len - get_format(self)->size)
		return PyErr_Format(PyExc_ValueError, "offset %zd is outside the buffer", offset);
	return read_scalar(get_format(self), (char *)view.buf + offset);
}

static PyObject *scalar_layout_pack(PyObject *self, PyObject *value)
{
	AUTO_DECREF PyObject *bytes = PyBytes_FromStringAndSize(NULL, get_format(self)->size);

	if (!bytes || write_scalar(get_format(self), value, PyBytes_AS_STRING(bytes)))
		return NULL;
	return Py_NewRef(bytes);
}

static PyMethodDef methods[] = {
	{ "read", scalar_layout_read, METH_VARARGS, NULL },
	{ "pack", scalar_layout_pack, METH_O, NULL },
	{},
};

static PyMemberDef members[] = {
	{ "format", T_CHAR, offsetof(struct scalar_layout, format.character), READONLY, NULL },
	{ "size", T_PYSSIZET, offsetof(struct scalar_layout, format.size), READONLY, NULL },
	{},
};

PyTypeObject scalar_layout_type = {
	STATIC_TYPE("topicdev._native.ScalarLayout"),
	.tp_basicsize = sizeof(struct scalar_layout),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = scalar_layout_new,
	.tp_methods = methods,
	.tp_members = members,
};
