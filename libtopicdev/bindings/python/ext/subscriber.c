// SPDX-License-Identifier: MIT
#include "subscriber.h"

#include <topicdev/synchronous.h>

#include "arguments.h"
#include "message.h"
#include "options.h"
#include "records.h"

#define DEFAULT_BATCH_SIZE 256
#define STALL_CHECK_INTERVAL_NS (NS_PER_S / 2)

/* Marks a result of acquire_receiver() that is released when the variable goes out of scope. */
#define AUTO_RELEASE_RECEIVER __attribute__((cleanup(cleanup_receiver)))

#define DOC_RECEIVE_ERRORS                                                                            \
	"EOFError: The stream has ended and the queue is empty.\n"                                    \
	"    OSError: A topic refused the subscriber or, with EOVERFLOW, `lost` messages were\n"      \
	"        lost at the end of the stream. Each is raised once, and the call can be repeated.\n" \
	"    RuntimeError: Another thread or a node is receiving from this subscriber.\n"             \
	"    " DOC_CLOSED_ERROR
#define DOC_RECEIVE_TIMEOUT "TimeoutError: No message arrived in time."

struct receive_call {
	struct topicdev_subscriber *subscriber;
	const struct topicdev_message *message;
	int result;
};

static void shut_down_subscriber(struct handle *handle)
{
	const struct topicdev_message *message;

	topicdev_subscriber_shutdown(handle->library_handle);
	/* A Message can keep the handle open indefinitely, so free the queued messages now. */
	while (!((struct py_subscriber *)handle)->is_receiving &&
	       topicdev_receive(handle->library_handle, &message, 0) > 0)
		topicdev_release(message);
}

static void close_subscriber(struct handle *handle)
{
	topicdev_subscriber_close(handle->library_handle);
	Py_XDECREF(((struct py_subscriber *)handle)->type);
	Py_XDECREF(((struct py_subscriber *)handle)->deferred_exception);
}

DEFINE_ENDPOINT_OPS(subscriber, .shut_down = shut_down_subscriber, .close = close_subscriber);

struct py_subscriber *subscriber_create(PyObject *declared_type)
{
	struct py_subscriber *subscriber =
		(struct py_subscriber *)handle_create(&subscriber_ops.handle_ops);

	if (subscriber) {
		subscriber->type = Py_NewRef(declared_type);
		subscriber->is_type_declared = !Py_IsNone(declared_type);
	}
	return subscriber;
}

/* With the declaration in subscriber.h, this is an external definition that is also inlined. */
inline struct py_subscriber *acquire_receiver(PyObject *self)
{
	struct py_subscriber *subscriber = (struct py_subscriber *)get_open_handle(self);

	if (!subscriber)
		return NULL;
	if (subscriber->is_receiving) {
		PyErr_SetString(PyExc_RuntimeError,
				"another thread or a node is receiving from this subscriber");
		handle_put(&subscriber->handle);
		return NULL;
	}
	subscriber->is_receiving = true;
	return subscriber;
}

inline void release_receiver(struct py_subscriber *subscriber)
{
	if (subscriber) {
		subscriber->is_receiving = false;
		handle_put(&subscriber->handle);
	}
}

static inline void cleanup_receiver(struct py_subscriber **subscriber)
{
	release_receiver(*subscriber);
}

PyObject *open_subscriber(PyObject *self, PyObject *topic, PyObject *dict, PyObject *declared_type,
			  struct topicdev_subscriber_options *options)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle = NULL;
	struct topicdev_subscriber *subscriber;
	const char *topic_name = NULL;
	int result;

	if (!references || parse_text(topic, references, &topic_name) ||
	    parse_subscriber_options(dict, references, options))
		return NULL;
	handle = (struct handle *)subscriber_create(declared_type);
	if (!handle)
		return NULL;
	result = topicdev_subscriber_open(&subscriber, topic_name, options);
	handle->library_handle = subscriber;
	((struct py_subscriber *)handle)->is_group_member = options->queue_group;
	/* A signal does not interrupt busy polling. */
	handle->needs_polling = options->spin_ns;
	return handle_install(self, handle, result);
}

static PyObject *subscriber_open(PyObject *self, PyObject *args)
{
	struct topicdev_subscriber_options options = {};
	PyObject *topic, *dict, *declared_type;

	if (!PyArg_ParseTuple(args, "UO!O", &topic, &PyDict_Type, &dict, &declared_type))
		return NULL;
	return open_subscriber(self, topic, dict, declared_type, &options);
}

static int call_receive(void *context, int64_t timeout_ns)
{
	struct receive_call *call = context;

	call->result = topicdev_receive(call->subscriber, &call->message, timeout_ns);
	return call->result;
}

static int call_receive_next(void *context, int64_t timeout_ns)
{
	struct receive_call *call = context;

	call->result = topicdev_receive_next(call->subscriber, &call->message, timeout_ns);
	return call->result;
}

/* Completes the current exception, which was raised for the receive error @error. */
static void add_lost_count(struct py_subscriber *subscriber, int error)
{
	int64_t count;

	if (error != -EOVERFLOW)
		return;
	count = topicdev_subscriber_take_loss(subscriber->handle.library_handle);
	set_exception_attribute("lost", Py_MAX(count, 0));
}

/* @result is that of a receive: 1 for a message, 0 at the end of the stream, or an error. */
static PyObject *finish_receive(struct py_subscriber *subscriber, int result,
				const struct topicdev_message *message)
{
	if (result > 0)
		return message_wrap(subscriber, message);
	if (subscriber->handle.closed)
		return raise_closed_error();
	if (!result)
		return PyErr_Format(PyExc_EOFError, "the stream has ended");
	raise_os_error(result);
	add_lost_count(subscriber, result);
	return NULL;
}

/* The library reports some errors only once, but repeats the end of the stream. */
static void defer_exception(struct py_subscriber *subscriber)
{
	if (PyErr_ExceptionMatches(PyExc_EOFError))
		PyErr_Clear();
	else
		subscriber->deferred_exception = fetch_exception();
}

static PyObject *raise_deferred_exception(struct py_subscriber *subscriber)
{
	PyObject *exception = subscriber->deferred_exception;

	subscriber->deferred_exception = NULL;
	restore_exception(exception);
	return NULL;
}

static PyObject *wait_for_message(struct py_subscriber *subscriber, blocking_function *function,
				  int64_t timeout_ns)
{
	struct receive_call call = { .subscriber = subscriber->handle.library_handle };

	if (call_blocking(function, &call, &subscriber->handle, timeout_ns) >= 0)
		return finish_receive(subscriber, call.result, call.message);
	add_lost_count(subscriber, call.result);
	return NULL;
}

/* Returns a Message, or None if the queue is empty. */
static inline PyObject *try_receive_message(struct py_subscriber *subscriber)
{
	const struct topicdev_message *message;
	int result;

	if (subscriber->deferred_exception)
		return raise_deferred_exception(subscriber);
	result = topicdev_receive(subscriber->handle.library_handle, &message, 0);
	if (result > 0)
		return message_wrap(subscriber, message);
	return result == -EAGAIN ? Py_NewRef(Py_None) : finish_receive(subscriber, result, NULL);
}

static uint64_t count_losses(struct py_subscriber *subscriber)
{
	struct topicdev_status status;

	if (topicdev_subscriber_status(subscriber->handle.library_handle, &status))
		return 0;
	return status.rejected + status.dropped + status.overwritten;
}

/*
 * Held frames can fill the subscriber's share, and then no frame arrives until the program deletes
 * one. A loop variable is enough for that if the share is 1, so it must not be a silent hang.
 */
static __attribute__((noinline)) PyObject *
wait_while_holding_frames(struct py_subscriber *subscriber, int64_t timeout_ns)
{
	PyObject *message = NULL;
	uint64_t loss_count = 0;

	for (bool is_first = true; timeout_ns < 0 || timeout_ns > STALL_CHECK_INTERVAL_NS;
	     is_first = false) {
		uint64_t previous_count = loss_count;

		message = wait_for_message(subscriber, call_receive, STALL_CHECK_INTERVAL_NS);
		if (message || !PyErr_ExceptionMatches(PyExc_TimeoutError))
			return message;
		PyErr_Clear();
		if (timeout_ns > 0)
			timeout_ns -= STALL_CHECK_INTERVAL_NS;
		loss_count = count_losses(subscriber);
		if (is_first || loss_count == previous_count || !subscriber->held_frame_count)
			continue;
		if (PyErr_WarnFormat(
			    PyExc_RuntimeWarning, 1,
			    "the subscriber loses every frame, because the program holds %u: delete the earlier Message and its views before receiving, or give the publisher more buffers",
			    subscriber->held_frame_count))
			return NULL;
		break;
	}
	return wait_for_message(subscriber, call_receive, timeout_ns);
}

static inline PyObject *receive_message(struct py_subscriber *subscriber, int64_t timeout_ns)
{
	PyObject *message = try_receive_message(subscriber);

	if (!Py_IsNone(message))
		return message;
	Py_DECREF(message);
	if (subscriber->held_frame_count && timeout_ns)
		return wait_while_holding_frames(subscriber, timeout_ns);
	return timeout_ns ? wait_for_message(subscriber, call_receive, timeout_ns) :
			    raise_os_error(-ETIMEDOUT);
}

PyDoc_STRVAR(receive_doc, "receive($self, /, timeout=None)\n--\n\n"
			  "Return the next Message, waiting for one if the queue is empty.\n\n"
			  "Args:\n"
			  "    " DOC_TIMEOUT "\n\n"
			  "Raises:\n"
			  "    " DOC_RECEIVE_TIMEOUT "\n"
			  "    " DOC_RECEIVE_ERRORS);

static PyObject *subscriber_receive(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				    PyObject *keywords)
{
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);
	int64_t timeout_ns = TOPICDEV_FOREVER;

	if (!subscriber ||
	    ((arg_count || keywords) && unpack_timeout(args, arg_count, keywords, &timeout_ns)))
		return NULL;
	return receive_message(subscriber, timeout_ns);
}

PyDoc_STRVAR(try_receive_doc, "try_receive($self, /)\n--\n\n"
			      "Return the next Message, or None if the queue is empty.\n\n"
			      "Raises:\n"
			      "    " DOC_RECEIVE_ERRORS);

static PyObject *subscriber_try_receive(PyObject *self, PyObject *args UNUSED)
{
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);

	return subscriber ? try_receive_message(subscriber) : NULL;
}

PyDoc_STRVAR(receive_next_doc,
	     "receive_next($self, /, timeout=None)\n--\n\n"
	     "Return a Message that is published during the call. Requires the option one_shot.\n\n"
	     "Args:\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Raises:\n"
	     "    " DOC_RECEIVE_TIMEOUT "\n"
	     "    " DOC_RECEIVE_ERRORS);

static PyObject *subscriber_receive_next(PyObject *self, PyObject *const *args,
					 Py_ssize_t arg_count, PyObject *keywords)
{
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);
	int64_t timeout_ns;

	if (!subscriber || unpack_timeout(args, arg_count, keywords, &timeout_ns))
		return NULL;
	if (subscriber->deferred_exception)
		return raise_deferred_exception(subscriber);
	return wait_for_message(subscriber, call_receive_next, timeout_ns);
}

PyDoc_STRVAR(receive_batch_doc,
	     "receive_batch($self, /, count=256, timeout=None)\n--\n\n"
	     "Wait for one Message, then return a list of it and the messages queued after it.\n\n"
	     "An error that follows the first message is raised by the next receive call.\n"
	     "A member of a queue group gets one message in each call.\n\n"
	     "Args:\n"
	     "    count: The maximum length of the list.\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Raises:\n"
	     "    ValueError: count is less than 1.\n"
	     "    " DOC_RECEIVE_TIMEOUT "\n"
	     "    " DOC_RECEIVE_ERRORS);

static PyObject *subscriber_receive_batch(PyObject *self, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "count", "timeout", NULL };
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);
	AUTO_DECREF PyObject *batch = subscriber ? PyList_New(0) : NULL;
	int64_t timeout_ns = TOPICDEV_FOREVER;
	Py_ssize_t count = DEFAULT_BATCH_SIZE;
	PyObject *message;

	if (!batch ||
	    !PyArg_ParseTupleAndKeywords(args, keywords, "|nO&:receive_batch", (char **)names,
					 &count, convert_timeout, &timeout_ns))
		return NULL;
	if (count < 1)
		return PyErr_Format(PyExc_ValueError, "count must be at least 1, not %zd", count);

	/* Receive one message at a time, so that message_wrap() can copy those beyond max_held. */
	message = receive_message(subscriber, timeout_ns);
	while (!append_new_item(batch, message)) {
		/* A member of a queue group must not hold what an idle member could process. */
		if (!--count || subscriber->is_group_member)
			return Py_NewRef(batch);
		message = try_receive_message(subscriber);
		if (!message)
			defer_exception(subscriber);
		if (!message || Py_IsNone(message)) {
			Py_XDECREF(message);
			return Py_NewRef(batch);
		}
	}
	return NULL;
}

PyDoc_STRVAR(
	take_loss_doc,
	"take_loss($self, /)\n--\n\n"
	"Return the number of messages that were lost after the last received one.\n\n"
	"Call it when the queue is empty, for example after the last publisher has left. These\n"
	"losses then appear neither in Message.lost nor in an error at the end of the stream.\n\n"
	"Raises:\n"
	"    RuntimeError: Another thread or a node is receiving from this subscriber.\n"
	"    " DOC_CLOSED_ERROR);

static PyObject *subscriber_take_loss(PyObject *self, PyObject *args UNUSED)
{
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);
	int64_t count;

	if (!subscriber)
		return NULL;
	count = topicdev_subscriber_take_loss(subscriber->handle.library_handle);
	return count < 0 ? raise_os_error((int)count) : PyLong_FromLongLong(count);
}

static PyObject *subscriber_iternext(PyObject *self)
{
	PyObject *message = subscriber_receive(self, NULL, 0, NULL);

	if (!message && PyErr_ExceptionMatches(PyExc_EOFError))
		PyErr_Clear();
	return message;
}

PyDoc_STRVAR(shutdown_doc,
	     "shutdown($self, /)\n--\n\n"
	     "End the subscription permanently, and wake a blocked receive call.\n\n"
	     "Queued messages can still be received. After them, receive calls raise EOFError.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *subscriber_shut_down(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);

	return handle ? check_result(topicdev_subscriber_shutdown(handle->library_handle)) : NULL;
}

/* Calls @function with the boolean in @args, which defaults to true if @format makes it optional. */
static PyObject *set_flag(PyObject *self, PyObject *args, const char *format,
			  int (*function)(struct topicdev_subscriber *subscriber, bool value))
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int value = true;

	if (!handle || !PyArg_ParseTuple(args, format, &value))
		return NULL;
	return check_result(function(handle->library_handle, value));
}

PyDoc_STRVAR(set_subscribed_doc,
	     "set_subscribed($self, subscribed, /)\n--\n\n"
	     "Pause or resume the subscription. Queued messages are kept.\n\n"
	     "Args:\n"
	     "    subscribed: While False, new messages are neither queued nor counted as lost.\n\n"
	     "Raises:\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *subscriber_set_subscribed(PyObject *self, PyObject *args)
{
	return set_flag(self, args, "p:set_subscribed", topicdev_set_subscribed);
}

PyDoc_STRVAR(queue_group_status_doc,
	     "queue_group_status($self, /)\n--\n\n"
	     "Return the Status of the queue group, whose counters are totals of all members.\n\n"
	     "Raises:\n"
	     "    OSError: With EINVAL without the option queue_group, or with ENOTCONN while\n"
	     "        the subscriber waits for its topic.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *subscriber_get_group_status(PyObject *self, PyObject *args UNUSED)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct topicdev_status status;
	int result;

	if (!handle)
		return NULL;
	result = topicdev_queue_group_status(handle->library_handle, &status);
	return result < 0 ? raise_os_error(result) : build_status(&status);
}

PyDoc_STRVAR(arm_doc,
	     "arm($self, armed=True, /)\n--\n\n"
	     "Arm or disarm a subscriber that has the option one_shot.\n\n"
	     "Args:\n"
	     "    armed: If True, the next published message is offered to the subscriber.\n\n"
	     "Raises:\n"
	     "    OSError: The subscriber was opened without one_shot.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *subscriber_arm(PyObject *self, PyObject *args)
{
	return set_flag(self, args, "|p:arm", topicdev_arm);
}

PyDoc_STRVAR(populate_doc,
	     "populate($self, /)\n--\n\n"
	     "Map the topic's current pool now, so that reading it causes no page faults.\n\n"
	     "Raises:\n"
	     "    OSError: The pool cannot be mapped.\n"
	     "    RuntimeError: Another thread or a node is receiving from this subscriber.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *subscriber_populate(PyObject *self, PyObject *args UNUSED)
{
	AUTO_RELEASE_RECEIVER struct py_subscriber *subscriber = acquire_receiver(self);

	if (!subscriber)
		return NULL;
	return check_result(topicdev_subscriber_populate(subscriber->handle.library_handle));
}

static PyMethodDef methods[] = {
	{ "_open", subscriber_open, METH_VARARGS, NULL },
	{ "receive", AS_METHOD(subscriber_receive), METH_FASTCALL_KEYWORDS, receive_doc },
	{ "try_receive", subscriber_try_receive, METH_NOARGS, try_receive_doc },
	{ "receive_batch", AS_METHOD(subscriber_receive_batch), METH_VARARGS_KEYWORDS,
	  receive_batch_doc },
	{ "receive_next", AS_METHOD(subscriber_receive_next), METH_FASTCALL_KEYWORDS,
	  receive_next_doc },
	{ "take_loss", subscriber_take_loss, METH_NOARGS, take_loss_doc },
	{ "arm", subscriber_arm, METH_VARARGS, arm_doc },
	{ "set_subscribed", subscriber_set_subscribed, METH_VARARGS, set_subscribed_doc },
	{ "shutdown", subscriber_shut_down, METH_NOARGS, shutdown_doc },
	{ "queue_group_status", subscriber_get_group_status, METH_NOARGS, queue_group_status_doc },
	{ "populate", subscriber_populate, METH_NOARGS, populate_doc },
	{},
};

PyTypeObject subscriber_type = {
	STATIC_TYPE("topicdev._native.Subscriber"),
	.tp_base = &endpoint_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_iter = require_open,
	.tp_iternext = subscriber_iternext,
	.tp_methods = methods,
};
