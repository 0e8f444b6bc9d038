// SPDX-License-Identifier: MIT
#include "endpoint.h"

#include "records.h"

static const struct endpoint_ops *get_ops(const struct handle *handle)
{
	return (const struct endpoint_ops *)handle->ops;
}

PyDoc_STRVAR(get_peers_doc,
	     "get_peers($self, /)\n--\n\n"
	     "Return the Peers that count the endpoints of the other side, and clear POLLPRI.\n\n"
	     "Those are a publisher's active subscribers, a subscriber's publishers, a server's\n"
	     "clients or a client's servers.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *endpoint_get_peers(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct topicdev_peers peers;
	int result;

	if (!handle)
		return NULL;
	result = get_ops(handle)->get_peers(handle->library_handle, &peers);
	return result < 0 ? raise_os_error(result) : build_peers(&peers);
}

PyDoc_STRVAR(status_doc, "status($self, /)\n--\n\n"
			 "Return a Status with the state and the counters of this endpoint.\n\n"
			 "Raises:\n"
			 "    " DOC_CLOSED_ERROR);

static PyObject *endpoint_get_status(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct topicdev_status status;
	int result;

	if (!handle)
		return NULL;
	result = get_ops(handle)->get_status(handle->library_handle, &status);
	return result < 0 ? raise_os_error(result) : build_status(&status);
}

PyDoc_STRVAR(describe_doc,
	     "describe($self, /)\n--\n\n"
	     "Return a Topic with the contract, schema and counters of the topic or service.\n\n"
	     "For a subscriber, it is the topic that the messages come from, even if that topic\n"
	     "has ended. Topic.id is 0 until a subscriber or a client has attached.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *endpoint_describe_topic(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct topicdev_topic *topic;
	int result;

	if (!handle)
		return NULL;
	result = get_ops(handle)->get_topic(handle->library_handle, &topic);
	return consume_topic(result, topic);
}

static PyMethodDef methods[] = {
	{ "get_peers", endpoint_get_peers, METH_NOARGS, get_peers_doc },
	{ "status", endpoint_get_status, METH_NOARGS, status_doc },
	{ "describe", endpoint_describe_topic, METH_NOARGS, describe_doc },
	{},
};

PyTypeObject endpoint_type = {
	STATIC_TYPE("topicdev._native.Endpoint"),
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
