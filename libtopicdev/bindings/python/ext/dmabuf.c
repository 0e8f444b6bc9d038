// SPDX-License-Identifier: MIT
#include "dmabuf.h"

#include <topicdev/dmabuf.h>

#include "arguments.h"
#include "result.h"

struct frame_call {
	struct topicdev_publisher *publisher;
	struct topicdev_outgoing_frame frame;
	struct topicdev_outgoing_plane planes[TOPICDEV_MAX_PLANES];
	struct topicdev_result result;
};

struct reclaim_call {
	struct topicdev_publisher *publisher;
	uint64_t indexes;
};

static int parse_planes(PyObject *self, PyObject *dmabufs, struct frame_call *call)
{
	AUTO_DECREF PyObject *list = PyObject_CallMethod(self, "_resolve_planes", "(O)", dmabufs);
	Py_ssize_t count = list ? PyList_Size(list) : -1;

	if (count < 0)
		return -1;
	if (count < 1 || count > TOPICDEV_MAX_PLANES) {
		PyErr_Format(PyExc_ValueError, "dmabufs must have from 1 to %d items, not %zd",
			     TOPICDEV_MAX_PLANES, count);
		return -1;
	}
	for (Py_ssize_t i = 0; i < count; i++) {
		long long offset, size;

		if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "ILL", &call->planes[i].index,
				      &offset, &size))
			return -1;
		call->planes[i].offset = offset;
		call->planes[i].size = size;
	}
	call->frame.planes = call->planes;
	call->frame.plane_count = count;
	return 0;
}

static int call_publish_frame(void *context, int64_t timeout_ns)
{
	struct frame_call *call = context;

	return topicdev_publish_frame(call->publisher, &call->frame, timeout_ns, &call->result);
}

PyObject *publish_frame(PyObject *self, struct handle *handle,
			const struct topicdev_outgoing *message, PyObject *dmabufs, PyObject *array,
			int64_t timeout_ns)
{
	AUTO_DECREF PyObject *references = PyList_New(0);
	struct frame_call call = {
		.publisher = handle->library_handle,
		.frame = { .data = message->data,
			   .size = message->size,
			   .source_time_ns = message->source_time_ns },
	};

	if (!references || parse_text(array, references, &call.frame.array) ||
	    parse_planes(self, dmabufs, &call) ||
	    call_blocking(call_publish_frame, &call, handle, timeout_ns) < 0)
		return NULL;
	return build_result(&call.result);
}

PyObject *publisher_register_dmabuf(PyObject *self, PyObject *file)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	int fd = handle ? PyObject_AsFileDescriptor(file) : -1;
	int index;

	if (fd < 0)
		return NULL;
	index = topicdev_register_dmabuf(handle->library_handle, fd);
	return index < 0 ? raise_os_error(index) : PyLong_FromLong(index);
}

PyObject *publisher_unregister_dmabuf(PyObject *self, PyObject *args)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	unsigned int index;

	if (!handle || !PyArg_ParseTuple(args, "I", &index))
		return NULL;
	return check_result(topicdev_unregister_dmabuf(handle->library_handle, index));
}

static int call_reclaim(void *context, int64_t timeout_ns)
{
	struct reclaim_call *call = context;

	return topicdev_reclaim_dmabufs(call->publisher, &call->indexes, timeout_ns);
}

PyObject *publisher_reclaim_dmabufs(PyObject *self, PyObject *timeout)
{
	AUTO_PUT struct handle *handle = get_open_handle(self);
	struct reclaim_call call = {};
	int64_t timeout_ns;

	if (!handle || !convert_timeout(timeout, &timeout_ns))
		return NULL;
	call.publisher = handle->library_handle;
	if (call_blocking(call_reclaim, &call, handle, timeout_ns) < 0)
		return NULL;
	return PyLong_FromUnsignedLongLong(call.indexes);
}
