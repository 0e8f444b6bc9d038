// SPDX-License-Identifier: MIT
#include "publisher.h"

#include "arguments.h"
#include "dmabuf.h"
#include "loan.h"
#include "options.h"
#include "publish.h"

static void shut_down_publisher(struct handle *handle)
{
	topicdev_publisher_shutdown(handle->library_handle);
}

static void close_publisher(struct handle *handle)
{
	topicdev_publisher_close(handle->library_handle);
	encoder_clear(&((struct py_publisher *)handle)->encoder);
}

DEFINE_ENDPOINT_OPS(publisher, .shut_down = shut_down_publisher, .close = close_publisher);

PyObject *open_publisher(PyObject *self, PyObject *topic, PyObject *dict,
			 struct topicdev_publisher_options *options)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle =
		references ? handle_create(&publisher_ops.handle_ops) : NULL;
	struct topicdev_publisher *publisher;
	const char *topic_name = NULL;
	int result;

	if (!handle || parse_text(topic, references, &topic_name) ||
	    parse_publisher_options(dict, references, options))
		return NULL;
	result = topicdev_publisher_open(&publisher, topic_name, options);
	handle->library_handle = publisher;
	return handle_install(self, handle, result);
}

static PyObject *publisher_open(PyObject *self, PyObject *args)
{
	struct topicdev_publisher_options options = {};
	PyObject *topic, *dict;

	if (!PyArg_ParseTuple(args, "UO!", &topic, &PyDict_Type, &dict))
		return NULL;
	return open_publisher(self, topic, dict, &options);
}

static PyObject *publisher_configure_type(PyObject *self, PyObject *type)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct py_publisher *publisher = (struct py_publisher *)handle;

	if (!handle || (!publisher->encoder.encode && encoder_configure(&publisher->encoder, type)))
		return NULL;
	Py_RETURN_NONE;
}

PyDoc_STRVAR(
	publish_doc,
	"publish($self, /, value, timeout=None, source_time_ns=0, dmabufs=None, array=None)\n"
	"--\n\n"
	"Publish one message and return a Result.\n\n"
	"The call waits only for subscribers with the policy 'block'. If it raises an\n"
	"exception, no subscriber has received the message.\n\n"
	"Args:\n"
	"    value: A buffer, which is copied, or a value of the topic's type.\n"
	"    " DOC_TIMEOUT "\n"
	"    " DOC_SOURCE_TIME "\n"
	"    dmabufs: From 1 to 4 planes, for which value is the metadata. Each is a DmaBuffer,\n"
	"        or a tuple (DmaBuffer, offset, size). Do not write to those buffers again\n"
	"        until reclaim_dmabufs() has returned them.\n"
	"    array: The name of the empty array in value whose contents are the planes, or ''\n"
	"        for none. The default is 'data', or else the only unbounded array of bytes.\n\n"
	"Raises:\n"
	"    TypeError: value is neither a buffer nor a value of the topic's type.\n"
	"    " DOC_PUBLISH_ERRORS);

PyDoc_STRVAR(publish_batch_doc,
	     "publish_batch($self, /, values, timeout=None, source_times_ns=None)\n--\n\n"
	     "Publish several messages in order and return their combined Result.\n\n"
	     "Every exception has the attribute `published`, the number of messages published.\n\n"
	     "Args:\n"
	     "    values: An iterable of up to 65536 values, each as for publish().\n"
	     "    " DOC_TIMEOUT "\n"
	     "    source_times_ns: An iterable with one source time for each value, or None.\n\n"
	     "Raises:\n"
	     "    TypeError: A value is neither a buffer nor a value of the topic's type.\n"
	     "    ValueError: source_times_ns and values differ in length.\n"
	     "    " DOC_PUBLISH_ERRORS);

PyDoc_STRVAR(
	loan_doc,
	"loan($self, /, size=None, initialize=None)\n--\n\n"
	"Return a Loan of shared memory, which subscribers read in place after the commit.\n\n"
	"Args:\n"
	"    size: The size in bytes. The default is the fixed size of the topic's type.\n"
	"    initialize: If True, the loan starts as zeros and the .msg defaults. If False, it\n"
	"        is uninitialized and may contain an earlier message. The default is True only\n"
	"        if the topic's type is a struct.\n\n"
	"Raises:\n"
	"    TypeError: size is omitted and the type has no fixed size.\n"
	"    ValueError: size is negative.\n"
	"    OSError: size exceeds max_size, or a limit on loans or memory is reached.\n"
	"    " DOC_CLOSED_ERROR);

static PyObject *publisher_create_loan(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				       PyObject *keywords)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct loan_settings settings;

	if (!handle || parse_loan_arguments(args, arg_count, keywords,
					    &((struct py_publisher *)handle)->encoder, &settings))
		return NULL;
	return loan_create(handle, &settings);
}

struct subscriber_wait {
	struct topicdev_publisher *publisher;
	int min_count;
};

static int wait_for_subscribers(void *context, int64_t timeout_ns)
{
	struct subscriber_wait *wait = context;

	return topicdev_wait_subscribers(wait->publisher, Py_MAX(wait->min_count, 0), timeout_ns);
}

PyDoc_STRVAR(wait_subscribers_doc,
	     "wait_subscribers($self, /, count=1, timeout=None)\n--\n\n"
	     "Wait for active subscribers and return the number that are attached.\n\n"
	     "Args:\n"
	     "    count: The minimum number of subscribers.\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Raises:\n"
	     "    TimeoutError: Fewer than count subscribers attached in time.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *publisher_wait_subscribers(PyObject *self, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "count", "timeout", NULL };
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct subscriber_wait wait = { .min_count = 1 };
	int64_t timeout_ns = TOPICDEV_FOREVER;
	int subscriber_count;

	if (!handle ||
	    !PyArg_ParseTupleAndKeywords(args, keywords, "|iO&:wait_subscribers", (char **)names,
					 &wait.min_count, convert_timeout, &timeout_ns))
		return NULL;
	wait.publisher = handle->library_handle;
	subscriber_count = call_blocking(wait_for_subscribers, &wait, handle, timeout_ns);
	return subscriber_count < 0 ? NULL : PyLong_FromLong(subscriber_count);
}

PyDoc_STRVAR(close_topic_doc,
	     "close_topic($self, /)\n--\n\n"
	     "Close the topic for all of its publishers and subscribers.\n\n"
	     "Subscribers receive their queued messages and then the end of the stream.\n\n"
	     "Raises:\n"
	     "    OSError: The publisher cannot close the topic.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *publisher_close_topic(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? check_result(topicdev_close_topic(handle->library_handle)) : NULL;
}

PyDoc_STRVAR(shutdown_doc,
	     "shutdown($self, /)\n--\n\n"
	     "Detach from the topic permanently, without closing the publisher or its loans.\n\n"
	     "Blocked and later publish calls raise BrokenPipeError. Subscribers stay attached\n"
	     "and wait for the next publisher.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *publisher_shut_down(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? check_result(topicdev_publisher_shutdown(handle->library_handle)) : NULL;
}

PyDoc_STRVAR(
	set_offered_doc,
	"set_offered($self, offered, /)\n--\n\n"
	"Stop or resume offering the topic.\n\n"
	"Args:\n"
	"    offered: While False, subscribers do not count this publisher, and publish calls\n"
	"        raise OSError with ENOTCONN.\n\n"
	"Raises:\n"
	"    " DOC_CLOSED_ERROR);

static PyObject *publisher_set_offered(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int offered;

	if (!handle || !PyArg_ParseTuple(args, "p:set_offered", &offered))
		return NULL;
	return check_result(topicdev_set_offered(handle->library_handle, offered));
}

PyDoc_STRVAR(skip_stalled_doc,
	     "skip_stalled($self, /)\n--\n\n"
	     "Stop waiting for the queues that are full now, for the option wait_rejecting.\n\n"
	     "Each of those queues rejects messages until its subscriber frees some space.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *publisher_skip_stalled(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	if (!handle)
		return NULL;
	return check_result(topicdev_publisher_skip_stalled(handle->library_handle));
}

PyDoc_STRVAR(populate_doc,
	     "populate($self, size, count, /)\n--\n\n"
	     "Allocate and map pool buffers now, so that their first use causes no page faults.\n\n"
	     "Args:\n"
	     "    size: The size of each buffer in bytes.\n"
	     "    count: The number of buffers.\n\n"
	     "Raises:\n"
	     "    ValueError: size or count is negative.\n"
	     "    OSError: The buffers exceed a limit of the topic or the user's quota.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *publisher_populate(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	PyThreadState *thread;
	Py_ssize_t size;
	int count, result;

	if (!handle || !PyArg_ParseTuple(args, "ni:populate", &size, &count))
		return NULL;
	if (size < 0 || count < 0)
		return PyErr_Format(PyExc_ValueError,
				    "size (%zd) and count (%d) must not be negative", size, count);
	thread = PyEval_SaveThread();
	result = topicdev_publisher_populate(handle->library_handle, size, count);
	PyEval_RestoreThread(thread);
	return check_result(result);
}

static PyMethodDef methods[] = {
	{ "_open", publisher_open, METH_VARARGS, NULL },
	{ "_configure_type", publisher_configure_type, METH_O, NULL },
	{ "_register_dmabuf", publisher_register_dmabuf, METH_O, NULL },
	{ "_unregister_dmabuf", publisher_unregister_dmabuf, METH_VARARGS, NULL },
	{ "_reclaim_dmabufs", publisher_reclaim_dmabufs, METH_O, NULL },
	{ "publish", AS_METHOD(publisher_publish), METH_FASTCALL_KEYWORDS, publish_doc },
	{ "publish_batch", AS_METHOD(publisher_publish_batch), METH_VARARGS_KEYWORDS,
	  publish_batch_doc },
	{ "loan", AS_METHOD(publisher_create_loan), METH_FASTCALL_KEYWORDS, loan_doc },
	{ "wait_subscribers", AS_METHOD(publisher_wait_subscribers), METH_VARARGS_KEYWORDS,
	  wait_subscribers_doc },
	{ "close_topic", publisher_close_topic, METH_NOARGS, close_topic_doc },
	{ "shutdown", publisher_shut_down, METH_NOARGS, shutdown_doc },
	{ "set_offered", publisher_set_offered, METH_VARARGS, set_offered_doc },
	{ "skip_stalled", publisher_skip_stalled, METH_NOARGS, skip_stalled_doc },
	{ "populate", publisher_populate, METH_VARARGS, populate_doc },
	{},
};

PyTypeObject publisher_type = {
	STATIC_TYPE("topicdev._native.Publisher"),
	.tp_base = &endpoint_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
