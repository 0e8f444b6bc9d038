// SPDX-License-Identifier: MIT
#include "value_encode.h"

#include <topicdev/cdr.h>

#include "errors.h"
#include "value.h"

/* An upper bound on a header, a number, or a count with the padding before and after it. */
#define MAX_ITEM_OVERHEAD 16
/* An upper bound on the encoded size of a code point. */
#define MAX_CHARACTER_SIZE 8

/*
 * The encode_*() functions return 0, -1 after raising an exception, or this. It is not an exception
 * because publish() first tries a small buffer for every message.
 */
#define BUFFER_FULL 1

static int check_write(int error)
{
	if (!error || error == -ENOBUFS)
		return error ? BUFFER_FULL : 0;
	raise_value_error();
	return -1;
}

/* Whether @object is an array as convert_field() returns it. */
static bool is_converted_array(const struct value_field *field, PyObject *object)
{
	AUTO_RELEASE Py_buffer view = {};

	if (!PyMemoryView_Check(object))
		return Py_IS_TYPE(object, &array_placeholder_type);
	if (!PyObject_GetBuffer(object, &view, PyBUF_ND | PyBUF_FORMAT))
		return view.format[0] == field->format.character && !view.format[1];
	PyErr_Clear();
	return false;
}

/*
 * Returns a new reference to the contents of @field. For an array or a sequence, that is a list, a
 * contiguous memoryview or a placeholder.
 */
static inline PyObject *get_contents(PyObject *value, const struct value_field *field)
{
	AUTO_DECREF PyObject *contents = Py_XNewRef(*get_slot(value, field));

	if (!contents)
		return PyErr_Format(PyExc_ValueError, "the field is not set");
	if (is_scalar_field(field) ||
	    (field->item_kind == ITEM_NUMBER ? is_converted_array(field, contents) :
					       PyList_CheckExact(contents)))
		return Py_NewRef(contents);
	return convert_field(field, contents);
}

static int encode_fields(struct topicdev_cdr_writer *writer, const struct value_layout *layout,
			 PyObject *value);

static int encode_string(struct topicdev_cdr_writer *writer, const struct value_field *field,
			 PyObject *object)
{
	AUTO_DECREF PyObject *storage = NULL;
	Py_ssize_t length;
	const char *text = get_utf8(object, &length, &storage);

	if (!text)
		return -1;
	if (is_wstring_field(field))
		return check_write(
			topicdev_cdr_write_wstring(writer, field->library_field, text, length));
	return check_write(topicdev_cdr_write_string(writer, field->library_field, text, length));
}

static int encode_item(struct topicdev_cdr_writer *writer, const struct value_field *field,
		       PyObject *object)
{
	char number[sizeof(uint64_t)];

	if (field->item_kind == ITEM_NESTED) {
		AUTO_DECREF PyObject *nested = convert_to_value(field->nested, object);

		return nested ? encode_fields(writer, field->nested, nested) : -1;
	}
	if (field->item_kind == ITEM_STRING)
		return encode_string(writer, field, object);
	if (write_scalar(&field->format, object, number))
		return -1;
	return check_write(topicdev_cdr_write_numbers(writer, field->format.size, 1, number));
}

static int encode_count(struct topicdev_cdr_writer *writer, const struct value_field *field,
			size_t count)
{
	if (count > UINT32_MAX)
		return BUFFER_FULL;
	return check_write(topicdev_cdr_write_count(writer, field->library_field, count));
}

static int encode_placeholder(struct topicdev_cdr_writer *writer, const struct value_field *field,
			      struct array_placeholder *placeholder)
{
	size_t count = placeholder->size / field->format.size, skipped_size;
	int result;

	if (placeholder->size % field->format.size) {
		PyErr_Format(PyExc_ValueError, "%zd bytes are not a whole number of %zd-byte items",
			     placeholder->size, field->format.size);
		return -1;
	}
	/* Writing the first item aligns the array. The other items are skipped. */
	result = encode_count(writer, field, count) ?:
			 check_write(topicdev_cdr_write_numbers(writer, field->format.size, !!count,
								NULL));
	if (result)
		return result;
	skipped_size = count ? placeholder->size - field->format.size : 0;
	if (skipped_size > writer->capacity - writer->offset)
		return BUFFER_FULL;
	writer->offset += skipped_size;
	placeholder->offset = topicdev_cdr_writer_get_size(writer) - placeholder->size;
	return 0;
}

static int encode_numbers(struct topicdev_cdr_writer *writer, const struct value_field *field,
			  const Py_buffer *array)
{
	size_t count = array->len / field->format.size;

	return encode_count(writer, field, count) ?:
		       check_write(topicdev_cdr_write_numbers(writer, field->format.size, count,
							      array->buf));
}

static int encode_list(struct topicdev_cdr_writer *writer, const struct value_field *field,
		       PyObject *list)
{
	Py_ssize_t count = PyList_GET_SIZE(list);
	int result = encode_count(writer, field, count);

	for (Py_ssize_t i = 0; !result && i < count; i++) {
		/* A conversion can run Python code that modifies @list. */
		AUTO_DECREF PyObject *item = Py_XNewRef(PyList_GetItem(list, i));

		result = item ? encode_item(writer, field, item) : -1;
	}
	return result;
}

static int encode_field(struct topicdev_cdr_writer *writer, const struct value_field *field,
			PyObject *value)
{
	AUTO_DECREF PyObject *contents = get_contents(value, field);

	if (!contents)
		return -1;
	if (is_scalar_field(field))
		return encode_item(writer, field, contents);
	if (field->item_kind != ITEM_NUMBER)
		return encode_list(writer, field, contents);
	if (PyMemoryView_Check(contents))
		return encode_numbers(writer, field, PyMemoryView_GET_BUFFER(contents));
	return encode_placeholder(writer, field, (struct array_placeholder *)contents);
}

static int encode_fields(struct topicdev_cdr_writer *writer, const struct value_layout *layout,
			 PyObject *value)
{
	/* A type without fields occupies one byte. */
	if (!Py_SIZE(layout))
		return check_write(topicdev_cdr_write_numbers(writer, 1, 1, NULL));
	for (Py_ssize_t i = 0; i < Py_SIZE(layout); i++) {
		int result = encode_field(writer, &layout->fields[i], value);

		if (result < 0)
			add_field_context(layout->fields[i].name);
		if (result)
			return result;
	}
	return 0;
}

Py_ssize_t try_encode_value(const struct value_layout *layout, PyObject *value, void *buffer,
			    size_t capacity)
{
	struct topicdev_cdr_writer writer;
	int result = check_write(topicdev_cdr_writer_init(&writer, buffer, capacity)) ?:
			     encode_fields(&writer, layout, value);

	if (result)
		return result == BUFFER_FULL ? 0 : -1;
	return topicdev_cdr_writer_get_size(&writer);
}

Py_ssize_t encode_value(const struct value_layout *layout, PyObject *value, void *buffer,
			size_t capacity)
{
	Py_ssize_t size = try_encode_value(layout, value, buffer, capacity);

	if (size)
		return size;
	PyErr_Format(PyExc_ValueError, "the encoding of the %s exceeds %zu bytes",
		     layout->class->tp_name, capacity);
	return -1;
}

static int add_fields_bound(const struct value_layout *layout, PyObject *value, uint64_t *bound);

static int add_item_bound(const struct value_field *field, PyObject *object, uint64_t *bound)
{
	*bound += MAX_ITEM_OVERHEAD;
	if (field->item_kind == ITEM_NESTED) {
		AUTO_DECREF PyObject *nested = convert_to_value(field->nested, object);

		return nested ? add_fields_bound(field->nested, nested, bound) : -1;
	}
	if (field->item_kind == ITEM_STRING && PyUnicode_Check(object)) {
		bool is_one_byte = PyUnicode_IS_ASCII(object) && !is_wstring_field(field);

		*bound += (uint64_t)PyUnicode_GET_LENGTH(object) *
			  (is_one_byte ? 1 : MAX_CHARACTER_SIZE);
	}
	return 0;
}

static int add_field_bound(const struct value_field *field, PyObject *value, uint64_t *bound)
{
	AUTO_DECREF PyObject *contents = get_contents(value, field);

	if (!contents)
		return -1;
	if (is_scalar_field(field))
		return add_item_bound(field, contents, bound);
	*bound += MAX_ITEM_OVERHEAD;
	if (field->item_kind == ITEM_NUMBER) {
		*bound += PyMemoryView_Check(contents) ?
				  PyMemoryView_GET_BUFFER(contents)->len :
				  ((struct array_placeholder *)contents)->size;
		return 0;
	}
	for (Py_ssize_t i = 0; i < PyList_GET_SIZE(contents); i++) {
		AUTO_DECREF PyObject *item = Py_NewRef(PyList_GET_ITEM(contents, i));

		if (add_item_bound(field, item, bound))
			return -1;
	}
	return 0;
}

static int add_fields_bound(const struct value_layout *layout, PyObject *value, uint64_t *bound)
{
	for (Py_ssize_t i = 0; i < Py_SIZE(layout); i++) {
		if (add_field_bound(&layout->fields[i], value, bound)) {
			add_field_context(layout->fields[i].name);
			return -1;
		}
	}
	return 0;
}

Py_ssize_t compute_size_bound(const struct value_layout *layout, PyObject *value)
{
	uint64_t bound = MAX_ITEM_OVERHEAD;

	/* The writer uses at most INT_MAX bytes. */
	return add_fields_bound(layout, value, &bound) ? -1 : (Py_ssize_t)Py_MIN(bound, INT_MAX);
}

static PyObject *compute_size_bound_function(PyObject *module UNUSED, PyObject *value)
{
	AUTO_DECREF PyObject *layout = (PyObject *)get_value_layout(Py_TYPE(value));
	Py_ssize_t bound = layout ? compute_size_bound((struct value_layout *)layout, value) : -1;

	return bound < 0 ? NULL : PyLong_FromSsize_t(bound);
}

static PyObject *encode_value_into(PyObject *module UNUSED, PyObject *args)
{
	AUTO_DECREF PyObject *layout = NULL;
	AUTO_RELEASE Py_buffer view = {};
	PyObject *value;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(args, "Ow*", &value, &view))
		return NULL;
	layout = (PyObject *)get_value_layout(Py_TYPE(value));
	size = layout ? encode_value((struct value_layout *)layout, value, view.buf, view.len) : -1;
	return size < 0 ? NULL : PyLong_FromSsize_t(size);
}

static PyObject *encode_value_function(PyObject *module UNUSED, PyObject *value)
{
	AUTO_DECREF PyObject *object = (PyObject *)get_value_layout(Py_TYPE(value));
	struct value_layout *layout = (struct value_layout *)object;
	Py_ssize_t size = layout ? compute_size_bound(layout, value) : -1;
	AUTO_DECREF PyObject *payload = size < 0 ? NULL : PyByteArray_FromStringAndSize(NULL, size);

	if (!payload)
		return NULL;
	size = encode_value(layout, value, PyByteArray_AS_STRING(payload), size);
	return size < 0 || PyByteArray_Resize(payload, size) ? NULL : Py_NewRef(payload);
}

PyMethodDef value_encode_functions[] = {
	{ "compute_size_bound", compute_size_bound_function, METH_O, NULL },
	{ "encode_value", encode_value_function, METH_O, NULL },
	{ "encode_value_into", encode_value_into, METH_VARARGS, NULL },
	{},
};
