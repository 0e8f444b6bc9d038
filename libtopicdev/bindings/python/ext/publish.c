// SPDX-License-Identifier: MIT
#include "publish.h"

#include "arguments.h"
#include "dmabuf.h"
#include "payload.h"
#include "result.h"
#include "value_encode.h"

struct batch {
	struct topicdev_publisher *publisher;
	const struct topicdev_outgoing *messages;
	size_t message_count;
	size_t published_count;
	struct topicdev_result total;
};

/*
 * Returns -EINTR after a partial publish, so that call_blocking() calls it again. That call either
 * continues or reports why the batch stopped.
 */
static inline int publish_remaining(void *context, int64_t timeout_ns)
{
	struct batch *batch = context;
	struct topicdev_result counts;
	int count = topicdev_publish_batch(
		batch->publisher, batch->messages + batch->published_count,
		batch->message_count - batch->published_count, timeout_ns, &counts);

	if (count < 0)
		return count;
	batch->total.sequence = counts.sequence;
	batch->total.matched += counts.matched;
	batch->total.delivered += counts.delivered;
	batch->total.rejected += counts.rejected;
	batch->published_count += count;
	return batch->published_count < batch->message_count ? -EINTR : 0;
}

static inline PyObject *publish_all(struct handle *handle, struct batch *batch, size_t copy_size,
				    int64_t timeout_ns)
{
	int result = copy_size <= MAX_COPY_WITH_GIL ? publish_remaining(batch, 0) : -EAGAIN;

	if (result == -EAGAIN || result == -EINTR) {
		if (call_blocking(publish_remaining, batch, handle, timeout_ns) < 0)
			return NULL;
	} else if (result) {
		return handle->closed ? raise_closed_error() : raise_os_error(result);
	}
	return build_result(&batch->total);
}

PyObject *publish_message(struct handle *handle, const struct topicdev_outgoing *message,
			  size_t copy_size, int64_t timeout_ns)
{
	struct batch batch = {
		.publisher = handle->library_handle,
		.messages = message,
		.message_count = 1,
	};

	return publish_all(handle, &batch, copy_size, timeout_ns);
}

/* Encodes @value directly into the loan of @message. A failure cancels that loan. */
static PyObject *publish_value_in_loan(struct py_publisher *publisher, PyObject *value,
				       struct topicdev_outgoing *message, int64_t timeout_ns)
{
	struct topicdev_loan *loan = message->loan;
	Py_ssize_t size =
		encode_value(publisher->encoder.value_layout, value, loan->data, loan->size);
	PyObject *result = NULL;

	message->size = size;
	if (size > 0)
		result = publish_message(&publisher->handle, message, 0, timeout_ns);
	if (!result)
		topicdev_cancel(loan);
	return result;
}

static inline __attribute__((always_inline)) PyObject *
publish_encoded(struct py_publisher *publisher, PyObject *value, struct topicdev_outgoing *message,
		int64_t timeout_ns)
{
	AUTO_DECREF PyObject *payload_owner = set_payload(&publisher->encoder, value, message);

	if (!payload_owner)
		return NULL;
	return publish_message(&publisher->handle, message, message->size, timeout_ns);
}

/* Publishes a Value without an intermediate Python object, and with one copy of large arrays. */
static __attribute__((noinline)) PyObject *publish_value(struct py_publisher *publisher,
							 PyObject *value,
							 struct topicdev_outgoing *message,
							 int64_t timeout_ns)
{
	char buffer[SMALL_VALUE_SIZE];
	Py_ssize_t size =
		try_encode_value(publisher->encoder.value_layout, value, buffer, sizeof(buffer));

	if (size > 0) {
		struct topicdev_outgoing small = *message;

		small.data = buffer;
		small.size = size;
		return publish_message(&publisher->handle, &small, size, timeout_ns);
	}
	size = size ?: compute_size_bound(publisher->encoder.value_layout, value);
	if (size < 0)
		return NULL;
	if (!topicdev_borrow(publisher->handle.library_handle, size, &message->loan))
		return publish_value_in_loan(publisher, value, message, timeout_ns);
	/* The bound may exceed max_size although the message does not, or all loans are in use. */
	message->loan = NULL;
	return publish_encoded(publisher, value, message, timeout_ns);
}

static __attribute__((noinline)) PyObject *
publish_with_planes(PyObject *self, struct py_publisher *publisher, PyObject *value,
		    PyObject *dmabufs, PyObject *array, struct topicdev_outgoing *message,
		    int64_t timeout_ns)
{
	AUTO_DECREF PyObject *payload_owner = NULL;

	if (Py_IsNone(dmabufs))
		return PyErr_Format(PyExc_TypeError, "array requires dmabufs");
	payload_owner = set_payload(&publisher->encoder, value, message);
	if (!payload_owner)
		return NULL;
	return publish_frame(self, &publisher->handle, message, dmabufs, array, timeout_ns);
}

PyObject *publisher_publish(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
			    PyObject *keywords)
{
	static const char *const names[] = { "value",	"timeout", "source_time_ns",
					     "dmabufs", "array",   NULL };
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct py_publisher *publisher = (struct py_publisher *)handle;
	struct topicdev_outgoing message = {};
	int64_t timeout_ns = TOPICDEV_FOREVER;
	PyObject *values[5] = { [3] = Py_None, [4] = Py_None };

	if (!handle)
		return NULL;
	if (arg_count == 1 && !keywords)
		values[0] = args[0];
	else if (unpack_arguments(args, arg_count, keywords, names, 1, values) ||
		 !convert_timeout(values[1], &timeout_ns) ||
		 parse_source_time(values[2], &message.source_time_ns))
		return NULL;
	else if (!Py_IsNone(values[3]) || !Py_IsNone(values[4]))
		return publish_with_planes(self, publisher, values[0], values[3], values[4],
					   &message, timeout_ns);
	if (publisher->encoder.value_layout &&
	    Py_IS_TYPE(values[0], publisher->encoder.value_layout->class))
		return publish_value(publisher, values[0], &message, timeout_ns);
	return publish_encoded(publisher, values[0], &message, timeout_ns);
}

/* @iterable yields one source time for each of @messages, or is None. */
static int set_source_times(PyObject *iterable, struct topicdev_outgoing *messages, size_t count)
{
	AUTO_DECREF PyObject *times = NULL;

	if (Py_IsNone(iterable))
		return 0;
	times = PySequence_Tuple(iterable);
	if (!times)
		return -1;
	if ((size_t)PyTuple_GET_SIZE(times) != count) {
		PyErr_Format(PyExc_ValueError, "source_times_ns has %zd items, but values has %zu",
			     PyTuple_GET_SIZE(times), count);
		return -1;
	}
	for (size_t i = 0; i < count; i++)
		if (parse_source_time(PyTuple_GET_ITEM(times, i), &messages[i].source_time_ns))
			return -1;
	return 0;
}

/* Replaces each value in @list with the owner of its payload, and adds its size to @total_size. */
static int set_payloads(struct py_publisher *publisher, PyObject *list,
			struct topicdev_outgoing *messages, size_t count, size_t *total_size)
{
	for (size_t i = 0; i < count; i++) {
		PyObject *owner =
			set_payload(&publisher->encoder, PyList_GetItem(list, i), &messages[i]);

		if (!owner || PyList_SetItem(list, i, owner))
			return -1;
		*total_size += messages[i].size;
	}
	return 0;
}

static PyObject *publish_list(struct handle *handle, PyObject *list, PyObject *source_times,
			      struct batch *batch, int64_t timeout_ns)
{
	size_t count = PyList_GET_SIZE(list), copy_size = 0;
	struct topicdev_outgoing *messages = PyMem_Calloc(count, sizeof(*messages));
	PyObject *result = NULL;

	if (!messages)
		return PyErr_NoMemory();
	batch->publisher = handle->library_handle;
	batch->messages = messages;
	batch->message_count = count;
	if (!set_source_times(source_times, messages, count) &&
	    !set_payloads((struct py_publisher *)handle, list, messages, count, &copy_size))
		result = publish_all(handle, batch, copy_size, timeout_ns);
	PyMem_Free(messages);
	return result;
}

static PyObject *copy_to_list(PyObject *values)
{
	/* These are iterable, but the caller almost certainly meant them as one message. */
	if (PyUnicode_Check(values) || PyBytes_Check(values) || PyDict_Check(values))
		return PyErr_Format(PyExc_TypeError,
				    "values must be an iterable of messages, not one %s",
				    Py_TYPE(values)->tp_name);
	return PySequence_List(values);
}

PyObject *publisher_publish_batch(PyObject *self, PyObject *args, PyObject *keywords)
{
	static const char *const names[] = { "values", "timeout", "source_times_ns", NULL };
	AUTO_PUT struct handle *handle = get_open_handle(self);
	PyObject *values, *source_times = Py_None, *result = NULL;
	int64_t timeout_ns = TOPICDEV_FOREVER;
	AUTO_DECREF PyObject *list = NULL;
	struct batch batch = {};

	if (handle &&
	    PyArg_ParseTupleAndKeywords(args, keywords, "O|O&O:publish_batch", (char **)names,
					&values, convert_timeout, &timeout_ns, &source_times))
		list = copy_to_list(values);
	if (list)
		result = publish_list(handle, list, source_times, &batch, timeout_ns);
	if (!result)
		set_exception_attribute("published", batch.published_count);
	return result;
}
