// SPDX-License-Identifier: MIT
#include "schema.h"

#include "errors.h"
#include "records.h"
#include "scalar.h"

struct schema {
	PyObject ob_base;
	struct topicdev_schema *library_schema;
};

static struct topicdev_schema *get_schema(PyObject *self)
{
	return ((struct schema *)self)->library_schema;
}

const struct topicdev_definition *schema_get_definition(PyObject *self, Py_ssize_t index)
{
	const struct topicdev_definition *definition =
		topicdev_schema_definition(get_schema(self), index);

	if (!definition)
		PyErr_Format(PyExc_IndexError, "the schema has no definition %zd", index);
	return definition;
}

/* Invalid text or data is a ValueError. Other failures, such as a missing file, are OSErrors. */
static PyObject *raise_schema_error(int error)
{
	return error == -EINVAL || error == -EBADMSG ? raise_value_error() : raise_os_error(error);
}

/* Takes ownership of @schema. Raises instead if @parse_result is a negative errno. */
static PyObject *wrap_schema(int parse_result, struct topicdev_schema *schema)
{
	struct schema *self;

	if (parse_result < 0)
		return raise_schema_error(parse_result);
	self = PyObject_New(struct schema, &schema_type);
	if (self)
		self->library_schema = schema;
	else
		topicdev_schema_free(schema);
	return (PyObject *)self;
}

static PyObject *parse_schema(PyObject *module UNUSED, PyObject *args)
{
	struct topicdev_schema *schema = NULL;
	const char *name, *text;
	Py_ssize_t size;
	int result;

	if (!PyArg_ParseTuple(args, "ss#", &name, &text, &size))
		return NULL;
	result = topicdev_schema_parse(name, text, size, &schema);
	return wrap_schema(result, schema);
}

/* Returns a tuple of the request schema and the reply schema. */
static PyObject *load_service(const char *path, const char *package, const char *const *directories)
{
	struct topicdev_schema *request = NULL, *reply = NULL;
	int result = topicdev_schema_load_service(path, package, directories, &request, &reply);
	AUTO_DECREF PyObject *first = wrap_schema(result, request);

	if (first)
		return Py_BuildValue("ON", first, wrap_schema(result, reply));
	topicdev_schema_free(reply);
	return NULL;
}

static PyObject *load_message(const char *path, const char *package, const char *const *directories)
{
	struct topicdev_schema *schema = NULL;
	int result = topicdev_schema_load(path, package, directories, &schema);

	return wrap_schema(result, schema);
}

static PyObject *load_with_arguments(PyObject *args,
				     PyObject *(*load)(const char *path, const char *package,
						       const char *const *directories))
{
	PyObject *directory_tuple, *self = NULL;
	const char *path, *package;
	char **directories;
	Py_ssize_t count, i;

	if (!PyArg_ParseTuple(args, "yzO!", &path, &package, &PyTuple_Type, &directory_tuple))
		return NULL;
	count = PyTuple_GET_SIZE(directory_tuple);
	directories = PyMem_Calloc(count + 1, sizeof(*directories));
	if (!directories)
		return PyErr_NoMemory();
	for (i = 0; i < count; i++)
		if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(directory_tuple, i), &directories[i],
					    NULL))
			break;
	if (i == count)
		self = load(path, package, (const char *const *)directories);
	PyMem_Free(directories);
	return self;
}

static PyObject *load_schema(PyObject *module UNUSED, PyObject *args)
{
	return load_with_arguments(args, load_message);
}

static PyObject *load_service_schemas(PyObject *module UNUSED, PyObject *args)
{
	return load_with_arguments(args, load_service);
}

static PyObject *split_service_type(PyObject *module UNUSED, PyObject *args)
{
	struct topicdev_type type = {};

	if (!PyArg_ParseTuple(args, "ssy#", &type.name, &type.encoding, &type.schema,
			      &type.schema_size))
		return NULL;
	return build_service_types(&type);
}

PyMethodDef schema_functions[] = {
	{ "load_service_schemas", load_service_schemas, METH_VARARGS, NULL },
	{ "split_service_type", split_service_type, METH_VARARGS, NULL },
	{ "parse_schema", parse_schema, METH_VARARGS, NULL },
	{ "load_schema", load_schema, METH_VARARGS, NULL },
	{},
};

static void schema_dealloc(PyObject *self)
{
	topicdev_schema_free(get_schema(self));
	PyObject_Free(self);
}

static PyObject *schema_create_type(PyObject *self, PyObject *args)
{
	const struct topicdev_schema *schema = get_schema(self);
	struct topicdev_type type;
	const char *encoding;
	int result;

	if (!PyArg_ParseTuple(args, "z", &encoding))
		return NULL;
	if (!encoding)
		encoding = topicdev_schema_root(schema)->size ? TOPICDEV_ENCODING_STRUCT :
								TOPICDEV_ENCODING_CDR;
	result = topicdev_schema_type(schema, encoding, &type);
	return result < 0 ? raise_schema_error(result) : build_type(&type);
}

static PyObject *build_literal(enum topicdev_kind kind, const struct topicdev_literal *literal)
{
	switch (kind) {
	case TOPICDEV_KIND_BOOL:
		return PyBool_FromLong(literal->bits != 0);
	case TOPICDEV_KIND_UINT64:
		return PyLong_FromUnsignedLongLong(literal->bits);
	case TOPICDEV_KIND_FLOAT32:
	case TOPICDEV_KIND_FLOAT64:
		return PyFloat_FromDouble(literal->real);
	case TOPICDEV_KIND_STRING:
	case TOPICDEV_KIND_WSTRING:
		return build_text(literal->text);
	default:
		return PyLong_FromLongLong((int64_t)literal->bits);
	}
}

/* Returns the tuple of build_item(@container, index) for each index below @count. */
static PyObject *build_tuple(PyObject *(*build_item)(const void *container, size_t index),
			     const void *container, size_t count)
{
	AUTO_DECREF PyObject *tuple = PyTuple_New(count);

	for (size_t i = 0; tuple && i < count; i++) {
		PyObject *item = build_item(container, i);

		if (!item || PyTuple_SetItem(tuple, i, item))
			return NULL;
	}
	return Py_XNewRef(tuple);
}

/* _native.pyi documents the tuples that this and the next two functions return. */
static PyObject *build_field_description(const void *definition, size_t index)
{
	static const char *const shapes[] = { "scalar", "array", "sequence" };
	const struct topicdev_field *field =
		&((const struct topicdev_definition *)definition)->fields[index];

	return Py_BuildValue("(szCsIIII)", field->name, field->nested ? field->nested->name : NULL,
			     get_format_character(field->kind), shapes[field->shape], field->length,
			     field->item_size, field->offset, field->items_offset);
}

static PyObject *build_constant(const void *definition, size_t index)
{
	const struct topicdev_constant *constant =
		&((const struct topicdev_definition *)definition)->constants[index];

	return Py_BuildValue("(sN)", constant->name,
			     build_literal(constant->kind, &constant->value));
}

static PyObject *build_definition(const void *schema, size_t index)
{
	const struct topicdev_definition *definition = topicdev_schema_definition(schema, index);

	return Py_BuildValue(
		"(sIKNN)", definition->name, definition->size, (unsigned long long)definition->hash,
		build_tuple(build_field_description, definition, definition->field_count),
		build_tuple(build_constant, definition, definition->constant_count));
}

static PyObject *schema_get_definitions(PyObject *self, PyObject *args UNUSED)
{
	const struct topicdev_schema *schema = get_schema(self);
	size_t count = 0;

	while (topicdev_schema_definition(schema, count))
		count++;
	return build_tuple(build_definition, schema, count);
}

/* Returns the bytes of the definition at an index, with every field set to its default. */
static PyObject *schema_pack_defaults(PyObject *self, PyObject *args)
{
	const struct topicdev_definition *definition;
	AUTO_DECREF PyObject *bytes = NULL;
	Py_ssize_t index;
	int result;

	if (!PyArg_ParseTuple(args, "n", &index))
		return NULL;
	definition = schema_get_definition(self, index);
	if (!definition)
		return NULL;
	bytes = PyBytes_FromStringAndSize(NULL, definition->size);
	if (!bytes)
		return NULL;
	result = topicdev_struct_init(definition, PyBytes_AS_STRING(bytes), definition->size);
	return result < 0 ? raise_schema_error(result) : Py_NewRef(bytes);
}

/* Returns a bytearray with the output of @convert for the buffer @input. */
static PyObject *
convert_buffer(const struct topicdev_schema *schema, PyObject *input, size_t capacity,
	       int (*convert)(const struct topicdev_schema *schema, const void *input, size_t size,
			      void *output, size_t capacity))
{
	AUTO_DECREF PyObject *output = PyByteArray_FromStringAndSize(NULL, capacity);
	AUTO_RELEASE Py_buffer view = {};
	int size;

	if (!output || PyObject_GetBuffer(input, &view, PyBUF_SIMPLE))
		return NULL;
	size = convert(schema, view.buf, view.len, PyByteArray_AsString(output), capacity);
	if (size < 0)
		return raise_schema_error(size);
	return PyByteArray_Resize(output, size) ? NULL : Py_NewRef(output);
}

static PyObject *schema_encode_cdr(PyObject *self, PyObject *value)
{
	const struct topicdev_schema *schema = get_schema(self);

	return convert_buffer(schema, value, topicdev_cdr_size_max(schema), topicdev_struct_to_cdr);
}

static PyObject *schema_decode_cdr(PyObject *self, PyObject *cdr)
{
	const struct topicdev_schema *schema = get_schema(self);

	return convert_buffer(schema, cdr, topicdev_schema_root(schema)->size,
			      topicdev_cdr_to_struct);
}

static PyObject *schema_get_text(PyObject *self, PyObject *args UNUSED)
{
	return PyBytes_FromString(topicdev_schema_text(get_schema(self)));
}

static PyMethodDef methods[] = {
	{ "get_text", schema_get_text, METH_NOARGS, NULL },
	{ "create_type", schema_create_type, METH_VARARGS, NULL },
	{ "get_definitions", schema_get_definitions, METH_NOARGS, NULL },
	{ "pack_defaults", schema_pack_defaults, METH_VARARGS, NULL },
	{ "encode_cdr", schema_encode_cdr, METH_O, NULL },
	{ "decode_cdr", schema_decode_cdr, METH_O, NULL },
	{},
};

PyTypeObject schema_type = {
	STATIC_TYPE("topicdev._native.Schema"),
	.tp_basicsize = sizeof(struct schema),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = schema_dealloc,
	.tp_methods = methods,
};
