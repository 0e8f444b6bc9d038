// SPDX-License-Identifier: MIT
#include "client.h"

#include "arguments.h"
#include "message.h"
#include "options.h"
#include "records.h"
#include "service_payload.h"

#define DEFAULT_MAX_HELD 64

struct py_client {
	struct py_subscriber replies; /* the handle, the reply type and the held replies */
	struct encoder encoder;
	PyObject *request_type;
};

struct synchronous_call {
	struct topicdev_client *client;
	const struct topicdev_outgoing *request;
	const struct topicdev_message *reply;
	uint64_t id;
	bool is_attempted;
	int result;
};

struct outcome_wait {
	struct topicdev_client *client;
	struct topicdev_outcome outcome;
};

static void shut_down_client(struct handle *handle)
{
	topicdev_client_shutdown(handle->library_handle);
}

static void close_client(struct handle *handle)
{
	struct py_client *client = (struct py_client *)handle;

	topicdev_client_close(handle->library_handle);
	encoder_clear(&client->encoder);
	Py_XDECREF(client->request_type);
	Py_XDECREF(client->replies.type);
}

DEFINE_ENDPOINT_OPS(client, .shut_down = shut_down_client, .close = close_client);

/* @types is a tuple of the request Type and the reply Type. */
static int set_types(struct py_client *client, PyObject *types)
{
	PyObject *request_type, *reply_type;

	if (!PyArg_ParseTuple(types, "OO", &request_type, &reply_type) ||
	    encoder_configure(&client->encoder, request_type))
		return -1;
	Py_XSETREF(client->request_type, Py_NewRef(request_type));
	Py_XSETREF(client->replies.type, Py_NewRef(reply_type));
	return 0;
}

static PyObject *client_open(PyObject *self, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle = references ? handle_create(&client_ops.handle_ops) : NULL;
	struct py_client *client = (struct py_client *)handle;
	struct topicdev_client_options options = {};
	struct topicdev_client *library_client;
	PyObject *service, *dict, *types;
	const char *service_name = NULL;
	int is_type_declared, result;

	if (!handle ||
	    !PyArg_ParseTuple(args, "UO!O!p", &service, &PyDict_Type, &dict, &PyTuple_Type, &types,
			      &is_type_declared) ||
	    parse_text(service, references, &service_name) ||
	    parse_client_options(dict, references, &options) || set_types(client, types))
		return NULL;
	options.max_held = options.max_held ?: DEFAULT_MAX_HELD;
	client->replies.max_held = options.max_held;
	client->replies.is_type_declared = is_type_declared;
	result = topicdev_client_open(&library_client, service_name, &options);
	handle->library_handle = library_client;
	return handle_install(self, handle, result);
}

/* For a client without declared types: takes those of the service that it is attached to. */
static int adopt_service_types(struct py_client *client)
{
	struct topicdev_client *library_client = client->replies.handle.library_handle;
	AUTO_DECREF PyObject *types = NULL;
	struct topicdev_status status;
	struct topicdev_topic *topic;
	uint64_t topic_id;
	int error = topicdev_client_status(library_client, &status);

	if (!error && (!status.topic_id || status.topic_id == client->replies.topic_id))
		return 0;
	error = error ?: topicdev_client_topic(library_client, &topic);
	if (error) {
		raise_os_error(error);
		return -1;
	}
	topic_id = topic->id;
	types = build_service_types(&topic->type);
	free(topic);
	if (!types || set_types(client, types))
		return -1;
	client->replies.topic_id = topic_id;
	return 0;
}

/* Takes ownership of @reply. The first reply of a new service has a new maximum of server ids. */
static inline PyObject *wrap_reply(struct py_client *client, const struct topicdev_message *reply)
{
	if (!client->replies.is_type_declared &&
	    reply->publisher > client->replies.max_publisher_id) {
		if (adopt_service_types(client)) {
			topicdev_release(reply);
			return NULL;
		}
		client->replies.max_publisher_id = reply->publisher;
	}
	return message_wrap_reply(&client->replies, reply);
}

static int wait_for_server(void *client, int64_t timeout_ns)
{
	return topicdev_wait_server(client, timeout_ns);
}

/* A call may wait for the first server only if it can be encoded without that server's types. */
static int wait_for_first_server(void *client, int64_t timeout_ns)
{
	int result = topicdev_wait_server(client, timeout_ns);

	return result == -EAGAIN || result == -ETIMEDOUT ? -ECONNREFUSED : result;
}

/* Updates the types that come from the service. Subtracts the time of a wait from *@timeout_ns. */
static __attribute__((noinline)) int load_request_type(struct py_client *client,
						       int64_t *timeout_ns)
{
	struct handle *handle = &client->replies.handle;
	/* This attaches the client to a service that has replaced the previous one. */
	int server_count = topicdev_wait_server(handle->library_handle, 0);
	uint64_t start_ns;

	if (adopt_service_types(client))
		return -1;
	if (server_count > 0 || client->replies.topic_id)
		return 0;
	start_ns = topicdev_now_ns();
	if (call_blocking(wait_for_first_server, handle->library_handle, handle, *timeout_ns) < 0)
		return -1;
	if (*timeout_ns > 0)
		*timeout_ns = Py_MAX(*timeout_ns - (int64_t)(topicdev_now_ns() - start_ns), 1);
	return adopt_service_types(client);
}

static inline bool needs_service_types(const struct py_client *client, PyObject *value)
{
	return !client->replies.is_type_declared && !PyBytes_Check(value) &&
	       !PyByteArray_Check(value) && !PyMemoryView_Check(value) &&
	       !Py_IS_TYPE(value, &loan_type);
}

/* As set_service_payload(). Waits for the service's types for at most *@timeout_ns. */
static inline PyObject *set_request_payload(PyObject *self, struct py_client *client,
					    PyObject *value, int64_t *timeout_ns,
					    struct service_payload *payload)
{
	if (needs_service_types(client, value) && load_request_type(client, timeout_ns))
		return NULL;
	return set_service_payload(&client->encoder, value, self, payload);
}

static int call_and_wait(void *context, int64_t timeout_ns)
{
	struct synchronous_call *call = context;

	call->is_attempted = true;
	call->result =
		topicdev_call_interruptible(call->client, call->request->data, call->request->size,
					    &call->reply, timeout_ns, &call->id);
	return call->result;
}

PyDoc_STRVAR(call_doc,
	     "call($self, /, value, timeout=None)\n--\n\n"
	     "Send a request to one server, and return its reply as a Message.\n\n"
	     "A client that has never had a server waits for the first one. An exception from a\n"
	     "signal handler, such as KeyboardInterrupt, cancels the call.\n\n"
	     "Args:\n"
	     "    value: A buffer, a value of the request type, or a Loan from loan().\n"
	     "    timeout: The time limit, in seconds or as a timedelta. None has no limit.\n\n"
	     "Raises:\n"
	     "    ServerError: The server reported an error.\n"
	     "    TimeoutError: A server took the request, but did not reply in time.\n"
	     "    ConnectionResetError: A server took the request, and then died or dropped it.\n"
	     "    ConnectionRefusedError: No server took the request, so it is safe to repeat.\n"
	     "    TypeError: value is neither a buffer nor a value of the request type.\n"
	     "    OSError: Another failure, such as EPROTOTYPE if the service has other types, or\n"
	     "        ENOBUFS if max_calls calls and loans exist.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *client_call(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
			     PyObject *keywords)
{
	static const char *const names[] = { "value", "timeout", NULL };
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct py_client *client = (struct py_client *)handle;
	AUTO_DECREF PyObject *payload_owner = NULL;
	struct service_payload payload;
	struct synchronous_call call = { .request = &payload.message };
	PyObject *values[2] = {};
	int64_t timeout_ns;

	if (!handle || unpack_arguments(args, arg_count, keywords, names, 1, values) ||
	    !convert_timeout(values[1], &timeout_ns))
		return NULL;
	payload_owner = set_request_payload(self, client, values[0], &timeout_ns, &payload);
	if (!payload_owner)
		return NULL;
	call.client = handle->library_handle;
	if (!call_blocking(call_and_wait, &call, handle, timeout_ns))
		return wrap_reply(client, call.reply);
	if (!call.is_attempted)
		topicdev_client_cancel_loan(call.client, (void *)payload.message.data);
	else if (call.result == -EINTR)
		topicdev_call_cancel(call.client, call.id);
	return NULL;
}

/* Returns the id of the call. The arguments are the value, the timeout and an integer token. */
static PyObject *client_start_call(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	AUTO_DECREF PyObject *payload_owner = NULL;
	int64_t timeout_ns, type_timeout_ns = 0;
	struct service_payload payload;
	PyThreadState *thread;
	unsigned long token;
	PyObject *value;
	uint64_t id;
	int result;

	if (!handle ||
	    !PyArg_ParseTuple(args, "OO&k", &value, convert_timeout, &timeout_ns, &token))
		return NULL;
	payload_owner = set_request_payload(self, (struct py_client *)handle, value,
					    &type_timeout_ns, &payload);
	if (!payload_owner)
		return NULL;
	thread = begin_copy(&payload);
	result = topicdev_call_start(handle->library_handle, payload.message.data,
				     payload.message.size, (void *)token, timeout_ns, &id);
	end_copy(thread);
	return result < 0 ? raise_os_error(result) : PyLong_FromUnsignedLongLong(id);
}

PyObject *build_outcome(struct handle *client, const struct topicdev_outcome *outcome)
{
	PyObject *result = outcome->error ? create_os_error(outcome->error) :
					    wrap_reply((struct py_client *)client, outcome->reply);

	/* The call must end even if its reply cannot be wrapped. */
	return Py_BuildValue("kN", (unsigned long)outcome->context, result ?: fetch_exception());
}

static int wait_for_outcome(void *context, int64_t timeout_ns)
{
	struct outcome_wait *wait = context;

	return topicdev_client_receive(wait->client, &wait->outcome, timeout_ns);
}

/* Returns the result of build_outcome(), or None if @timeout is 0 and no call has ended. */
static PyObject *client_receive_outcome(PyObject *self, PyObject *timeout)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct outcome_wait wait;
	int64_t timeout_ns;
	int result;

	if (!handle || !convert_timeout(timeout, &timeout_ns))
		return NULL;
	wait.client = handle->library_handle;
	result = wait_for_outcome(&wait, 0);
	if (result == -EAGAIN && !timeout_ns)
		Py_RETURN_NONE;
	if (result < 0 && result != -EAGAIN)
		return raise_os_error(result);
	if (result < 0)
		result = call_blocking(wait_for_outcome, &wait, handle, timeout_ns);
	if (result)
		return result < 0 ? NULL : build_outcome(handle, &wait.outcome);
	return handle->closed ? raise_closed_error() :
				PyErr_Format(PyExc_EOFError, "the client is shut down");
}

static PyObject *client_cancel_call(PyObject *self, PyObject *args)
{
	struct handle *handle = ((struct handle_object *)self)->handle;
	unsigned long long id;
	int result;

	if (!PyArg_ParseTuple(args, "K", &id))
		return NULL;
	result = handle ? topicdev_call_cancel(handle->library_handle, id) : 0;
	return check_result(result == -ENOENT ? 0 : result);
}

static void cancel_loan(struct handle *client, void *buffer)
{
	topicdev_client_cancel_loan(client->library_handle, buffer);
}

PyDoc_STRVAR(loan_doc,
	     "loan($self, /, size=None, initialize=None)\n--\n\n"
	     "Return a Loan for a request that the server reads in place.\n\n"
	     "Pass it as the value of a call, or use its commit().\n\n"
	     "Args:\n"
	     "    " DOC_SERVICE_LOAN_ARGUMENTS "\n"
	     "    OSError: size exceeds max_size, or a limit on calls or memory is reached.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *client_create_loan(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				    PyObject *keywords)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct service_loan loan = { .owner = self, .handle = handle, .cancel = cancel_loan };
	struct py_client *client = (struct py_client *)handle;
	struct loan_settings settings;
	int error;

	if (!handle || (!client->replies.is_type_declared && adopt_service_types(client)) ||
	    parse_loan_arguments(args, arg_count, keywords, &client->encoder, &settings))
		return NULL;
	loan.type = client->request_type;
	error = topicdev_client_borrow(handle->library_handle, settings.size, &loan.buffer);
	return error ? raise_os_error(error) : loan_create_for_service(&loan, &settings);
}

PyDoc_STRVAR(wait_server_doc,
	     "wait_server($self, /, timeout=None)\n--\n\n"
	     "Wait until the service has a server, and return the number of servers.\n\n"
	     "Args:\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Raises:\n"
	     "    TimeoutError: No server appeared in time.\n"
	     "    OSError: The service has refused the client, for example with EPROTOTYPE.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *client_wait_server(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				    PyObject *keywords)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int64_t timeout_ns;
	int server_count;

	if (!handle || unpack_timeout(args, arg_count, keywords, &timeout_ns))
		return NULL;
	server_count = call_blocking(wait_for_server, handle->library_handle, handle, timeout_ns);
	return server_count < 0 ? NULL : PyLong_FromLong(server_count);
}

PyDoc_STRVAR(shutdown_doc, "shutdown($self, /)\n--\n\n"
			   "End all calls with ECANCELED. Later calls raise BrokenPipeError.\n\n"
			   "Raises:\n"
			   "    " DOC_CLOSED_ERROR);

static PyObject *client_shut_down(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? check_result(topicdev_client_shutdown(handle->library_handle)) : NULL;
}

static PyObject *client_get_peer_fd(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int fd;

	if (!handle)
		return NULL;
	fd = topicdev_client_peer_fd(handle->library_handle);
	return fd < 0 ? raise_os_error(fd) : PyLong_FromLong(fd);
}

PyDoc_STRVAR(peer_fileno_doc,
	     "peer_fileno($self, /)\n--\n\n"
	     "Return a file descriptor that reports POLLPRI after the servers have changed.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *client_get_types(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct py_client *client = (struct py_client *)handle;

	if (!handle || (!client->replies.is_type_declared && adopt_service_types(client)))
		return NULL;
	return PyTuple_Pack(2, client->request_type, client->replies.type);
}

/* Returns whether the value can be encoded only after the first server has appeared. */
static PyObject *client_needs_first_server(PyObject *self, PyObject *value)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct py_client *client = (struct py_client *)handle;

	if (!handle)
		return NULL;
	if (client->replies.topic_id || !needs_service_types(client, value))
		Py_RETURN_FALSE;
	return adopt_service_types(client) ? NULL : PyBool_FromLong(!client->replies.topic_id);
}

static PyMethodDef methods[] = {
	{ "_open", client_open, METH_VARARGS, NULL },
	{ "call", AS_METHOD(client_call), METH_FASTCALL_KEYWORDS, call_doc },
	{ "_commit_loan", AS_METHOD(client_call), METH_FASTCALL_KEYWORDS, NULL },
	{ "_start_call", client_start_call, METH_VARARGS, NULL },
	{ "_receive_outcome", client_receive_outcome, METH_O, NULL },
	{ "_cancel_call", client_cancel_call, METH_VARARGS, NULL },
	{ "_get_types", client_get_types, METH_NOARGS, NULL },
	{ "_needs_first_server", client_needs_first_server, METH_O, NULL },
	{ "loan", AS_METHOD(client_create_loan), METH_FASTCALL_KEYWORDS, loan_doc },
	{ "wait_server", AS_METHOD(client_wait_server), METH_FASTCALL_KEYWORDS, wait_server_doc },
	{ "shutdown", client_shut_down, METH_NOARGS, shutdown_doc },
	{ "peer_fileno", client_get_peer_fd, METH_NOARGS, peer_fileno_doc },
	{},
};

PyTypeObject client_type = {
	STATIC_TYPE("topicdev._native.Client"),
	.tp_base = &endpoint_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
