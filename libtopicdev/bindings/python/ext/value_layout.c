// SPDX-License-Identifier: MIT
#include "value_layout.h"

#include "interned.h"
#include "schema.h"

struct value_layout *get_value_layout(PyTypeObject *class)
{
	AUTO_DECREF PyObject *layout = PyObject_GetAttr((PyObject *)class, interned._layout);

	if (!layout)
		return NULL;
	if (Py_IS_TYPE(layout, &value_layout_type) &&
	    PyType_IsSubtype(class, ((struct value_layout *)layout)->class))
		return (struct value_layout *)Py_NewRef(layout);
	PyErr_Format(PyExc_TypeError, "%s is not the class of a .msg type", class->tp_name);
	return NULL;
}

static int find_slot_offset(struct value_field *field, PyTypeObject *class)
{
	AUTO_DECREF PyObject *descriptor = PyObject_GetAttr((PyObject *)class, field->name);

	if (!descriptor)
		return -1;
	if (!Py_IS_TYPE(descriptor, &PyMemberDescr_Type) || PyDescr_TYPE(descriptor) != class) {
		PyErr_Format(PyExc_TypeError, "%s has no slot %R", class->tp_name, field->name);
		return -1;
	}
	field->slot_offset = ((PyMemberDescrObject *)descriptor)->d_member->offset;
	return 0;
}

static int find_nested_layout(struct value_field *field, PyObject *nested_layouts)
{
	const char *name = field->library_field->nested->name;
	PyObject *nested = PyDict_GetItemString(nested_layouts, name);

	if (!nested || !Py_IS_TYPE(nested, &value_layout_type)) {
		PyErr_Format(PyExc_ValueError, "there is no layout for the nested type %s", name);
		return -1;
	}
	field->nested = (struct value_layout *)Py_NewRef(nested);
	return 0;
}

static int init_field(struct value_layout *self, size_t index, PyObject *nested_layouts)
{
	const struct topicdev_field *library_field = &self->definition->fields[index];
	AUTO_DECREF PyObject *index_object = PyLong_FromSize_t(index);
	struct value_field *field = &self->fields[index];

	field->library_field = library_field;
	field->name = index_object ? PyUnicode_InternFromString(library_field->name) : NULL;
	if (!field->name || PyDict_SetItem(self->field_indexes, field->name, index_object) ||
	    find_slot_offset(field, self->class))
		return -1;
	if (library_field->nested) {
		field->item_kind = ITEM_NESTED;
		return find_nested_layout(field, nested_layouts);
	}
	field->format.character = get_format_character(library_field->kind);
	field->format.size = library_field->item_size;
	field->item_kind = field->format.character == 's' ? ITEM_STRING : ITEM_NUMBER;
	return 0;
}

static PyObject *value_layout_new(PyTypeObject *type, PyObject *args, PyObject *keywords UNUSED)
{
	const struct topicdev_definition *definition;
	PyObject *schema, *class, *nested_layouts;
	AUTO_DECREF PyObject *object = NULL;
	struct value_layout *self;
	Py_ssize_t index;

	if (!PyArg_ParseTuple(args, "O!nO!O!", &schema_type, &schema, &index, &PyType_Type, &class,
			      &PyDict_Type, &nested_layouts))
		return NULL;
	definition = schema_get_definition(schema, index);
	object = definition ? type->tp_alloc(type, definition->field_count) : NULL;
	if (!object)
		return NULL;
	self = (struct value_layout *)object;
	self->schema = Py_NewRef(schema);
	self->definition = definition;
	self->class = (PyTypeObject *)Py_NewRef(class);
	self->field_indexes = PyDict_New();
	if (!self->field_indexes)
		return NULL;
	for (size_t i = 0; i < definition->field_count; i++)
		if (init_field(self, i, nested_layouts))
			return NULL;
	return Py_NewRef(object);
}

/* A layout and its class refer to each other. The tp_clear of the class breaks that cycle. */
static int value_layout_traverse(PyObject *object, visitproc visit, void *arg)
{
	struct value_layout *self = (struct value_layout *)object;

	Py_VISIT(self->class);
	for (Py_ssize_t i = 0; i < Py_SIZE(self); i++)
		Py_VISIT(self->fields[i].nested);
	return 0;
}

static void value_layout_dealloc(PyObject *object)
{
	struct value_layout *self = (struct value_layout *)object;

	PyObject_GC_UnTrack(object);
	for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
		Py_XDECREF(self->fields[i].nested);
		Py_XDECREF(self->fields[i].name);
		Py_XDECREF(self->fields[i].cached_default);
	}
	Py_XDECREF(self->field_indexes);
	Py_XDECREF(self->class);
	Py_XDECREF(self->schema);
	PyObject_GC_Del(object);
}

PyTypeObject value_layout_type = {
	STATIC_TYPE("topicdev._native.ValueLayout"),
	.tp_basicsize = sizeof(struct value_layout),
	.tp_itemsize = sizeof(struct value_field),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_new = value_layout_new,
	.tp_traverse = value_layout_traverse,
	.tp_dealloc = value_layout_dealloc,
};
