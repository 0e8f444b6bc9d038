// SPDX-License-Identifier: MIT
#include "options.h"

#include <topicdev/qos.h>

#include "arguments.h"
#include "clock.h"
#include "errors.h"
#include "records.h"

#define FIELDS_OF struct topicdev_qos
static const struct field qos_fields[] = {
	FIELD(depth), FIELD(keep_all), FIELD(reliable), FIELD(durable), {},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_publisher_options
static const struct field publisher_fields[] = {
	FIELD(domain),
	FIELD(name),
	FIELD(node),
	FIELD_WITH_KIND(type, FIELD_TYPE_POINTER),
	FIELD_WITH_KIND(group, FIELD_ACCOUNT),
	FIELD(ceiling),
	FIELD(max_size),
	FIELD(history),
	FIELD(loans),
	FIELD_WITH_KIND(mode, FIELD_MODE),
	FIELD(multi_publisher),
	FIELD(allow_blocking),
	FIELD(replace),
	FIELD(withheld),
	FIELD_WITH_KIND(clock, FIELD_CLOCK),
	FIELD(wait_rejecting),
	FIELD(wait_active),
	FIELD(weak),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_subscriber_options
static const struct field subscriber_fields[] = {
	FIELD(domain),
	FIELD(name),
	FIELD(node),
	FIELD_WITH_KIND(type, FIELD_TYPE_POINTER),
	FIELD_WITH_KIND(owner, FIELD_ACCOUNT),
	FIELD(max_bytes),
	{ "spin", offsetof(FIELDS_OF, spin_ns), FIELD_DURATION },
	FIELD_WITH_KIND(policy, FIELD_POLICY),
	FIELD(depth),
	FIELD(max_held),
	FIELD(min_depth),
	FIELD(history),
	FIELD(passive),
	FIELD(one_shot),
	FIELD(follow),
	FIELD(convert),
	FIELD(weak),
	FIELD(queue_group),
	FIELD(dmabufs),
	FIELD(append_planes),
	FIELD(max_frames),
	{},
};

#define SERVICE_FIELDS                                             \
	FIELD(domain), FIELD(name), FIELD(node),                   \
		FIELD_WITH_KIND(request_type, FIELD_TYPE_POINTER), \
		FIELD_WITH_KIND(reply_type, FIELD_TYPE_POINTER), FIELD(max_size), FIELD(weak)

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_client_options
static const struct field client_fields[] = {
	SERVICE_FIELDS,
	FIELD_WITH_KIND(owner, FIELD_ACCOUNT),
	FIELD(max_calls),
	FIELD(max_held),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_server_options
static const struct field server_fields[] = {
	SERVICE_FIELDS,
	FIELD_WITH_KIND(group, FIELD_ACCOUNT),
	FIELD_WITH_KIND(mode, FIELD_MODE),
	FIELD(replace),
	FIELD(withheld),
	{},
};

static int parse_account(PyObject *object, PyObject *references, const char **text)
{
	AUTO_DECREF PyObject *name =
		PyLong_Check(object) ? PyObject_Str(object) : Py_NewRef(object);

	return name ? parse_text(name, references, text) : -1;
}

static int parse_unsigned(const struct field *field, PyObject *object, void *destination)
{
	uint64_t maximum = field->kind == FIELD_UINT64 ? UINT64_MAX :
			   field->kind == FIELD_UINT8  ? UINT8_MAX :
							 UINT32_MAX;
	uint64_t value;
	AUTO_DECREF PyObject *integer = PyNumber_Index(object);

	if (!integer) {
		PyErr_Format(PyExc_TypeError, "%s must be an int, not %R", field->name, object);
		return -1;
	}
	value = PyLong_AsUnsignedLongLong(integer);
	if (PyErr_Occurred() || value > maximum) {
		PyErr_Format(PyExc_ValueError, "%s is out of range: %R", field->name, object);
		return -1;
	}
	if (field->kind == FIELD_MODE && !value)
		value = TOPICDEV_MODE_NONE;
	if (field->kind == FIELD_UINT64)
		*(uint64_t *)destination = value;
	else if (field->kind == FIELD_UINT8)
		*(uint8_t *)destination = value;
	else
		*(uint32_t *)destination = value;
	return 0;
}

static int parse_policy(PyObject *object, PyObject *references, enum topicdev_policy *policy)
{
	const char *name = NULL;
	int result;

	if (parse_text(object, references, &name))
		return -1;
	result = topicdev_policy_from_name(name);
	if (result < 0) {
		raise_value_error();
		return -1;
	}
	*policy = result;
	return 0;
}

static int parse_schema(PyObject *object, PyObject *references, struct topicdev_type *type)
{
	Py_ssize_t size;

	if (parse_bytes(object, references, (const char **)&type->schema, &size))
		return -1;
	type->schema_size = size;
	return 0;
}

static int parse_type(PyObject *object, PyObject *references, const struct topicdev_type **result);

static int parse_field(const struct field *field, PyObject *object, PyObject *references,
		       void *record)
{
	void *destination = (char *)record + field->offset;
	int is_true;

	if (Py_IsNone(object))
		return 0;
	switch (field->kind) {
	case FIELD_BOOL:
		is_true = PyObject_IsTrue(object);
		*(bool *)destination = is_true;
		return is_true < 0 ? -1 : 0;
	case FIELD_UINT8:
	case FIELD_UINT32:
	case FIELD_UINT64:
	case FIELD_MODE:
		return parse_unsigned(field, object, destination);
	case FIELD_DURATION:
		return convert_duration(object, destination) ? 0 : -1;
	case FIELD_STRING_POINTER:
		return parse_text(object, references, destination);
	case FIELD_ACCOUNT:
		return parse_account(object, references, destination);
	case FIELD_POLICY:
		return parse_policy(object, references, destination);
	case FIELD_CLOCK:
		return convert_clock(object, destination) ? 0 : -1;
	case FIELD_SCHEMA:
		return parse_schema(object, references, record);
	case FIELD_TYPE_POINTER:
		return parse_type(object, references, destination);
	default:
		Py_UNREACHABLE();
	}
}

/* Fills @record from the attributes of @object. */
static int parse_attributes(PyObject *object, const struct field *fields, PyObject *references,
			    void *record)
{
	for (const struct field *field = fields; field->name; field++) {
		AUTO_DECREF PyObject *value = PyObject_GetAttrString(object, field->name);

		if (!value || parse_field(field, value, references, record))
			return -1;
	}
	return 0;
}

static int parse_type(PyObject *object, PyObject *references, const struct topicdev_type **result)
{
	AUTO_DECREF PyObject *storage = PyByteArray_FromStringAndSize(NULL, sizeof(**result));
	struct topicdev_type *type;
	int error;

	if (!storage || PyList_Append(references, storage))
		return -1;
	type = memset(PyByteArray_AsString(storage), 0, sizeof(*type));
	if (parse_attributes(object, type_fields, references, type))
		return -1;
	if (type->schema_name && !*type->schema_name)
		type->schema_name = NULL;
	error = type->hash ? 0 : topicdev_type_complete(type);
	if (error) {
		raise_os_error(error);
		return -1;
	}
	*result = type;
	return 0;
}

/* Returns 1 after filling @qos from the "qos" keyword, or 0 if that keyword is missing or None. */
static int parse_qos(PyObject *dict, PyObject *references, struct topicdev_qos *qos)
{
	PyObject *object = PyDict_GetItemString(dict, "qos");
	const struct topicdev_qos *preset;
	const char *name = NULL;

	if (!object || Py_IsNone(object))
		return 0;
	if (!PyUnicode_Check(object))
		return parse_attributes(object, qos_fields, references, qos) ?: 1;
	if (parse_text(object, references, &name))
		return -1;
	preset = topicdev_qos_preset(name);
	if (!preset) {
		raise_value_error();
		return -1;
	}
	*qos = *preset;
	return 1;
}

/* With @skips_qos, the caller has applied "qos" first, so that the other keywords override it. */
static int parse_keywords(PyObject *dict, const struct field *fields, bool skips_qos,
			  PyObject *references, void *options)
{
	PyObject *key, *value;

	for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
		const struct field *field = fields;
		const char *name = PyUnicode_AsUTF8(key);

		if (!name)
			return -1;
		if (skips_qos && !strcmp(name, "qos"))
			continue;
		while (field->name && strcmp(field->name, name))
			field++;
		if (!field->name) {
			PyErr_Format(PyExc_TypeError, "unknown option %R", key);
			return -1;
		}
		if (parse_field(field, value, references, options))
			return -1;
	}
	return 0;
}

int parse_publisher_options(PyObject *dict, PyObject *references,
			    struct topicdev_publisher_options *options)
{
	struct topicdev_qos qos = {};
	int has_qos = parse_qos(dict, references, &qos);

	if (has_qos > 0)
		topicdev_qos_publisher(&qos, options);
	return has_qos < 0 ? -1 : parse_keywords(dict, publisher_fields, true, references, options);
}

int parse_subscriber_options(PyObject *dict, PyObject *references,
			     struct topicdev_subscriber_options *options)
{
	struct topicdev_qos qos = {};
	int has_qos = parse_qos(dict, references, &qos);

	/* The decoder needs no alignment, and this lets the library map a frame instead of copying. */
	options->unaligned_frames = true;
	if (has_qos > 0)
		topicdev_qos_subscriber(&qos, options);
	return has_qos < 0 ? -1 :
			     parse_keywords(dict, subscriber_fields, true, references, options);
}

int parse_client_options(PyObject *dict, PyObject *references,
			 struct topicdev_client_options *options)
{
	return parse_keywords(dict, client_fields, false, references, options);
}

int parse_server_options(PyObject *dict, PyObject *references,
			 struct topicdev_server_options *options)
{
	return parse_keywords(dict, server_fields, false, references, options);
}
