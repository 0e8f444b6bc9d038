// SPDX-License-Identifier: MIT
#include "handle.h"

#define POLL_INTERVAL_NS (NS_PER_S / 10)

struct handle *handle_create(const struct handle_ops *ops)
{
	struct handle *handle = PyMem_Calloc(1, ops->size);

	if (!handle) {
		PyErr_NoMemory();
		return NULL;
	}
	handle->ops = ops;
	handle->reference_count = 1;
	return handle;
}

void handle_free(struct handle *handle)
{
	handle->ops->close(handle);
	PyMem_Free(handle);
}

void handle_close(struct handle *handle)
{
	handle->closed = true;
	if (handle->reference_count > 1 && handle->ops->shut_down)
		handle->ops->shut_down(handle);
	handle_put(handle);
}

PyObject *handle_install(PyObject *object, struct handle *handle, int open_result)
{
	struct handle_object *self = (struct handle_object *)object;

	if (open_result < 0)
		return raise_os_error(open_result);
	if (self->handle)
		return PyErr_Format(PyExc_RuntimeError, "the object is already open");
	self->handle = handle_get(handle);
	Py_RETURN_NONE;
}

PyObject *require_open(PyObject *object)
{
	return ((struct handle_object *)object)->handle ? Py_NewRef(object) : raise_closed_error();
}

/* Fails if a signal handler raises an exception or if @handle is closed. */
static int check_interruption(const struct handle *handle)
{
	if (PyErr_CheckSignals())
		return -1;
	if (handle && handle->closed) {
		raise_closed_error();
		return -1;
	}
	return 0;
}

int call_blocking(blocking_function *function, void *context, struct handle *handle,
		  int64_t timeout_ns)
{
	uint64_t deadline_ns = timeout_ns > 0 ? topicdev_now_ns() + timeout_ns : 0;

	while (!check_interruption(handle)) {
		bool is_polling = handle && handle->needs_polling &&
				  (timeout_ns < 0 || timeout_ns > POLL_INTERVAL_NS);
		PyThreadState *thread = PyEval_SaveThread();
		int result = function(context, is_polling ? POLL_INTERVAL_NS : timeout_ns);

		PyEval_RestoreThread(thread);
		if (result >= 0)
			return result;
		if (result != -EINTR && !(is_polling && result == -ETIMEDOUT) &&
		    !(handle && handle->closed)) {
			raise_os_error(result == -EAGAIN ? -ETIMEDOUT : result);
			break;
		}
		if (deadline_ns)
			timeout_ns = Py_MAX((int64_t)(deadline_ns - topicdev_now_ns()), 1);
	}
	return -1;
}

PyDoc_STRVAR(close_doc, "close($self, /)\n--\n\n"
			"Close the object. Calls that are blocked on it raise ClosedError.\n\n"
			"Closing a closed object has no effect. Received messages remain valid.");

static PyObject *handle_object_close(PyObject *object, PyObject *args UNUSED)
{
	struct handle_object *self = (struct handle_object *)object;
	struct handle *handle = self->handle;

	self->handle = NULL;
	if (handle && !self->is_borrowed)
		handle_close(handle);
	else
		handle_put(handle);
	Py_RETURN_NONE;
}

PyDoc_STRVAR(fileno_doc, "fileno($self, /)\n--\n\n"
			 "Return the file descriptor, for use with poll() or an event loop.\n\n"
			 "Raises:\n"
			 "    " DOC_CLOSED_ERROR);

static PyObject *handle_object_get_fd(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int fd;

	if (!handle)
		return NULL;
	fd = handle->ops->get_fd(handle);
	return fd < 0 ? raise_os_error(fd) : PyLong_FromLong(fd);
}

/* Returns an object that keeps the descriptor and the mappings of @self open after its close(). */
static PyObject *handle_object_borrow(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct handle_object *borrower;

	borrower = handle ? PyObject_New(struct handle_object, &handle_type) : NULL;
	if (borrower) {
		borrower->handle = handle_get(handle);
		borrower->is_borrowed = true;
	}
	return (PyObject *)borrower;
}

static PyObject *handle_object_enter(PyObject *self, PyObject *args UNUSED)
{
	return require_open(self);
}

static PyObject *handle_object_exit(PyObject *self, PyObject *args UNUSED)
{
	return PyObject_CallMethod(self, "close", NULL);
}

static PyObject *handle_object_is_closed(PyObject *self, void *closure UNUSED)
{
	return PyBool_FromLong(!((struct handle_object *)self)->handle);
}

static void handle_object_dealloc(PyObject *self)
{
	Py_DECREF(handle_object_close(self, NULL));
	Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = {
	{ "close", handle_object_close, METH_NOARGS, close_doc },
	{ "fileno", handle_object_get_fd, METH_NOARGS, fileno_doc },
	{ "_borrow_handle", handle_object_borrow, METH_NOARGS, NULL },
	{ "__enter__", handle_object_enter, METH_NOARGS, NULL },
	{ "__exit__", handle_object_exit, METH_VARARGS, NULL },
	{},
};

static PyGetSetDef properties[] = {
	{ .name = "closed", .get = handle_object_is_closed, .doc = "True after close()." },
	{},
};

PyTypeObject handle_type = {
	STATIC_TYPE("topicdev._native.Handle"),
	.tp_basicsize = sizeof(struct handle_object),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = PyType_GenericNew,
	.tp_dealloc = handle_object_dealloc,
	.tp_methods = methods,
	.tp_getset = properties,
};
