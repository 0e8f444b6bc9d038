// SPDX-License-Identifier: MIT
#include "value.h"

#include <topicdev/cdr.h>

#include "errors.h"
#include "interned.h"
#include "number_array.h"
#include "value_decode.h"

#define INITIAL_DEFAULT_CAPACITY 256

static PyObject *create_value(const struct value_layout *layout, PyTypeObject *class,
			      PyObject *dict);

/* Returns a CDR message that has only the default of @field. */
static PyObject *encode_default(const struct value_field *field)
{
	for (size_t capacity = INITIAL_DEFAULT_CAPACITY; capacity <= INT_MAX; capacity *= 2) {
		AUTO_DECREF PyObject *buffer = PyByteArray_FromStringAndSize(NULL, capacity);
		struct topicdev_cdr_writer writer;

		if (!buffer)
			return NULL;
		if (!topicdev_cdr_writer_init(&writer, PyByteArray_AS_STRING(buffer), capacity) &&
		    !topicdev_cdr_write_default(&writer, field->library_field))
			return PyBytes_FromStringAndSize(PyByteArray_AS_STRING(buffer),
							 topicdev_cdr_writer_get_size(&writer));
	}
	return raise_value_error();
}

static PyObject *create_default(const struct value_field *field)
{
	AUTO_DECREF PyObject *payload = NULL;

	if (is_scalar_field(field) && field->item_kind == ITEM_NESTED)
		return create_value(field->nested, field->nested->class, NULL);
	if (!field->cached_default) {
		PyObject *result = encode_default(field);

		if (result && is_scalar_field(field))
			Py_SETREF(result, decode_single_field(field, result));
		if (!result)
			return NULL;
		Py_XSETREF(((struct value_field *)field)->cached_default, result);
	}
	if (is_scalar_field(field))
		return Py_NewRef(field->cached_default);
	/* Each value gets its own writable copy. */
	payload = PyByteArray_FromObject(field->cached_default);
	return payload ? decode_single_field(field, payload) : NULL;
}

const char *get_utf8(PyObject *object, Py_ssize_t *length, PyObject **storage)
{
	if (!PyUnicode_Check(object)) {
		PyErr_Format(PyExc_TypeError, "expected a str, not %s", Py_TYPE(object)->tp_name);
		return NULL;
	}
	if (PyUnicode_IS_ASCII(object))
		return PyUnicode_AsUTF8AndSize(object, length);
	*storage = PyUnicode_AsEncodedString(object, NULL, "surrogateescape");
	if (!*storage)
		return NULL;
	*length = PyBytes_GET_SIZE(*storage);
	return PyBytes_AS_STRING(*storage);
}

static PyObject *convert_string(const struct value_field *field, PyObject *object)
{
	uint32_t bound = field->library_field->string_bound;
	AUTO_DECREF PyObject *storage = NULL;
	Py_ssize_t length;

	if (!get_utf8(object, &length, &storage))
		return NULL;
	/* The bound of a wstring counts UTF-16 code units, and is checked by the encoder. */
	if (bound && (size_t)length > bound && !is_wstring_field(field))
		return PyErr_Format(PyExc_ValueError, "expected at most %u bytes, not %zd", bound,
				    length);
	return Py_NewRef(object);
}

static PyObject *convert_item(const struct value_field *field, PyObject *object)
{
	char number[sizeof(uint64_t)];

	if (field->item_kind == ITEM_NESTED)
		return convert_to_value(field->nested, object);
	if (field->item_kind == ITEM_STRING)
		return convert_string(field, object);
	if (field->format.character == 'd' && PyFloat_CheckExact(object))
		return Py_NewRef(object);
	if (write_scalar(&field->format, object, number))
		return NULL;
	return read_scalar(&field->format, number);
}

static PyObject *convert_to_list(const struct value_field *field, PyObject *object)
{
	AUTO_DECREF PyObject *items = NULL, *list = NULL;

	if (PyUnicode_Check(object) || PyDict_Check(object))
		return PyErr_Format(PyExc_TypeError, "expected a sequence of items, not a %s",
				    Py_TYPE(object)->tp_name);
	items = PySequence_Tuple(object);
	list = items ? PyList_New(0) : NULL;
	for (Py_ssize_t i = 0; list && i < PyTuple_GET_SIZE(items); i++)
		if (append_new_item(list, convert_item(field, PyTuple_GET_ITEM(items, i))))
			return NULL;
	return Py_XNewRef(list);
}

static int check_item_count(const struct topicdev_field *field, size_t count)
{
	if (field->shape == TOPICDEV_SHAPE_ARRAY && count != field->length)
		PyErr_Format(PyExc_ValueError, "expected %u items, not %zu", field->length, count);
	else if (field->length && count > field->length)
		PyErr_Format(PyExc_ValueError, "expected at most %u items, not %zu", field->length,
			     count);
	else
		return 0;
	return -1;
}

PyObject *convert_field(const struct value_field *field, PyObject *object)
{
	AUTO_DECREF PyObject *items = NULL;

	if (is_scalar_field(field))
		return convert_item(field, object);
	if (field->item_kind == ITEM_NUMBER && Py_IS_TYPE(object, &array_placeholder_type))
		return Py_NewRef(object);
	if (field->item_kind != ITEM_NUMBER)
		items = convert_to_list(field, object);
	else
		items = convert_to_array(object, &field->format);
	if (!items || check_item_count(field->library_field, PyObject_Size(items)))
		return NULL;
	return Py_NewRef(items);
}

static int set_field(PyObject *self, const struct value_field *field, PyObject *object)
{
	PyObject *contents = convert_field(field, object);

	if (!contents) {
		add_field_context(field->name);
		return -1;
	}
	Py_XSETREF(*get_slot(self, field), contents);
	return 0;
}

/* Returns NULL without an exception if @layout has no field @name. */
static const struct value_field *find_field(const struct value_layout *layout, PyObject *name)
{
	PyObject *index =
		PyUnicode_Check(name) ? PyDict_GetItem(layout->field_indexes, name) : NULL;

	return index ? &layout->fields[PyLong_AsSsize_t(index)] : NULL;
}

static int set_fields_from_dict(PyObject *self, const struct value_layout *layout, PyObject *dict)
{
	Py_ssize_t position = 0, next_index = 0;
	PyObject *name, *borrowed;

	while (PyDict_Next(dict, &position, &name, &borrowed)) {
		/* The conversion can run Python code that removes the item from @dict. */
		AUTO_DECREF PyObject *object = Py_NewRef(borrowed);
		const struct value_field *field;

		/* Most callers pass interned names in the declared order, which needs no lookup. */
		if (next_index < Py_SIZE(layout) && layout->fields[next_index].name == name)
			field = &layout->fields[next_index];
		else
			field = find_field(layout, name);
		if (!field) {
			PyErr_Format(PyExc_TypeError, "%s has no field %R", layout->class->tp_name,
				     name);
			return -1;
		}
		if (set_field(self, field, object))
			return -1;
		next_index = field - layout->fields + 1;
	}
	return 0;
}

/* @dict has field values, or is NULL. The other fields have their defaults. */
static PyObject *create_value(const struct value_layout *layout, PyTypeObject *class,
			      PyObject *dict)
{
	AUTO_DECREF PyObject *self = class->tp_alloc(class, 0);

	if (!self || (dict && set_fields_from_dict(self, layout, dict)))
		return NULL;
	for (Py_ssize_t i = 0; i < Py_SIZE(layout); i++) {
		PyObject **slot = get_slot(self, &layout->fields[i]);

		if (!*slot)
			*slot = create_default(&layout->fields[i]);
		if (!*slot)
			return NULL;
	}
	return Py_NewRef(self);
}

/* Whether @object is a Struct or a Value whose definition has the same fields as @layout. */
static bool has_same_definition(const struct value_layout *layout, PyObject *object)
{
	AUTO_DECREF PyObject *hash = PyObject_GetAttr((PyObject *)Py_TYPE(object), interned._hash);

	PyErr_Clear();
	return hash && PyLong_Check(hash) &&
	       PyLong_AsUnsignedLongLongMask(hash) == layout->definition->hash;
}

PyObject *convert_to_value(const struct value_layout *layout, PyObject *object)
{
	AUTO_DECREF PyObject *self = NULL;

	if (Py_IS_TYPE(object, layout->class))
		return Py_NewRef(object);
	if (PyDict_Check(object))
		return create_value(layout, layout->class, object);
	if (!has_same_definition(layout, object))
		return PyErr_Format(PyExc_TypeError, "expected a %s or a dict, not %s",
				    layout->class->tp_name, Py_TYPE(object)->tp_name);
	self = layout->class->tp_alloc(layout->class, 0);
	for (Py_ssize_t i = 0; self && i < Py_SIZE(layout); i++) {
		AUTO_DECREF PyObject *item = PyObject_GetAttr(object, layout->fields[i].name);

		if (!item || set_field(self, &layout->fields[i], item))
			return NULL;
	}
	return Py_XNewRef(self);
}

static PyObject *value_new(PyTypeObject *class, PyObject *args, PyObject *keywords)
{
	AUTO_DECREF PyObject *layout = (PyObject *)get_value_layout(class);

	if (!layout)
		return NULL;
	if (PyTuple_GET_SIZE(args))
		return PyErr_Format(PyExc_TypeError, "%s accepts only keyword arguments",
				    class->tp_name);
	return create_value((struct value_layout *)layout, class, keywords);
}

static int value_set_attribute(PyObject *self, PyObject *name, PyObject *object)
{
	AUTO_DECREF PyObject *layout = (PyObject *)get_value_layout(Py_TYPE(self));
	const struct value_field *field;

	if (!layout)
		return -1;
	field = find_field((struct value_layout *)layout, name);
	if (!field)
		return PyObject_GenericSetAttr(self, name, object);
	if (object)
		return set_field(self, field, object);
	PyErr_Format(PyExc_AttributeError, "field %R cannot be deleted", name);
	return -1;
}

PyTypeObject value_type = {
	STATIC_TYPE("topicdev._native.Value"),
	.tp_basicsize = sizeof(PyObject),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = value_new,
	.tp_setattro = value_set_attribute,
};

static PyMemberDef placeholder_members[] = {
	{ "size", T_PYSSIZET, offsetof(struct array_placeholder, size), 0, NULL },
	{ "offset", T_PYSSIZET, offsetof(struct array_placeholder, offset), READONLY, NULL },
	{},
};

PyTypeObject array_placeholder_type = {
	STATIC_TYPE("topicdev._native.ArrayPlaceholder"),
	.tp_basicsize = sizeof(struct array_placeholder),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_new = PyType_GenericNew,
	.tp_members = placeholder_members,
};
