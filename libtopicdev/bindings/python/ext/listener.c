// SPDX-License-Identifier: MIT
#include "listener.h"

#include "arguments.h"
#include "discovery.h"
#include "options.h"
#include "subscriber.h"

struct py_listener {
	struct handle handle;
	bool subscribers_busy_poll;
	bool subscribers_join_group;
};

struct accept_call {
	struct topicdev_listener *listener;
	struct topicdev_subscriber *subscriber;
};

static int get_listener_fd(struct handle *handle)
{
	return topicdev_listener_fd(handle->library_handle);
}

static void close_listener(struct handle *handle)
{
	topicdev_listener_close(handle->library_handle);
}

static const struct handle_ops listener_ops = {
	.size = sizeof(struct py_listener),
	.get_fd = get_listener_fd,
	.close = close_listener,
};

static PyObject *listener_open(PyObject *self, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle = references ? handle_create(&listener_ops) : NULL;
	struct topicdev_subscriber_options options = {};
	struct topicdev_filter filter = {};
	struct topicdev_listener *listener;
	PyObject *filter_tuple, *dict;
	int backlog, result;

	if (!handle ||
	    !PyArg_ParseTuple(args, "O!iO!", &PyTuple_Type, &filter_tuple, &backlog, &PyDict_Type,
			      &dict) ||
	    parse_filter(filter_tuple, references, &filter) ||
	    parse_subscriber_options(dict, references, &options))
		return NULL;
	result = topicdev_listener_open(&listener, &filter, &options, backlog);
	handle->library_handle = listener;
	handle->needs_polling = true;
	((struct py_listener *)handle)->subscribers_busy_poll = options.spin_ns;
	((struct py_listener *)handle)->subscribers_join_group = options.queue_group;
	return handle_install(self, handle, result);
}

static int call_accept(void *context, int64_t timeout_ns)
{
	struct accept_call *call = context;

	return topicdev_accept(call->listener, &call->subscriber, timeout_ns);
}

/* Accepts the next subscriber, and installs it in the unopened Subscriber object in @args. */
static PyObject *listener_accept_into(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	AUTO_PUT struct handle *accepted =
		handle ? (struct handle *)subscriber_create(Py_None) : NULL;
	struct accept_call call = {};
	PyObject *subscriber;
	int64_t timeout_ns;

	if (!accepted || !PyArg_ParseTuple(args, "O!O&", &subscriber_type, &subscriber,
					   convert_timeout, &timeout_ns))
		return NULL;
	call.listener = handle->library_handle;
	if (call_blocking(call_accept, &call, handle, timeout_ns) < 0)
		return NULL;
	accepted->library_handle = call.subscriber;
	accepted->needs_polling = ((struct py_listener *)handle)->subscribers_busy_poll;
	((struct py_subscriber *)accepted)->is_group_member =
		((struct py_listener *)handle)->subscribers_join_group;
	return handle_install(subscriber, accepted, 0);
}

static PyMethodDef methods[] = {
	{ "_open", listener_open, METH_VARARGS, NULL },
	{ "_accept_into", listener_accept_into, METH_VARARGS, NULL },
	{},
};

PyTypeObject listener_type = {
	STATIC_TYPE("topicdev._native.Listener"),
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
