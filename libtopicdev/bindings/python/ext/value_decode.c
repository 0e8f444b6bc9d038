// SPDX-License-Identifier: MIT
#include "value_decode.h"

#include <topicdev/cdr.h>

#include "errors.h"
#include "number_array.h"

struct decoder {
	struct topicdev_cdr_reader reader;
	PyObject *payload;
};

static PyObject *decode_fields(struct decoder *decoder, const struct value_layout *layout);

static PyObject *decode_string(struct decoder *decoder, const struct value_field *field)
{
	const char *text;
	uint32_t length;

	if (topicdev_cdr_read_string(&decoder->reader, field->library_field, &text, &length))
		return raise_value_error();
	return PyUnicode_DecodeUTF8(text, length, "surrogateescape");
}

static PyObject *decode_wstring(struct decoder *decoder, const struct value_field *field)
{
	PyObject *string;
	size_t length;
	char *text;

	if (topicdev_cdr_read_wstring(&decoder->reader, field->library_field, &text, &length))
		return raise_value_error();
	string = PyUnicode_DecodeUTF8(text, length, "surrogateescape");
	free(text);
	return string;
}

static PyObject *decode_item(struct decoder *decoder, const struct value_field *field)
{
	char number[sizeof(uint64_t)];

	if (field->item_kind == ITEM_NESTED)
		return decode_fields(decoder, field->nested);
	if (field->item_kind == ITEM_STRING)
		return is_wstring_field(field) ? decode_wstring(decoder, field) :
						 decode_string(decoder, field);
	if (topicdev_cdr_read_numbers(&decoder->reader, field->format.size, 1, number))
		return raise_value_error();
	return read_scalar(&field->format, number);
}

/* Numbers in the host's byte order are viewed in place, and the others are swapped into a copy. */
static PyObject *decode_numbers(struct decoder *decoder, const struct scalar_format *format,
				uint32_t count)
{
	struct topicdev_cdr_reader *reader = &decoder->reader, start = *reader;
	PyObject *copy;
	char *data;

	if (topicdev_cdr_read_numbers(reader, format->size, count, NULL))
		return raise_value_error();
	if (!reader->swapped || format->size == 1)
		return create_array_view(decoder->payload,
					 reader->body + reader->offset -
						 (size_t)count * format->size,
					 count, format);
	copy = allocate_array(count, format, &data);
	if (copy)
		topicdev_cdr_read_numbers(&start, format->size, count, data);
	return copy;
}

static PyObject *decode_list(struct decoder *decoder, const struct value_field *field,
			     uint32_t count)
{
	AUTO_DECREF PyObject *list = PyList_New(count);

	for (uint32_t i = 0; list && i < count; i++) {
		PyObject *item = decode_item(decoder, field);

		if (!item)
			return NULL;
		PyList_SET_ITEM(list, i, item);
	}
	return Py_XNewRef(list);
}

static PyObject *decode_field(struct decoder *decoder, const struct value_field *field)
{
	uint32_t count;

	if (is_scalar_field(field))
		return decode_item(decoder, field);
	if (topicdev_cdr_read_count(&decoder->reader, field->library_field, &count))
		return raise_value_error();
	if (field->item_kind == ITEM_NUMBER)
		return decode_numbers(decoder, &field->format, count);
	return decode_list(decoder, field, count);
}

static PyObject *decode_fields(struct decoder *decoder, const struct value_layout *layout)
{
	AUTO_DECREF PyObject *value = layout->class->tp_alloc(layout->class, 0);

	/* A type without fields occupies one byte. */
	if (value && !Py_SIZE(layout) && topicdev_cdr_read_numbers(&decoder->reader, 1, 1, NULL))
		return raise_value_error();
	for (Py_ssize_t i = 0; value && i < Py_SIZE(layout); i++) {
		const struct value_field *field = &layout->fields[i];
		PyObject *item = decode_field(decoder, field);

		if (!item) {
			add_field_context(field->name);
			return NULL;
		}
		*get_slot(value, field) = item;
	}
	return Py_XNewRef(value);
}

/* The caller must release @view, also after a failure. */
static int open_decoder(struct decoder *decoder, PyObject *payload, Py_buffer *view)
{
	decoder->payload = payload;
	if (PyObject_GetBuffer(payload, view, PyBUF_SIMPLE))
		return -1;
	if (!topicdev_cdr_open(&decoder->reader, view->buf, view->len))
		return 0;
	raise_value_error();
	return -1;
}

PyObject *decode_single_field(const struct value_field *field, PyObject *payload)
{
	AUTO_RELEASE Py_buffer view = {};
	struct decoder decoder;

	return open_decoder(&decoder, payload, &view) ? NULL : decode_field(&decoder, field);
}

static PyObject *decode_value(PyObject *module UNUSED, PyObject *const *args, Py_ssize_t arg_count)
{
	AUTO_RELEASE Py_buffer view = {};
	struct decoder decoder;

	if (arg_count != 2 || !Py_IS_TYPE(args[0], &value_layout_type))
		return PyErr_Format(PyExc_TypeError, "expected a ValueLayout and a payload");
	if (open_decoder(&decoder, args[1], &view))
		return NULL;
	/* As in ROS 2, bytes after the last field are ignored. */
	return decode_fields(&decoder, (struct value_layout *)args[0]);
}

PyMethodDef value_decode_functions[] = {
	{ "decode_value", AS_METHOD(decode_value), METH_FASTCALL, NULL },
	{},
};
