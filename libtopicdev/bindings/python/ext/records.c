// SPDX-License-Identifier: MIT
#include "records.h"

#include <topicdev/service.h>

#include "errors.h"

#define FIELDS_OF struct topicdev_type
const struct field type_fields[] = {
	FIELD(name),
	FIELD(encoding),
	FIELD_WITH_KIND(schema, FIELD_SCHEMA),
	FIELD(schema_name),
	FIELD(hash),
	FIELD(size),
	FIELD(alignment),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_status
static const struct field status_fields[] = {
	FIELD(id),
	FIELD(topic_id),
	FIELD(name),
	FIELD(node),
	FIELD_WITH_KIND(role, FIELD_ROLE),
	FIELD_WITH_KIND(state, FIELD_STATE),
	FIELD(error),
	FIELD(conflict),
	FIELD(pid),
	FIELD(uid),
	FIELD(held),
	FIELD(enabled),
	FIELD(last_activity_ns),
	FIELD(published),
	FIELD(overflowed),
	FIELD(offered),
	FIELD(received),
	FIELD(queued),
	FIELD(rejected),
	FIELD(dropped),
	FIELD(overwritten),
	FIELD(pinned_bytes),
	FIELD(max_bytes),
	FIELD_WITH_KIND(policy, FIELD_POLICY),
	FIELD(depth),
	FIELD(peak),
	FIELD(max_held),
	FIELD(passive),
	FIELD(weak),
	FIELD(full),
	FIELD(oldest_queued_ns),
	FIELD(group_id),
	FIELD(group),
	FIELD(client),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_peers
static const struct field peers_fields[] = {
	FIELD(present), FIELD(joined), FIELD(left), FIELD(died), {},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_topic
static const struct field topic_fields[] = {
	FIELD(domain),
	FIELD(name),
	FIELD(id),
	FIELD_WITH_KIND(type, FIELD_TYPE),
	FIELD(ceiling),
	FIELD(max_size),
	FIELD(history),
	FIELD(loans),
	FIELD(owner),
	FIELD(group),
	FIELD(mode),
	FIELD(multi_publisher),
	FIELD(allow_blocking),
	FIELD_WITH_KIND(clock, FIELD_CLOCK),
	FIELD(publishers),
	FIELD(subscribers),
	FIELD(passive),
	FIELD(waiting),
	FIELD(messages),
	FIELD(bytes),
	FIELD(last_publish_ns),
	FIELD(pool_bytes),
	FIELD(service),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_event
static const struct field event_fields[] = {
	FIELD_WITH_KIND(kind, FIELD_EVENT_KIND),
	FIELD_WITH_KIND(role, FIELD_ROLE),
	FIELD(topic_id),
	FIELD(endpoint_id),
	FIELD(domain),
	FIELD(topic),
	{},
};

#undef FIELDS_OF
#define FIELDS_OF struct topicdev_limits
static const struct field limits_fields[] = {
	FIELD(abi_version), FIELD(max_size),
	FIELD(max_depth),   FIELD(max_history),
	FIELD(max_topics),  FIELD(max_endpoints),
	FIELD(max_watches), FIELD(quota),
	FIELD(quota_used),  {},
};

/* A dataclass of the package. import_class() sets @class and @field_names on first use. */
struct record_class {
	const char *name;
	const struct field *fields;
	PyTypeObject *class;
	PyObject *field_names;
};

/* Names are arbitrary bytes, like file names, so invalid UTF-8 is preserved as surrogates. */
PyObject *build_text(const char *text)
{
	return PyUnicode_DecodeUTF8(text ?: "", text ? strlen(text) : 0, "surrogateescape");
}

/* @name is NULL for an enumeration value that the library does not know. */
static PyObject *build_enum_name(const char *name)
{
	return build_text(name ?: "unknown");
}

static PyObject *build_field(const struct field *field, const void *record)
{
	const void *value = (const char *)record + field->offset;
	const struct topicdev_type *type = record;

	switch (field->kind) {
	case FIELD_BOOL:
		return PyBool_FromLong(*(const bool *)value);
	case FIELD_INT32:
		return PyLong_FromLong(*(const int32_t *)value);
	case FIELD_UINT32:
		return PyLong_FromUnsignedLong(*(const uint32_t *)value);
	case FIELD_UINT64:
		return PyLong_FromUnsignedLongLong(*(const uint64_t *)value);
	case FIELD_STRING_POINTER:
		return build_text(*(const char *const *)value);
	case FIELD_CHAR_ARRAY:
		return build_text(value);
	case FIELD_ROLE:
		return build_enum_name(topicdev_role_name(*(const enum topicdev_role *)value));
	case FIELD_STATE:
		return build_enum_name(topicdev_state_name(*(const enum topicdev_state *)value));
	case FIELD_EVENT_KIND:
		return build_enum_name(
			topicdev_event_kind_name(*(const enum topicdev_event_kind *)value));
	case FIELD_POLICY:
		return build_enum_name(topicdev_policy_name(*(const enum topicdev_policy *)value));
	case FIELD_CLOCK:
		return build_text(topicdev_clock_name(*(const enum topicdev_clock *)value));
	case FIELD_SCHEMA:
		return PyBytes_FromStringAndSize(type->schema,
						 type->schema ? type->schema_size : 0);
	case FIELD_TYPE:
		return build_type(value);
	default:
		Py_UNREACHABLE();
	}
}

static int import_class(struct record_class *record_class)
{
	AUTO_DECREF PyObject *package = PyImport_ImportModule("topicdev");
	AUTO_DECREF PyObject *class =
		package ? PyObject_GetAttrString(package, record_class->name) : NULL;
	AUTO_DECREF PyObject *names = class ? PyList_New(0) : NULL;

	if (!names)
		return -1;
	if (!PyType_Check(class)) {
		PyErr_Format(PyExc_TypeError, "topicdev.%s is not a class", record_class->name);
		return -1;
	}
	for (const struct field *field = record_class->fields; field->name; field++)
		if (append_new_item(names, PyUnicode_InternFromString(field->name)))
			return -1;
	Py_XSETREF(record_class->field_names, Py_NewRef(names));
	Py_XSETREF(record_class->class, (PyTypeObject *)Py_NewRef(class));
	return 0;
}

/* Sets the attributes directly: the __init__() of a frozen dataclass takes ten times as long. */
static PyObject *build_record(struct record_class *record_class, const void *record)
{
	AUTO_DECREF PyObject *object = NULL;

	if (record_class->class || !import_class(record_class))
		object = PyType_GenericNew(record_class->class, NULL, NULL);
	for (size_t i = 0; object && record_class->fields[i].name; i++) {
		AUTO_DECREF PyObject *value = build_field(&record_class->fields[i], record);
		PyObject *name = PyList_GET_ITEM(record_class->field_names, i);

		if (!value || PyObject_GenericSetAttr(object, name, value))
			return NULL;
	}
	return Py_XNewRef(object);
}

PyObject *build_type(const struct topicdev_type *type)
{
	static struct record_class class = { .name = "Type", .fields = type_fields };

	return build_record(&class, type);
}

PyObject *build_service_types(const struct topicdev_type *type)
{
	struct topicdev_type request_type, reply_type;
	int error = topicdev_split_service_type(type, &request_type, &reply_type);
	AUTO_DECREF PyObject *request = error ? raise_value_error() : build_type(&request_type);

	return request ? Py_BuildValue("ON", request, build_type(&reply_type)) : NULL;
}

PyObject *build_status(const struct topicdev_status *status)
{
	static struct record_class class = { .name = "Status", .fields = status_fields };

	return build_record(&class, status);
}

PyObject *build_peers(const struct topicdev_peers *peers)
{
	static struct record_class class = { .name = "Peers", .fields = peers_fields };

	return build_record(&class, peers);
}

PyObject *build_topic(const struct topicdev_topic *topic)
{
	static struct record_class class = { .name = "Topic", .fields = topic_fields };

	return build_record(&class, topic);
}

PyObject *build_event(const struct topicdev_event *event)
{
	static struct record_class class = { .name = "Event", .fields = event_fields };

	return build_record(&class, event);
}

PyObject *build_limits(const struct topicdev_limits *limits)
{
	static struct record_class class = { .name = "Limits", .fields = limits_fields };

	return build_record(&class, limits);
}

PyObject *consume_topic(int describe_result, struct topicdev_topic *topic)
{
	PyObject *object;

	if (describe_result < 0)
		return raise_os_error(describe_result);
	object = build_topic(topic);
	free(topic);
	return object;
}
