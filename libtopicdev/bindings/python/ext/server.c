// SPDX-License-Identifier: MIT
#include "server.h"

#include "arguments.h"
#include "options.h"
#include "records.h"
#include "request.h"

#define DOC_RECEIVE_ERRORS                                                             \
	"EOFError: The server is shut down, or its service was replaced.\n"            \
	"    OSError: With ENOBUFS if 1024 requests are open, or ENOTCONN while the\n" \
	"        service is not offered.\n"                                            \
	"    " DOC_CLOSED_ERROR

/* A Request can keep the handle open indefinitely, but its caller must not wait for that. */
static void shut_down_server(struct handle *handle)
{
	topicdev_server_shutdown(handle->library_handle);
	drop_open_requests((struct py_server *)handle);
}

static void close_server(struct handle *handle)
{
	struct py_server *server = (struct py_server *)handle;

	topicdev_server_close(handle->library_handle);
	encoder_clear(&server->encoder);
	Py_XDECREF(server->request_class);
	Py_XDECREF(server->request_type);
	Py_XDECREF(server->reply_type);
}

DEFINE_ENDPOINT_OPS(server, .shut_down = shut_down_server, .close = close_server);

static PyObject *describe_service_types(struct topicdev_server *server)
{
	struct topicdev_topic *topic;
	int error = topicdev_server_topic(server, &topic);
	PyObject *types = error ? raise_os_error(error) : build_service_types(&topic->type);

	if (!error)
		free(topic);
	return types;
}

/* @declared_types is a tuple of the request Type and the reply Type, or None for the service's. */
static int set_types(struct py_server *server, PyObject *declared_types)
{
	AUTO_DECREF PyObject *types = PyTuple_Check(declared_types) ?
					      Py_NewRef(declared_types) :
					      describe_service_types(server->handle.library_handle);
	PyObject *request, *reply;

	if (!types || !PyArg_ParseTuple(types, "OO", &request, &reply))
		return -1;
	server->request_type = Py_NewRef(request);
	server->reply_type = Py_NewRef(reply);
	return encoder_configure(&server->encoder, reply);
}

/* Returns the tuple of the request Type and the reply Type. */
static PyObject *server_open(PyObject *self, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0), *installed = NULL;
	AUTO_PUT struct handle *handle = references ? handle_create(&server_ops.handle_ops) : NULL;
	struct py_server *server = (struct py_server *)handle;
	PyObject *service, *dict, *declared_types;
	struct topicdev_server_options options = {};
	struct topicdev_server *library_server;
	const char *service_name = NULL;
	PyTypeObject *request_class;
	int result;

	if (!handle ||
	    !PyArg_ParseTuple(args, "UO!OO!", &service, &PyDict_Type, &dict, &declared_types,
			      &PyType_Type, &request_class) ||
	    parse_text(service, references, &service_name) ||
	    parse_server_options(dict, references, &options))
		return NULL;
	if (!PyType_IsSubtype(request_class, &request_type))
		return PyErr_Format(PyExc_TypeError, "%R is not a Request class", request_class);
	server->request_class = (PyTypeObject *)Py_NewRef(request_class);
	result = topicdev_server_open(&library_server, service_name, &options);
	handle->library_handle = library_server;
	if (!result && set_types(server, declared_types))
		return NULL;
	installed = handle_install(self, handle, result);
	return installed ? PyTuple_Pack(2, server->request_type, server->reply_type) : NULL;
}

PyDoc_STRVAR(receive_doc, "receive($self, /, timeout=None)\n--\n\n"
			  "Return the next Request, waiting for one if necessary.\n\n"
			  "Args:\n"
			  "    " DOC_TIMEOUT "\n\n"
			  "Raises:\n"
			  "    TimeoutError: No request arrived in time.\n"
			  "    " DOC_RECEIVE_ERRORS);

static PyObject *server_receive(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				PyObject *keywords)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int64_t timeout_ns;

	if (!handle || unpack_timeout(args, arg_count, keywords, &timeout_ns))
		return NULL;
	return receive_request((struct py_server *)handle, timeout_ns);
}

PyDoc_STRVAR(try_receive_doc, "try_receive($self, /)\n--\n\n"
			      "Return the next Request, or None if none is queued.\n\n"
			      "Raises:\n"
			      "    " DOC_RECEIVE_ERRORS);

static PyObject *server_try_receive(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? try_receive_request((struct py_server *)handle) : NULL;
}

static PyObject *server_iternext(PyObject *self)
{
	PyObject *request = server_receive(self, NULL, 0, NULL);

	if (!request && PyErr_ExceptionMatches(PyExc_EOFError))
		PyErr_Clear();
	return request;
}

PyDoc_STRVAR(shutdown_doc,
	     "shutdown($self, /)\n--\n\n"
	     "Stop taking requests permanently. Open requests can still be answered.\n\n"
	     "Blocked and later receive calls raise EOFError, and serve() returns.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *server_shut_down(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? check_result(topicdev_server_shutdown(handle->library_handle)) : NULL;
}

PyDoc_STRVAR(set_offered_doc,
	     "set_offered($self, offered, /)\n--\n\n"
	     "Stop or resume offering the service. Open requests can still be answered.\n\n"
	     "Args:\n"
	     "    offered: While False, clients do not count this server.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *server_set_offered(PyObject *self, PyObject *value)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int offered = handle ? PyObject_IsTrue(value) : -1;

	if (offered < 0)
		return NULL;
	return check_result(topicdev_server_set_offered(handle->library_handle, offered));
}

static PyMethodDef methods[] = {
	{ "_open", server_open, METH_VARARGS, NULL },
	{ "receive", AS_METHOD(server_receive), METH_FASTCALL_KEYWORDS, receive_doc },
	{ "try_receive", server_try_receive, METH_NOARGS, try_receive_doc },
	{ "shutdown", server_shut_down, METH_NOARGS, shutdown_doc },
	{ "set_offered", server_set_offered, METH_O, set_offered_doc },
	{},
};

PyTypeObject server_type = {
	STATIC_TYPE("topicdev._native.Server"),
	.tp_base = &endpoint_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_iter = require_open,
	.tp_iternext = server_iternext,
	.tp_methods = methods,
};
