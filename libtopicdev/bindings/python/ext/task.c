// SPDX-License-Identifier: MIT
#include "task.h"

#include "arguments.h"
#include "client.h"
#include "message.h"
#include "request.h"
#include "subscriber.h"

static const char *const callback_names[CALLBACK_COUNT] = {
	"on_message", "on_lost",  "on_deadline", "on_peer",    "on_end",     "on_tick",
	"on_fused",   "on_stale", "on_error",	 "on_request", "on_outcome",
};

/* Set while this thread is in the library and has released the GIL. */
static __thread PyThreadState *saved_thread_state;
/* The first exception that a callback raised during this thread's current dispatch. */
static __thread PyObject *callback_exception;

static void release_gil(void)
{
	saved_thread_state = PyEval_SaveThread();
}

static void ensure_gil(void)
{
	PyThreadState *thread_state = saved_thread_state;

	saved_thread_state = NULL;
	if (thread_state)
		PyEval_RestoreThread(thread_state);
}

int dispatch_tasks(struct topicdev_node *node, int64_t timeout_ns, int *result)
{
	/* A callback may dispatch the tasks of another node. */
	PyObject *outer_exception = callback_exception, *exception;

	callback_exception = NULL;
	if (timeout_ns)
		release_gil();
	*result = topicdev_node_spin_once(node, timeout_ns);
	ensure_gil();
	exception = callback_exception;
	callback_exception = outer_exception;

	if (!exception)
		return 0;
	restore_exception(exception);
	return -1;
}

/* Steals the reference to @result. An exception stops the node, so later messages stay queued. */
static void finish_callback(struct task *task, PyObject *result)
{
	if (result) {
		Py_DECREF(result);
		return;
	}
	topicdev_node_stop(task->node->library_handle);
	if (callback_exception)
		PyErr_WriteUnraisable(NULL);
	else
		callback_exception = fetch_exception();
}

/* Steals the reference to @argument, which is NULL if its constructor failed. */
static void call_with_object(struct task *task, enum callback_id id, PyObject *argument)
{
	finish_callback(task, argument ? PyObject_CallOneArg(task->callbacks[id], argument) : NULL);
	Py_XDECREF(argument);
}

static void call_with_integer(struct task *task, enum callback_id id, uint64_t value)
{
	ensure_gil();
	call_with_object(task, id, PyLong_FromUnsignedLongLong(value));
}

static void call_without_arguments(struct task *task, enum callback_id id)
{
	ensure_gil();
	finish_callback(task, PyObject_CallNoArgs(task->callbacks[id]));
}

static void on_message(const struct topicdev_message *message, void *user)
{
	struct task *task = user;

	ensure_gil();
	if (task->subscriber->handle.closed)
		topicdev_release(message);
	else
		call_with_object(task, ON_MESSAGE, message_wrap(task->subscriber, message));
}

static void on_lost(uint64_t count, void *user)
{
	call_with_integer(user, ON_LOST, count);
}

static void on_deadline(void *user)
{
	call_without_arguments(user, ON_DEADLINE);
}

static void on_peer(enum topicdev_peer_change change, uint64_t present, void *user)
{
	struct task *task = user;

	ensure_gil();
	finish_callback(task, PyObject_CallFunction(task->callbacks[ON_PEER], "sK",
						    topicdev_peer_change_name(change),
						    (unsigned long long)present));
}

static void on_end(void *user)
{
	call_without_arguments(user, ON_END);
}

static void on_tick(uint64_t missed, void *user)
{
	call_with_integer(user, ON_TICK, missed);
}

static const struct topicdev_message *
wrap_fusion_input(size_t input, const struct topicdev_message *message, void *user)
{
	struct task *task = user;
	PyObject *object;

	ensure_gil();
	object = message_wrap(task->fusion_inputs[input], message);
	if (!object)
		finish_callback(task, NULL);
	return object ? message_get_header(object) : NULL;
}

static void release_fusion_input(const struct topicdev_message *header)
{
	ensure_gil();
	if (header)
		Py_DECREF(message_from_header(header));
}

const struct td_message_wrapper fusion_wrapper = { wrap_fusion_input, release_fusion_input };

static void on_fused(const struct topicdev_message *const *headers, void *user)
{
	PyObject *messages[TOPICDEV_MAX_INPUTS];
	struct task *task = user;

	ensure_gil();
	for (size_t i = 0; i < task->fusion_input_count; i++)
		messages[i] = message_from_header(headers[i]);
	finish_callback(task, PyObject_Vectorcall(task->callbacks[ON_FUSED], messages,
						  task->fusion_input_count, NULL));
}

static void on_stale(size_t input, void *user)
{
	call_with_integer(user, ON_STALE, input);
}

static void on_error(int error, void *user)
{
	ensure_gil();
	call_with_object(user, ON_ERROR, create_os_error(error));
}

static void on_request(const struct topicdev_request *request, void *user)
{
	struct task *task = user;

	ensure_gil();
	if (task->endpoint->closed)
		return;
	/* The Request object ends the request. */
	topicdev_request_defer(request);
	call_with_object(task, ON_REQUEST,
			 request_wrap((struct py_server *)task->endpoint, request));
}

static void on_outcome(const struct topicdev_outcome *outcome, void *user)
{
	struct task *task = user;

	ensure_gil();
	call_with_object(task, ON_OUTCOME, build_outcome(task->endpoint, outcome));
}

static void clear_task(struct task *task)
{
	struct py_subscriber *subscriber = task->subscriber;
	struct handle *endpoint = task->endpoint;

	task->library_task = NULL;
	task->subscriber = NULL;
	task->endpoint = NULL;
	release_receiver(subscriber);
	handle_put(endpoint);
	for (int i = 0; i < CALLBACK_COUNT; i++)
		Py_CLEAR(task->callbacks[i]);
	while (task->fusion_input_count)
		handle_close(&task->fusion_inputs[--task->fusion_input_count]->handle);
}

static void update_counts(struct task *task)
{
	if (!task->library_task)
		return;
	task->skip_count = topicdev_task_get_skip_count(task->library_task);
	for (size_t i = 0; i < task->input_stats_count; i++)
		topicdev_task_get_input_stats(task->library_task, i, &task->input_stats[i]);
}

static void on_removed(void *user)
{
	ensure_gil();
	update_counts(user);
	clear_task(user);
	Py_DECREF(user);
}

PyObject *task_create(struct handle *node, PyObject *dict, struct topicdev_callbacks *callbacks)
{
	AUTO_DECREF PyObject *object = PyType_GenericAlloc(&task_type, 0);
	PyObject *deadline = PyDict_GetItemString(dict, "deadline");
	struct task *task = (struct task *)object;

	if (!task)
		return NULL;
	task->node = node;
	for (int i = 0; i < CALLBACK_COUNT; i++) {
		PyObject *callback = PyDict_GetItemString(dict, callback_names[i]);

		if (!callback || Py_IsNone(callback))
			continue;
		if (!PyCallable_Check(callback))
			return PyErr_Format(PyExc_TypeError, "%s must be callable, not %R",
					    callback_names[i], callback);
		task->callbacks[i] = Py_NewRef(callback);
	}
	*callbacks = (struct topicdev_callbacks){
		.on_message = task->callbacks[ON_MESSAGE] ? on_message : NULL,
		.on_lost = task->callbacks[ON_LOST] ? on_lost : NULL,
		.on_deadline = task->callbacks[ON_DEADLINE] ? on_deadline : NULL,
		.on_peer = task->callbacks[ON_PEER] ? on_peer : NULL,
		.on_end = task->callbacks[ON_END] ? on_end : NULL,
		.on_tick = task->callbacks[ON_TICK] ? on_tick : NULL,
		.on_fused = task->callbacks[ON_FUSED] ? on_fused : NULL,
		.on_stale = task->callbacks[ON_STALE] ? on_stale : NULL,
		.on_error = task->callbacks[ON_ERROR] ? on_error : NULL,
		.on_removed = on_removed,
		.user = task,
		.keep = task->callbacks[ON_MESSAGE],
	};
	if (deadline && !Py_IsNone(deadline) &&
	    !convert_duration(deadline, &callbacks->deadline_ns))
		return NULL;
	return Py_NewRef(object);
}

PyObject *task_create_for_service(struct handle *node, PyObject *dict,
				  struct topicdev_service_callbacks *callbacks)
{
	struct topicdev_callbacks common;
	struct task *task = (struct task *)task_create(node, dict, &common);

	if (!task)
		return NULL;
	*callbacks = (struct topicdev_service_callbacks){
		.on_request = task->callbacks[ON_REQUEST] ? on_request : NULL,
		.on_outcome = task->callbacks[ON_OUTCOME] ? on_outcome : NULL,
		.on_peer = common.on_peer,
		.on_end = common.on_end,
		.on_error = common.on_error,
		.on_removed = on_removed,
		.user = task,
		.keep = true,
	};
	return (PyObject *)task;
}

PyObject *task_finish_add(PyObject *task, int add_result)
{
	if (add_result < 0)
		return raise_os_error(add_result);
	Py_INCREF(task); /* released by on_removed() */
	return Py_NewRef(task);
}

static PyObject *task_remove(PyObject *object, PyObject *args UNUSED)
{
	struct task *self = (struct task *)object;
	struct topicdev_task *library_task = self->library_task;

	/* A closed node removes its own tasks when its last reference is dropped. */
	if (library_task && !self->node->closed) {
		struct handle *node = handle_get(self->node);

		update_counts(self);
		self->library_task = NULL;
		release_gil();
		topicdev_task_remove(library_task);
		ensure_gil();
		handle_put(node);
	}
	Py_RETURN_NONE;
}

static PyObject *task_get_skip_count(PyObject *object, PyObject *args UNUSED)
{
	struct task *self = (struct task *)object;

	update_counts(self);
	return PyLong_FromUnsignedLongLong(self->skip_count);
}

/* Returns a list with one tuple for each input, in the field order of topicdev.InputStats. */
static PyObject *task_get_input_stats(PyObject *object, PyObject *args UNUSED)
{
	struct task *self = (struct task *)object;
	AUTO_DECREF PyObject *list = PyList_New(0);

	update_counts(self);
	for (size_t i = 0; list && i < self->input_stats_count; i++) {
		const struct topicdev_input_stats *stats = &self->input_stats[i];
		AUTO_DECREF PyObject *tuple =
			Py_BuildValue("KKKKKKK", stats->matched, stats->unmatched, stats->unstamped,
				      stats->clock_mismatched, stats->lost, stats->pending,
				      stats->time_reversals);

		if (!tuple || PyList_Append(list, tuple))
			return NULL;
	}
	return Py_XNewRef(list);
}

static void task_dealloc(PyObject *self)
{
	clear_task((struct task *)self);
	PyObject_Free(self);
}

static PyMethodDef methods[] = {
	{ "remove", task_remove, METH_NOARGS, NULL },
	{ "get_skip_count", task_get_skip_count, METH_NOARGS, NULL },
	{ "get_input_stats", task_get_input_stats, METH_NOARGS, NULL },
	{},
};

PyTypeObject task_type = {
	STATIC_TYPE("topicdev._native.Task"), .tp_doc = "The library task behind a topicdev.Task.",
	.tp_basicsize = sizeof(struct task),  .tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = task_dealloc,	      .tp_methods = methods,
};
