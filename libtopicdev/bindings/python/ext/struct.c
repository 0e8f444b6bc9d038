// SPDX-License-Identifier: MIT
#include "struct.h"

#include "errors.h"
#include "interned.h"
#include "scalar.h"

#define WHOLE_BUFFER (-1)

struct struct_object {
	PyObject ob_base;
	Py_buffer memory; /* buf and len are narrowed to the struct */
};

struct field_descriptor {
	PyObject ob_base;
	PyObject *name;
	PyObject *layout;
	PyTypeObject *nested_class; /* NULL unless the field is a struct */
	const struct scalar_format *scalar_format; /* NULL unless the field is a scalar */
	Py_ssize_t offset;
	Py_ssize_t size;
};

static Py_buffer *get_memory(PyObject *instance)
{
	return &((struct struct_object *)instance)->memory;
}

/* Returns an instance of @class that views @size bytes, or the WHOLE_BUFFER, of @exporter. */
static PyObject *create_view(PyTypeObject *class, PyObject *exporter, Py_ssize_t offset,
			     Py_ssize_t size)
{
	AUTO_DECREF PyObject *self = class->tp_alloc(class, 0);
	Py_buffer *memory = self ? get_memory(self) : NULL;

	if (!memory || PyObject_GetBuffer(exporter, memory, PyBUF_SIMPLE))
		return NULL;
	if (size != WHOLE_BUFFER) {
		memory->buf = (char *)memory->buf + offset;
		memory->len = size;
	}
	return Py_NewRef(self);
}

/* Returns the memory of @instance, or raises TypeError if @field is outside that memory. */
static Py_buffer *get_checked_memory(const struct field_descriptor *field, PyObject *instance)
{
	if (is_struct(instance) && field->offset + field->size <= get_memory(instance)->len)
		return get_memory(instance);
	PyErr_Format(PyExc_TypeError, "field %R does not belong to %s", field->name,
		     Py_TYPE(instance)->tp_name);
	return NULL;
}

static PyObject *field_get(PyObject *object, PyObject *instance, PyObject *class UNUSED)
{
	const struct field_descriptor *self = (struct field_descriptor *)object;
	AUTO_DECREF PyObject *view = NULL, *offset = NULL;
	Py_buffer *memory;

	if (!instance)
		return Py_NewRef(object);
	memory = get_checked_memory(self, instance);
	if (!memory)
		return NULL;
	if (self->scalar_format)
		return read_scalar(self->scalar_format, (char *)memory->buf + self->offset);
	if (self->nested_class)
		return create_view(self->nested_class, instance, self->offset, self->size);
	view = PyMemoryView_FromObject(instance);
	offset = view ? PyLong_FromSsize_t(self->offset) : NULL;
	if (!offset)
		return NULL;
	return PyObject_CallMethodObjArgs(self->layout, interned.read, view, offset, NULL);
}

static int write_packed(const struct field_descriptor *field, PyObject *value, char *data)
{
	AUTO_DECREF PyObject *packed =
		PyObject_CallMethodOneArg(field->layout, interned.pack, value);
	AUTO_RELEASE Py_buffer view = {};

	if (!packed || PyObject_GetBuffer(packed, &view, PyBUF_SIMPLE))
		return -1;
	if (view.len != field->size) {
		PyErr_Format(PyExc_ValueError, "expected %zd bytes, not %zd", field->size,
			     view.len);
		return -1;
	}
	/* @value may be a view of the same struct. */
	memmove(data, view.buf, view.len);
	return 0;
}

static PyObject *create_struct(PyTypeObject *class, PyObject *values);

/* A failure leaves @data unchanged. */
static int write_value(const struct field_descriptor *field, PyObject *value, char *data)
{
	AUTO_DECREF PyObject *nested = NULL;

	if (field->scalar_format)
		return write_scalar(field->scalar_format, value, data);
	if (!field->nested_class || !PyDict_CheckExact(value))
		return write_packed(field, value, data);
	nested = create_struct(field->nested_class, value);
	if (!nested)
		return -1;
	memcpy(data, get_memory(nested)->buf, field->size);
	return 0;
}

static int field_set(PyObject *object, PyObject *instance, PyObject *value)
{
	const struct field_descriptor *self = (struct field_descriptor *)object;
	Py_buffer *memory = get_checked_memory(self, instance);

	if (!memory)
		return -1;
	if (!value) {
		PyErr_Format(PyExc_AttributeError, "field %R cannot be deleted", self->name);
		return -1;
	}
	if (memory->readonly) {
		PyErr_Format(PyExc_TypeError,
			     "field %R is read-only: use copy.copy() to get a writable struct",
			     self->name);
		return -1;
	}
	if (write_value(self, value, (char *)memory->buf + self->offset)) {
		add_field_context(self->name);
		return -1;
	}
	return 0;
}

static PyObject *field_new(PyTypeObject *class, PyObject *args, PyObject *keywords UNUSED)
{
	PyObject *name, *layout, *nested_class;
	struct field_descriptor *self;
	Py_ssize_t offset, size;

	if (!PyArg_ParseTuple(args, "UOnnO", &name, &layout, &offset, &size, &nested_class))
		return NULL;
	self = (struct field_descriptor *)class->tp_alloc(class, 0);
	if (!self)
		return NULL;
	self->name = Py_NewRef(name);
	self->layout = Py_NewRef(layout);
	if (!Py_IsNone(nested_class))
		self->nested_class = (PyTypeObject *)Py_NewRef(nested_class);
	if (PyObject_TypeCheck(layout, &scalar_layout_type))
		self->scalar_format = &((struct scalar_layout *)layout)->format;
	self->offset = offset;
	self->size = size;
	return (PyObject *)self;
}

static void field_dealloc(PyObject *object)
{
	struct field_descriptor *self = (struct field_descriptor *)object;

	Py_DECREF(self->name);
	Py_DECREF(self->layout);
	Py_XDECREF(self->nested_class);
	PyObject_Free(self);
}

static PyMemberDef field_members[] = {
	{ "layout", T_OBJECT_EX, offsetof(struct field_descriptor, layout), READONLY, NULL },
	{ "offset", T_PYSSIZET, offsetof(struct field_descriptor, offset), READONLY, NULL },
	{},
};

/* A descriptor refers only to nested types, so it is in no cycle and needs no GC support. */
PyTypeObject field_descriptor_type = {
	STATIC_TYPE("topicdev._native.FieldDescriptor"),
	.tp_basicsize = sizeof(struct field_descriptor),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = field_new,
	.tp_dealloc = field_dealloc,
	.tp_descr_get = field_get,
	.tp_descr_set = field_set,
	.tp_members = field_members,
};

static PyObject *create_default_struct(PyTypeObject *class)
{
	AUTO_DECREF PyObject *layout = PyObject_GetAttr((PyObject *)class, interned._layout);
	AUTO_DECREF PyObject *defaults =
		layout ? PyObject_GetAttr(layout, interned.default_bytes) : NULL;
	AUTO_DECREF PyObject *storage = defaults ? PyByteArray_FromObject(defaults) : NULL;

	return storage ? create_view(class, storage, 0, WHOLE_BUFFER) : NULL;
}

static int set_field_by_name(PyObject *self, PyObject *borrowed_name, PyObject *borrowed_value)
{
	/* The conversion can run Python code that removes these from their dictionary. */
	AUTO_DECREF PyObject *name = Py_NewRef(borrowed_name);
	AUTO_DECREF PyObject *value = Py_NewRef(borrowed_value);
	AUTO_DECREF PyObject *field = PyObject_GetAttr((PyObject *)Py_TYPE(self), name);

	if (field && Py_IS_TYPE(field, &field_descriptor_type))
		return field_set(field, self, value);
	PyErr_Clear();
	PyErr_Format(PyExc_TypeError, "%s has no field %R", Py_TYPE(self)->tp_name, name);
	return -1;
}

/* @values is a dictionary of field values, or NULL. The other fields have their defaults. */
static PyObject *create_struct(PyTypeObject *class, PyObject *values)
{
	AUTO_DECREF PyObject *self = create_default_struct(class);
	Py_ssize_t position = 0;
	PyObject *name, *value;

	while (self && values && PyDict_Next(values, &position, &name, &value))
		if (set_field_by_name(self, name, value))
			return NULL;
	return Py_XNewRef(self);
}

static PyObject *struct_new(PyTypeObject *class, PyObject *args, PyObject *values)
{
	if (PyTuple_GET_SIZE(args))
		return PyErr_Format(PyExc_TypeError, "%s accepts only keyword arguments",
				    class->tp_name);
	return create_struct(class, values);
}

static PyObject *struct_from_payload(PyObject *class, PyObject *buffer)
{
	AUTO_DECREF PyObject *expected_size = PyObject_GetAttr(class, interned._size);
	AUTO_DECREF PyObject *self =
		expected_size ? create_view((PyTypeObject *)class, buffer, 0, WHOLE_BUFFER) : NULL;
	Py_ssize_t size = self ? get_memory(self)->len : 0;

	if (!self || size == PyLong_AsSsize_t(expected_size))
		return Py_XNewRef(self);
	return PyErr_Format(PyExc_ValueError, "the struct %s has %S bytes, not %zd",
			    Py_TYPE(self)->tp_name, expected_size, size);
}

static int struct_get_buffer(PyObject *self, Py_buffer *view, int flags)
{
	const Py_buffer *memory = get_memory(self);

	return PyBuffer_FillInfo(view, self, memory->buf, memory->len, memory->readonly, flags);
}

static void struct_dealloc(PyObject *self)
{
	PyBuffer_Release(get_memory(self));
	Py_TYPE(self)->tp_free(self);
}

static PyMethodDef struct_methods[] = {
	{ "_from_payload", struct_from_payload, METH_O | METH_CLASS, NULL },
	{},
};

static PyBufferProcs struct_buffer_procs = { .bf_getbuffer = struct_get_buffer };

PyTypeObject struct_type = {
	STATIC_TYPE("topicdev._native.Struct"),
	.tp_basicsize = sizeof(struct struct_object),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = struct_new,
	.tp_dealloc = struct_dealloc,
	.tp_as_buffer = &struct_buffer_procs,
	.tp_methods = struct_methods,
};
