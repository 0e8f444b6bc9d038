// SPDX-License-Identifier: MIT
#include "request.h"

#include "arguments.h"
#include "interned.h"
#include "message.h"
#include "pool_region.h"
#include "service_payload.h"

/*
 * A program may keep a Request indefinitely, and one that is read in place counts towards
 * TOPICDEV_MAX_CALLS and the client's quota. Those beyond this number are copied.
 */
#define MAX_HELD_REQUESTS 64

#define DOC_ENDED_ERROR "ClosedError: The request has ended, or its server is closed."

struct request {
	PyObject ob_base;
	struct topicdev_request header;
	struct py_server *server;
	const struct topicdev_request *open; /* NULL after the request has ended */
	const struct topicdev_request *retained; /* for a payload in the pool or a loan, or NULL */
	PyObject *copy; /* owns the payload unless header.in_pool is set */
	struct pool_region region; /* registered if header.in_pool is set */
	struct request *next_open;
	struct request **previous_link;
	bool is_deferred;
};

struct server_call {
	struct topicdev_server *server;
	const struct topicdev_request *request; /* the one to reply to, and then the next one */
	const struct topicdev_outgoing *reply; /* NULL if there is none, or after it was sent */
};

static void retain_request(struct request *self)
{
	if (!self->retained)
		topicdev_request_retain(self->open);
	self->retained = self->open;
}

PyObject *request_wrap(struct py_server *server, const struct topicdev_request *request)
{
	PyTypeObject *class = server->request_class;
	struct request *self = (struct request *)class->tp_alloc(class, 0);

	if (!self) {
		topicdev_request_drop(request);
		return NULL;
	}
	self->header = *request;
	self->server = (struct py_server *)handle_get(&server->handle);
	self->open = request;
	self->next_open = server->open_requests;
	self->previous_link = &server->open_requests;
	if (self->next_open)
		self->next_open->previous_link = &self->next_open;
	server->open_requests = self;

	self->header.in_pool = request->in_pool && server->held_count < MAX_HELD_REQUESTS;
	if (self->header.in_pool) {
		retain_request(self);
		pool_region_register(&self->region, request->data, request->size);
		server->held_count++;
	} else {
		self->copy = PyBytes_FromStringAndSize(request->data, request->size);
		if (!self->copy) {
			Py_DECREF(self);
			return NULL;
		}
		self->header.data = PyBytes_AS_STRING(self->copy);
	}
	/* close() ran while this thread was receiving without the GIL. */
	if (server->handle.closed) {
		Py_DECREF(self);
		return raise_closed_error();
	}
	return (PyObject *)self;
}

/* Marks @self as ended. Returns the library request, which the caller must end; or NULL. */
static const struct topicdev_request *take_open_request(struct request *self)
{
	const struct topicdev_request *request = self->open;

	if (request) {
		self->open = NULL;
		*self->previous_link = self->next_open;
		if (self->next_open)
			self->next_open->previous_link = self->previous_link;
	}
	return request;
}

void drop_open_requests(struct py_server *server)
{
	while (server->open_requests)
		topicdev_request_drop(take_open_request(server->open_requests));
}

static void request_dealloc(PyObject *object)
{
	struct request *self = (struct request *)object;

	if (self->header.in_pool) {
		pool_region_unregister(&self->region);
		self->server->held_count--;
	}
	topicdev_request_release(self->retained);
	topicdev_request_drop(take_open_request(self));
	Py_XDECREF(self->copy);
	handle_put(&self->server->handle);
	Py_TYPE(self)->tp_free(self);
}

static int call_server(void *context, int64_t timeout_ns)
{
	struct server_call *call = context;
	const struct topicdev_outgoing *reply = call->reply;

	if (!reply)
		return topicdev_server_receive(call->server, &call->request, timeout_ns);
	call->reply = NULL;
	return topicdev_reply_and_receive(&call->request, reply->data, reply->size, timeout_ns);
}

static PyObject *raise_shut_down(const struct py_server *server)
{
	if (server->handle.closed)
		return raise_closed_error();
	return PyErr_Format(PyExc_EOFError, "the server is shut down, or its service was replaced");
}

static PyObject *wait_for_request(struct py_server *server, struct server_call *call,
				  int64_t timeout_ns)
{
	int result;

	call->server = server->handle.library_handle;
	result = call_blocking(call_server, call, &server->handle, timeout_ns);
	if (result > 0)
		return request_wrap(server, call->request);
	return result ? NULL : raise_shut_down(server);
}

PyObject *receive_request(struct py_server *server, int64_t timeout_ns)
{
	struct server_call call = {};

	return wait_for_request(server, &call, timeout_ns);
}

PyObject *try_receive_request(struct py_server *server)
{
	const struct topicdev_request *request;
	int result = topicdev_server_receive(server->handle.library_handle, &request, 0);

	if (result > 0)
		return request_wrap(server, request);
	if (result == -EAGAIN)
		Py_RETURN_NONE;
	return result ? raise_os_error(result) : raise_shut_down(server);
}

static int check_open(const struct request *self)
{
	if (self->open)
		return 0;
	PyErr_SetString(closed_error, self->server->handle.closed ?
					      "the server of the request is closed" :
					      "the request has already ended");
	return -1;
}

/* As set_service_payload(). It succeeds only if @self is still open after the encoding. */
static inline PyObject *set_reply_payload(struct request *self, PyObject *value,
					  struct service_payload *payload)
{
	AUTO_DECREF PyObject *owner = NULL;

	if (!check_open(self))
		owner = set_service_payload(&self->server->encoder, value, &self->ob_base, payload);
	return owner && !check_open(self) ? Py_NewRef(owner) : NULL;
}

static PyObject *build_reply_result(int result)
{
	return result < 0 ? raise_os_error(result) : PyBool_FromLong(!result);
}

PyDoc_STRVAR(reply_doc,
	     "reply($self, value, /)\n--\n\n"
	     "End the request with a reply. It never waits for the client.\n\n"
	     "Args:\n"
	     "    value: A buffer, a value of the reply type, or the Loan from loan().\n\n"
	     "Returns:\n"
	     "    True, or False if the caller had stopped waiting.\n\n"
	     "Raises:\n"
	     "    TypeError, ValueError: value is not valid for the type. The request stays open.\n"
	     "    OSError: The reply failed, for example with EMSGSIZE. The request has ended,\n"
	     "        and the caller gets a ServerError with the cause.\n"
	     "    " DOC_ENDED_ERROR);

static PyObject *request_reply(PyObject *object, PyObject *value)
{
	struct request *self = (struct request *)object;
	struct service_payload payload;
	AUTO_DECREF PyObject *payload_owner = set_reply_payload(self, value, &payload);
	const struct topicdev_request *request;
	PyThreadState *thread;
	int result;

	if (!payload_owner)
		return NULL;
	request = take_open_request(self);
	thread = begin_copy(&payload);
	result = topicdev_reply(request, payload.message.data, payload.message.size);
	end_copy(thread);
	return build_reply_result(result);
}

static PyObject *request_commit_loan(PyObject *self, PyObject *args)
{
	PyObject *loan, *timeout;

	/* A reply never waits, so every timeout is met. */
	return PyArg_ParseTuple(args, "OO", &loan, &timeout) ? request_reply(self, loan) : NULL;
}

PyDoc_STRVAR(reply_and_receive_doc,
	     "reply_and_receive($self, /, value, timeout=None)\n--\n\n"
	     "Reply, and return the server's next Request, in one system call.\n\n"
	     "`value`, `timeout` and the exceptions are those of reply() and Server.receive().");

static PyObject *request_reply_and_receive(PyObject *object, PyObject *const *args,
					   Py_ssize_t arg_count, PyObject *keywords)
{
	static const char *const names[] = { "value", "timeout", NULL };
	struct request *self = (struct request *)object;
	AUTO_DECREF PyObject *payload_owner = NULL;
	struct service_payload payload;
	struct server_call call = { .reply = &payload.message };
	PyObject *values[2] = {}, *next;
	int64_t timeout_ns;

	if (unpack_arguments(args, arg_count, keywords, names, 1, values) ||
	    !convert_timeout(values[1], &timeout_ns))
		return NULL;
	payload_owner = set_reply_payload(self, values[0], &payload);
	if (!payload_owner)
		return NULL;
	call.request = take_open_request(self);
	next = wait_for_request(self->server, &call, timeout_ns);
	/* A signal handler raised an exception before the system call. */
	if (call.reply)
		topicdev_reply(call.request, payload.message.data, payload.message.size);
	return next;
}

PyDoc_STRVAR(reply_error_doc,
	     "reply_error($self, text, /)\n--\n\n"
	     "End the request with an error, which the caller gets as a ServerError.\n\n"
	     "Args:\n"
	     "    text: The description of the error. It is truncated to 700 bytes of UTF-8.\n\n"
	     "Returns:\n"
	     "    True, or False if the caller had stopped waiting.\n\n"
	     "Raises:\n"
	     "    " DOC_ENDED_ERROR);

static PyObject *request_reply_error(PyObject *object, PyObject *text)
{
	struct request *self = (struct request *)object;
	AUTO_DECREF PyObject *bytes = NULL;

	if (!PyUnicode_Check(text))
		return PyErr_Format(PyExc_TypeError, "text must be a str, not %R", text);
	bytes = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
	if (!bytes || check_open(self))
		return NULL;
	return build_reply_result(
		topicdev_reply_error(take_open_request(self), PyBytes_AS_STRING(bytes)));
}

PyDoc_STRVAR(drop_doc,
	     "drop($self, /)\n--\n\n"
	     "End the request without a reply. This has no effect on a request that has ended.\n\n"
	     "The caller gets ConnectionResetError, or a ServerError if the request is read in\n"
	     "place or has a loan.");

static PyObject *request_drop(PyObject *self, PyObject *args UNUSED)
{
	topicdev_request_drop(take_open_request((struct request *)self));
	Py_RETURN_NONE;
}

PyDoc_STRVAR(defer_doc,
	     "defer($self, /)\n--\n\n"
	     "Keep the request open after its handler returns, in order to reply later.");

static PyObject *request_defer(PyObject *self, PyObject *args UNUSED)
{
	((struct request *)self)->is_deferred = true;
	Py_RETURN_NONE;
}

PyDoc_STRVAR(is_awaited_doc,
	     "is_awaited($self, /)\n--\n\n"
	     "Return whether the caller is still waiting for a reply.\n\n"
	     "It is False after a timeout, a cancellation, the client's death or a reply.");

static PyObject *request_is_awaited(PyObject *object, PyObject *args UNUSED)
{
	struct request *self = (struct request *)object;

	return PyBool_FromLong(self->open && topicdev_request_is_awaited(self->open));
}

PyDoc_STRVAR(loan_doc,
	     "loan($self, /, size=None, initialize=None)\n--\n\n"
	     "Return a Loan for a reply that the client reads in place. Committing it replies.\n\n"
	     "Args:\n"
	     "    " DOC_SERVICE_LOAN_ARGUMENTS "\n"
	     "    OSError: With EMSGSIZE if size exceeds max_size, EBUSY if the request has had a\n"
	     "        loan, or ECANCELED if the caller has stopped waiting.\n"
	     "    " DOC_ENDED_ERROR);

static PyObject *request_create_loan(PyObject *object, PyObject *const *args, Py_ssize_t arg_count,
				     PyObject *keywords)
{
	struct request *self = (struct request *)object;
	struct py_server *server = self->server;
	struct service_loan loan = { .owner = object,
				     .handle = &server->handle,
				     .type = server->reply_type };
	struct loan_settings settings;
	int error;

	if (parse_loan_arguments(args, arg_count, keywords, &server->encoder, &settings) ||
	    check_open(self))
		return NULL;
	error = topicdev_reply_borrow(self->open, settings.size, &loan.buffer);
	if (error)
		return raise_os_error(error);
	/* Views of the loan may outlive the end of the request. */
	retain_request(self);
	return loan_create_for_service(&loan, &settings);
}

static int request_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	const struct topicdev_request *header = &((struct request *)object)->header;

	return PyBuffer_FillInfo(view, object, (void *)header->data, header->size, true, flags);
}

static PyObject *request_get_data(PyObject *self, void *closure UNUSED)
{
	return PyMemoryView_FromObject(self);
}

static PyObject *request_get_type(PyObject *self, void *closure UNUSED)
{
	return Py_NewRef(((struct request *)self)->server->request_type);
}

static PyObject *request_get_reply_type(PyObject *self, void *closure UNUSED)
{
	return Py_NewRef(((struct request *)self)->server->reply_type);
}

static PyObject *request_get_value(PyObject *object, void *closure UNUSED)
{
	struct request *self = (struct request *)object;

	/* Views of a copy do not refer to @self, so they cannot keep an abandoned request open. */
	return PyObject_CallMethodOneArg(self->server->request_type, interned._decode,
					 self->copy ?: object);
}

static PyObject *request_is_open(PyObject *self, void *closure UNUSED)
{
	return PyBool_FromLong(((struct request *)self)->open != NULL);
}

PyDoc_STRVAR(tobytes_doc, "tobytes($self, /)\n--\n\nReturn the payload as bytes.");

static PyObject *request_copy_bytes(PyObject *object, PyObject *args UNUSED)
{
	struct request *self = (struct request *)object;

	return self->copy ? Py_NewRef(self->copy) : PyBytes_FromObject(object);
}

static PyObject *request_create_array(PyObject *object, PyObject *const *args, Py_ssize_t arg_count,
				      PyObject *keywords)
{
	struct request *self = (struct request *)object;

	return create_payload_array(object, self->server->request_type, args, arg_count, keywords);
}

#define HEADER_OFFSET(member) offsetof(struct request, header.member)

static PyMemberDef members[] = {
	{ "size", T_PYSSIZET, HEADER_OFFSET(size), READONLY, "The payload size in bytes." },
	{ "client", T_ULONGLONG, HEADER_OFFSET(client), READONLY,
	  "The endpoint id of the client." },
	{ "pid", T_INT, HEADER_OFFSET(pid), READONLY,
	  "The process that opened the client, or 0 if it is in another PID namespace." },
	{ "uid", T_UINT, HEADER_OFFSET(uid), READONLY, "The user that opened the client." },
	{ "call_time_ns", T_ULONGLONG, HEADER_OFFSET(call_time_ns), READONLY,
	  "The time of the call, on the clock of get_time_ns('monotonic')." },
	{ "deadline_ns", T_ULONGLONG, HEADER_OFFSET(deadline_ns), READONLY,
	  "The time at which the caller stops waiting, on the same clock, or 0 for never." },
	{ "in_place", T_BOOL, HEADER_OFFSET(in_pool), READONLY,
	  "True if the payload is read in memory that the client can still write." },
	{ "_is_deferred", T_BOOL, offsetof(struct request, is_deferred), READONLY, NULL },
	{},
};

static PyGetSetDef properties[] = {
	{ .name = "data",
	  .get = request_get_data,
	  .doc = "The payload, as a read-only memoryview." },
	{ .name = "value",
	  .get = request_get_value,
	  .doc = "The payload, decoded according to `type` on each access, as in a Message." },
	{ .name = "type", .get = request_get_type, .doc = "The Type that decodes the payload." },
	{ .name = "_loan_type", .get = request_get_reply_type },
	{ .name = "is_open", .get = request_is_open, .doc = "True until the request has ended." },
	{},
};

static PyMethodDef methods[] = {
	{ "reply", request_reply, METH_O, reply_doc },
	{ "reply_and_receive", AS_METHOD(request_reply_and_receive), METH_FASTCALL_KEYWORDS,
	  reply_and_receive_doc },
	{ "reply_error", request_reply_error, METH_O, reply_error_doc },
	{ "drop", request_drop, METH_NOARGS, drop_doc },
	{ "defer", request_defer, METH_NOARGS, defer_doc },
	{ "is_awaited", request_is_awaited, METH_NOARGS, is_awaited_doc },
	{ "loan", AS_METHOD(request_create_loan), METH_FASTCALL_KEYWORDS, loan_doc },
	{ "_commit_loan", request_commit_loan, METH_VARARGS, NULL },
	{ "tobytes", request_copy_bytes, METH_NOARGS, tobytes_doc },
	{ "array", AS_METHOD(request_create_array), METH_FASTCALL_KEYWORDS, payload_array_doc },
	{},
};

static PyBufferProcs buffer_procs = { .bf_getbuffer = request_get_buffer };

PyTypeObject request_type = {
	STATIC_TYPE("topicdev._native.Request"),
	.tp_basicsize = sizeof(struct request),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_dealloc = request_dealloc,
	.tp_as_buffer = &buffer_procs,
	.tp_members = members,
	.tp_getset = properties,
	.tp_methods = methods,
};
