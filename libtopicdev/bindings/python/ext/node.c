// SPDX-License-Identifier: MIT
#include "node.h"

#include "arguments.h"
#include "client.h"
#include "options.h"
#include "publisher.h"
#include "server.h"
#include "subscriber.h"
#include "task.h"

static int get_node_fd(struct handle *handle)
{
	return topicdev_node_fd(handle->library_handle);
}

static void shut_down_node(struct handle *handle)
{
	topicdev_node_stop(handle->library_handle);
}

static void close_node(struct handle *handle)
{
	topicdev_node_close(handle->library_handle);
}

static const struct handle_ops node_ops = {
	.size = sizeof(struct handle),
	.get_fd = get_node_fd,
	.shut_down = shut_down_node,
	.close = close_node,
};

static PyObject *node_open(PyObject *self, PyObject *args)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	AUTO_PUT struct handle *handle = references ? handle_create(&node_ops) : NULL;
	struct topicdev_node_options options = {};
	const char *node_name = NULL;
	struct topicdev_node *node;
	int stop_on_signal, result;
	PyObject *name, *domain;

	if (!handle || !PyArg_ParseTuple(args, "UOp", &name, &domain, &stop_on_signal) ||
	    parse_text(name, references, &node_name) ||
	    parse_text(domain, references, &options.domain))
		return NULL;
	options.stop_on_signal = stop_on_signal;
	result = topicdev_node_open(&node, node_name, &options);
	handle->library_handle = node;
	return handle_install(self, handle, result);
}

/*
 * Opens the Publisher object in @args, and returns a task for it. The library's own
 * topicdev_node_advertise() would close the publisher with the node, while a Loan may still use it.
 */
static PyObject *node_add_publisher(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *node = get_open_handle(self);
	PyObject *publisher, *topic, *option_dict, *callback_dict;
	AUTO_DECREF PyObject *object = NULL, *opened = NULL;
	struct topicdev_publisher_options options = {};
	struct topicdev_callbacks callbacks;
	struct task *task;
	int result;

	if (!node || !PyArg_ParseTuple(args, "O!UO!O!", &publisher_type, &publisher, &topic,
				       &PyDict_Type, &option_dict, &PyDict_Type, &callback_dict))
		return NULL;
	object = task_create(node, callback_dict, &callbacks);
	if (!object)
		return NULL;
	task = (struct task *)object;
	topicdev_node_apply_publisher_defaults(node->library_handle, &options);
	opened = open_publisher(publisher, topic, option_dict, &options);
	task->endpoint = opened ? get_open_handle(publisher) : NULL;
	if (!task->endpoint)
		return NULL;
	result = topicdev_node_add_publisher(node->library_handle, task->endpoint->library_handle,
					     &callbacks, &task->library_task);
	return task_finish_add(object, result);
}

/* As node_add_publisher(), for a Subscriber, whose messages may outlive the node. */
static PyObject *node_add_subscriber(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *node = get_open_handle(self);
	PyObject *subscriber, *topic, *option_dict, *declared_type, *callback_dict;
	AUTO_DECREF PyObject *object = NULL, *opened = NULL;
	struct topicdev_subscriber_options options = {};
	struct topicdev_callbacks callbacks;
	struct task *task;
	int result;

	if (!node ||
	    !PyArg_ParseTuple(args, "O!UO!OO!", &subscriber_type, &subscriber, &topic, &PyDict_Type,
			      &option_dict, &declared_type, &PyDict_Type, &callback_dict))
		return NULL;
	object = task_create(node, callback_dict, &callbacks);
	if (!object)
		return NULL;
	task = (struct task *)object;
	topicdev_node_apply_subscriber_defaults(node->library_handle, &options, &callbacks);
	opened = open_subscriber(subscriber, topic, option_dict, declared_type, &options);
	task->subscriber = opened ? acquire_receiver(subscriber) : NULL;
	if (!task->subscriber)
		return NULL;
	result = topicdev_node_add_subscriber(node->library_handle,
					      task->subscriber->handle.library_handle, &callbacks,
					      &task->library_task);
	return task_finish_add(object, result);
}

/* Returns a task for the open Server or Client in @args. */
static PyObject *node_add_service_endpoint(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *node = get_open_handle(self);
	struct topicdev_service_callbacks callbacks;
	AUTO_DECREF PyObject *object = NULL;
	PyObject *endpoint, *callback_dict;
	struct task *task;
	int result;

	if (!node || !PyArg_ParseTuple(args, "O!O!", &endpoint_type, &endpoint, &PyDict_Type,
				       &callback_dict))
		return NULL;
	object = task_create_for_service(node, callback_dict, &callbacks);
	if (!object)
		return NULL;
	task = (struct task *)object;
	task->endpoint = get_open_handle(endpoint);
	if (!task->endpoint)
		return NULL;
	if (PyObject_TypeCheck(endpoint, &server_type))
		result = topicdev_node_add_server(node->library_handle,
						  task->endpoint->library_handle, &callbacks,
						  &task->library_task);
	else if (PyObject_TypeCheck(endpoint, &client_type))
		result = topicdev_node_add_client(node->library_handle,
						  task->endpoint->library_handle, &callbacks,
						  &task->library_task);
	else
		return PyErr_Format(PyExc_TypeError, "%R is not a Server or a Client", endpoint);
	return task_finish_add(object, result);
}

static PyObject *node_add_timer(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *node = get_open_handle(self);
	struct topicdev_callbacks callbacks;
	AUTO_DECREF PyObject *task = NULL;
	PyObject *callback_dict;
	int64_t period_ns;
	int result;

	if (!node || !PyArg_ParseTuple(args, "O&O!", convert_duration, &period_ns, &PyDict_Type,
				       &callback_dict))
		return NULL;
	task = task_create(node, callback_dict, &callbacks);
	if (!task)
		return NULL;
	result = topicdev_node_add_timer(node->library_handle, period_ns, &callbacks,
					 &((struct task *)task)->library_task);
	return task_finish_add(task, result);
}

/* Parses a tuple (topic, options, declared_type, max_age), and adds its subscriber to @task. */
static int parse_fusion_input(PyObject *tuple, PyObject *references, struct task *task,
			      struct topicdev_input *input,
			      struct topicdev_subscriber_options *options)
{
	PyObject *topic, *option_dict, *declared_type;
	struct py_subscriber *subscriber;

	input->options = options;
	if (!PyArg_ParseTuple(tuple, "UO!OO&", &topic, &PyDict_Type, &option_dict, &declared_type,
			      convert_duration, &input->max_age_ns))
		return -1;
	subscriber = subscriber_create(declared_type);
	if (!subscriber)
		return -1;
	task->fusion_inputs[task->fusion_input_count++] = subscriber;
	return parse_text(topic, references, &input->topic) ?:
		       parse_subscriber_options(option_dict, references, options);
}

/* Adds a synchronizer, or a fusion if @synchronizer_options is NULL. */
static PyObject *
add_task_with_inputs(PyObject *self, PyObject *input_tuples, PyObject *callback_dict,
		     const struct topicdev_synchronizer_options *synchronizer_options)
{
	struct topicdev_subscriber_options options[TOPICDEV_MAX_INPUTS] = {};
	struct topicdev_subscriber *subscribers[TOPICDEV_MAX_INPUTS] = {};
	struct topicdev_input inputs[TOPICDEV_MAX_INPUTS] = {};
	AUTO_PUT struct handle *node = get_open_handle(self);
	AUTO_DECREF PyObject *references = node ? PyList_New(0) : NULL;
	struct topicdev_callbacks callbacks;
	AUTO_DECREF PyObject *object = NULL;
	Py_ssize_t input_count;
	struct task *task;
	int result;

	if (!references)
		return NULL;
	object = task_create(node, callback_dict, &callbacks);
	if (!object)
		return NULL;
	task = (struct task *)object;
	/* The library rejects a count above TOPICDEV_MAX_INPUTS before it reads @inputs. */
	input_count = PyTuple_GET_SIZE(input_tuples);
	for (Py_ssize_t i = 0; i < Py_MIN(input_count, TOPICDEV_MAX_INPUTS); i++)
		if (parse_fusion_input(PyTuple_GET_ITEM(input_tuples, i), references, task,
				       &inputs[i], &options[i]))
			return NULL;
	if (synchronizer_options) {
		task->input_stats_count = task->fusion_input_count;
		result = td_node_synchronize_wrapped(
			node->library_handle, inputs, input_count, synchronizer_options, &callbacks,
			&fusion_wrapper, subscribers, &task->library_task);
	} else {
		result = td_node_fuse_wrapped(node->library_handle, inputs, input_count, &callbacks,
					      &fusion_wrapper, subscribers, &task->library_task);
	}
	for (size_t i = 0; i < task->fusion_input_count; i++)
		task->fusion_inputs[i]->handle.library_handle = subscribers[i];
	return task_finish_add(object, result);
}

static PyObject *node_add_fusion(PyObject *self, PyObject *args)
{
	PyObject *inputs, *callbacks;

	if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &inputs, &PyDict_Type, &callbacks))
		return NULL;
	return add_task_with_inputs(self, inputs, callbacks, NULL);
}

static PyObject *node_add_synchronizer(PyObject *self, PyObject *args)
{
	struct topicdev_synchronizer_options options = { .max_wait_ns = TOPICDEV_FOREVER };
	PyObject *inputs, *callbacks, *max_wait;

	if (!PyArg_ParseTuple(args, "O!O!O&O", &PyTuple_Type, &inputs, &PyDict_Type, &callbacks,
			      convert_duration, &options.tolerance_ns, &max_wait) ||
	    (!Py_IsNone(max_wait) && !convert_duration(max_wait, &options.max_wait_ns)))
		return NULL;
	/* In the library, 0 selects the default. */
	options.max_wait_ns = options.max_wait_ns ?: 1;
	return add_task_with_inputs(self, inputs, callbacks, &options);
}

PyDoc_STRVAR(spin_once_doc,
	     "spin_once($self, /, timeout=None)\n--\n\n"
	     "Wait until a task is ready, then run the callbacks of each ready task once.\n\n"
	     "Args:\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Returns:\n"
	     "    The number of tasks that ran. It is 0 after a timeout, a signal or stop().\n\n"
	     "Raises:\n"
	     "    Exception: A callback raised it. The node is stopped.\n"
	     "    OSError: A task without on_error failed permanently. The node is stopped.\n"
	     "    " DOC_CLOSED_ERROR);

static PyObject *node_spin_once(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				PyObject *keywords)
{
	AUTO_PUT struct handle *node = get_open_handle(self);
	int64_t timeout_ns;
	int result;

	if (!node || unpack_timeout(args, arg_count, keywords, &timeout_ns) ||
	    PyErr_CheckSignals() || dispatch_tasks(node->library_handle, timeout_ns, &result))
		return NULL;
	if (result == -EINTR)
		return PyErr_CheckSignals() ? NULL : PyLong_FromLong(0);
	return result < 0 ? raise_os_error(result) : PyLong_FromLong(result);
}

PyDoc_STRVAR(stop_doc,
	     "stop($self, /)\n--\n\n"
	     "Stop the node permanently. Running callbacks finish, and then spin() returns.");

static PyObject *node_stop(PyObject *self, PyObject *args UNUSED)
{
	struct handle *node = ((struct handle_object *)self)->handle;

	if (node)
		topicdev_node_stop(node->library_handle);
	Py_RETURN_NONE;
}

PyDoc_STRVAR(ok_doc, "ok($self, /)\n--\n\nReturn True until the node is stopped or closed.");

static PyObject *node_is_running(PyObject *self, PyObject *args UNUSED)
{
	struct handle *node = ((struct handle_object *)self)->handle;

	return PyBool_FromLong(node && topicdev_node_ok(node->library_handle));
}

static PyMethodDef methods[] = {
	{ "_open", node_open, METH_VARARGS, NULL },
	{ "_add_publisher", node_add_publisher, METH_VARARGS, NULL },
	{ "_add_subscriber", node_add_subscriber, METH_VARARGS, NULL },
	{ "_add_service_endpoint", node_add_service_endpoint, METH_VARARGS, NULL },
	{ "_add_timer", node_add_timer, METH_VARARGS, NULL },
	{ "_add_fusion", node_add_fusion, METH_VARARGS, NULL },
	{ "_add_synchronizer", node_add_synchronizer, METH_VARARGS, NULL },
	{ "spin_once", AS_METHOD(node_spin_once), METH_FASTCALL_KEYWORDS, spin_once_doc },
	{ "stop", node_stop, METH_NOARGS, stop_doc },
	{ "ok", node_is_running, METH_NOARGS, ok_doc },
	{},
};

PyTypeObject node_type = {
	STATIC_TYPE("topicdev._native.Node"),
	.tp_base = &handle_type,
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_methods = methods,
};
