// SPDX-License-Identifier: MIT
#include "discovery.h"

#include "arguments.h"
#include "handle.h"
#include "records.h"

struct topic_address {
	const char *name;
	const char *domain;
};

int parse_filter(PyObject *tuple, PyObject *references, struct topicdev_filter *filter)
{
	PyObject *prefix, *domain;
	int all_domains;

	if (!PyArg_ParseTuple(tuple, "UOp", &prefix, &domain, &all_domains))
		return -1;
	filter->all_domains = all_domains;
	return parse_text(prefix, references, &filter->prefix) ?:
		       parse_text(domain, references, &filter->domain);
}

/* Parses a tuple (name, domain). */
static int parse_address(PyObject *tuple, PyObject *references, struct topic_address *address)
{
	PyObject *name, *domain;

	if (!PyArg_ParseTuple(tuple, "UO", &name, &domain))
		return -1;
	return parse_text(name, references, &address->name) ?:
		       parse_text(domain, references, &address->domain);
}

static PyObject *list_topics(PyObject *module UNUSED, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	struct topicdev_filter filter = {};
	struct topicdev_topic *topics;
	PyObject *list;
	int count;

	if (!references || parse_filter(args, references, &filter))
		return NULL;
	count = topicdev_list(&filter, &topics);
	list = count < 0 ? raise_os_error(count) : PyList_New(0);
	for (int i = 0; list && i < count; i++)
		if (append_new_item(list, build_topic(&topics[i])))
			Py_CLEAR(list);
	free(topics);
	return list;
}

static PyObject *list_endpoints(PyObject *module UNUSED, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	struct topic_address address = {};
	struct topicdev_status *endpoints;
	PyObject *list;
	int count;

	if (!references || parse_address(args, references, &address))
		return NULL;
	count = topicdev_endpoints(address.domain, address.name, &endpoints);
	list = count < 0 ? raise_os_error(count) : PyList_New(0);
	for (int i = 0; list && i < count; i++)
		if (append_new_item(list, build_status(&endpoints[i])))
			Py_CLEAR(list);
	free(endpoints);
	return list;
}

static PyObject *describe_topic(PyObject *module UNUSED, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	struct topic_address address = {};
	struct topicdev_topic *topic;
	int result;

	if (!references || parse_address(args, references, &address))
		return NULL;
	result = topicdev_describe(address.domain, address.name, &topic);
	return consume_topic(result, topic);
}

static int call_wait_topic(void *context, int64_t timeout_ns)
{
	const struct topic_address *address = context;

	return topicdev_wait_topic(address->domain, address->name, timeout_ns);
}

static PyObject *wait_for_topic(PyObject *module UNUSED, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	struct topic_address address = {};
	int64_t timeout_ns;
	PyObject *tuple;

	if (!references ||
	    !PyArg_ParseTuple(args, "O!O&", &PyTuple_Type, &tuple, convert_timeout, &timeout_ns) ||
	    parse_address(tuple, references, &address) ||
	    call_blocking(call_wait_topic, &address, NULL, timeout_ns) < 0)
		return NULL;
	Py_RETURN_NONE;
}

PyDoc_STRVAR(limits_doc,
	     "limits($module, /)\n--\n\n"
	     "Return the Limits of the loaded kernel module.\n\n"
	     "Raises:\n"
	     "    OSError: The module is not loaded, not accessible or not compatible.");

static PyObject *get_limits(PyObject *module UNUSED, PyObject *args UNUSED)
{
	struct topicdev_limits limits;
	int error = topicdev_get_limits(&limits);

	return error ? raise_os_error(error) : build_limits(&limits);
}

static PyObject *get_canonical_name(PyObject *module UNUSED, PyObject *topic)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	const char *name = NULL;

	if (!references || parse_text(topic, references, &name))
		return NULL;
	return build_text(topicdev_canonical_name(name));
}

PyMethodDef discovery_functions[] = {
	{ "get_canonical_name", get_canonical_name, METH_O, NULL },
	{ "list_topics", list_topics, METH_VARARGS, NULL },
	{ "list_endpoints", list_endpoints, METH_VARARGS, NULL },
	{ "describe_topic", describe_topic, METH_VARARGS, NULL },
	{ "wait_for_topic", wait_for_topic, METH_VARARGS, NULL },
	{ "limits", get_limits, METH_NOARGS, limits_doc },
	{},
};
