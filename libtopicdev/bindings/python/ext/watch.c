// SPDX-License-Identifier: MIT
#include "watch.h"

#include "arguments.h"
#include "discovery.h"
#include "handle.h"
#include "records.h"

struct watch_call {
	struct topicdev_watch *watch;
	struct topicdev_event event;
};

static int get_watch_fd(struct handle *handle)
{
	return topicdev_watch_fd(handle->library_handle);
}

static void close_watch(struct handle *handle)
{
	topicdev_watch_close(handle->library_handle);
}

static const struct handle_ops watch_ops = {
	.size = sizeof(struct handle),
	.get_fd = get_watch_fd,
	.close = close_watch,
};

static PyObject *watch_open(PyObject *self, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle = references ? handle_create(&watch_ops) : NULL;
	struct topicdev_filter filter = {};
	struct topicdev_watch *watch;
	int result;

	if (!handle || parse_filter(args, references, &filter))
		return NULL;
	result = topicdev_watch_open(&watch, &filter);
	handle->library_handle = watch;
	handle->needs_polling = true;
	return handle_install(self, handle, result);
}

static int call_watch_next(void *context, int64_t timeout_ns)
{
	struct watch_call *call = context;

	return topicdev_watch_next(call->watch, &call->event, timeout_ns);
}

PyDoc_STRVAR(receive_doc, "receive($self, /, timeout=None)\n--\n\n"
			  "Return the next Event, waiting for one if necessary.\n\n"
			  "Args:\n"
			  "    " DOC_TIMEOUT "\n\n"
			  "Raises:\n"
			  "    TimeoutError: No event occurred in time.\n"
			  "    " DOC_CLOSED_ERROR);

static PyObject *watch_receive(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
			       PyObject *keywords)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct watch_call call = {};
	int64_t timeout_ns;

	if (!handle || unpack_timeout(args, arg_count, keywords, &timeout_ns))
		return NULL;
	call.watch = handle->library_handle;
	if (call_blocking(call_watch_next, &call, handle, timeout_ns) < 0)
		return NULL;
	return build_event(&call.event);
}

static PyMethodDef methods[] = {
	{ "_open", watch_open, METH_VARARGS, NULL },
	{ "receive", AS_METHOD(watch_receive), METH_FASTCALL_KEYWORDS, receive_doc },
	{},
};

PyTypeObject watch_type = {
	STATIC_TYPE("topicdev._native.Watch"),
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
