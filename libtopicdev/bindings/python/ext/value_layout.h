/* SPDX-License-Identifier: MIT */
/*
 * The correspondence between a .msg definition and its subclass of topicdev.Value.
 *
 * The subclass has a __slots__ member for each field, so the interpreter reads fields without
 * calling the extension. Python code can delete a slot or store any object in it, so the extension
 * checks the contents of a slot whenever it uses them.
 */
#ifndef TOPICDEV_PYTHON_VALUE_LAYOUT_H
#define TOPICDEV_PYTHON_VALUE_LAYOUT_H

#include "scalar.h"

#include <topicdev/schema.h>

enum item_kind {
	ITEM_NUMBER,
	ITEM_STRING, /* also a wstring */
	ITEM_NESTED,
};

struct value_field {
	const struct topicdev_field *library_field;
	enum item_kind item_kind;
	struct scalar_format format; /* for ITEM_NUMBER */
	struct value_layout *nested; /* for ITEM_NESTED */
	PyObject *name;
	Py_ssize_t slot_offset;
	/* Set on first use: the default itself if it is immutable, and otherwise its CDR. */
	PyObject *cached_default;
};

struct value_layout {
	PyVarObject ob_base;
	PyObject *schema; /* owns @definition */
	const struct topicdev_definition *definition;
	PyTypeObject *class;
	PyObject *field_indexes; /* a dict from name to index */
	struct value_field fields[];
};

extern PyTypeObject value_layout_type;

/* Returns a new reference to the layout of a subclass of Value. */
struct value_layout *get_value_layout(PyTypeObject *class);

static inline PyObject **get_slot(PyObject *value, const struct value_field *field)
{
	return (PyObject **)((char *)value + field->slot_offset);
}

static inline bool is_wstring_field(const struct value_field *field)
{
	return field->library_field->kind == TOPICDEV_KIND_WSTRING;
}

static inline bool is_scalar_field(const struct value_field *field)
{
	return field->library_field->shape == TOPICDEV_SHAPE_SCALAR;
}

#endif
