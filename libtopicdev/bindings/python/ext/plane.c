// SPDX-License-Identifier: MIT
#include "plane.h"

#include "arguments.h"
#include "handle.h"
#include "pool_region.h"

struct plane {
	PyObject ob_base;
	PyObject *owner;
	const struct topicdev_message *frame;
	struct topicdev_plane description;
	unsigned int plane_index;
	const void *data; /* NULL until the plane is mapped */
	struct pool_region region; /* registered if @data is set */
};

PyObject *create_planes(PyObject *owner, const struct topicdev_message *frame)
{
	const struct topicdev_frame *description = topicdev_get_frame(frame);
	AUTO_DECREF PyObject *tuple = PyTuple_New(description->plane_count);

	for (unsigned int i = 0; tuple && i < description->plane_count; i++) {
		struct plane *plane = PyObject_New(struct plane, &plane_type);

		if (!plane)
			return NULL;
		plane->owner = Py_NewRef(owner);
		plane->frame = frame;
		plane->description = description->planes[i];
		plane->plane_index = i;
		plane->data = NULL;
		PyTuple_SET_ITEM(tuple, i, &plane->ob_base);
	}
	return Py_XNewRef(tuple);
}

static void plane_dealloc(PyObject *object)
{
	struct plane *self = (struct plane *)object;

	if (self->data)
		pool_region_unregister(&self->region);
	Py_DECREF(self->owner);
	PyObject_Free(self);
}

static int wait_for_planes(void *plane, int64_t timeout_ns)
{
	return topicdev_wait_for_planes(((struct plane *)plane)->frame, timeout_ns);
}

/* Releasing the message ends the CPU access. The GIL serializes the calls for each message. */
static int map_plane(struct plane *self)
{
	const void *data;
	int error;

	/* topicdev_map_plane() would wait for the fences with the GIL held. */
	if (call_blocking(wait_for_planes, self, NULL, TOPICDEV_FOREVER) < 0)
		return -1;
	error = topicdev_map_plane(self->frame, self->plane_index, &data);
	if (error) {
		raise_os_error(error);
		return -1;
	}
	/* Another thread may have mapped it during the wait. */
	if (!self->data)
		pool_region_register_pages(&self->region, data, self->description.size);
	self->data = data;
	return 0;
}

static int plane_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct plane *self = (struct plane *)object;

	view->obj = NULL;
	if (!self->data && map_plane(self))
		return -1;
	return PyBuffer_FillInfo(view, object, (void *)self->data, self->description.size, true,
				 flags);
}

PyDoc_STRVAR(data_doc,
	     "The bytes of the plane, as a read-only memoryview.\n\n"
	     "It waits until devices have finished writing, and synchronizes the CPU's caches.\n\n"
	     "Raises:\n"
	     "    OSError: The dma-buf cannot be mapped.");

static PyObject *plane_get_data(PyObject *self, void *closure UNUSED)
{
	return PyMemoryView_FromObject(self);
}

PyDoc_STRVAR(fileno_doc,
	     "fileno($self, /)\n--\n\n"
	     "Return the descriptor of the dma-buf, which is open while this object exists.\n\n"
	     "Do not close it. It reports POLLIN when devices have finished writing.");

static PyObject *plane_get_fd(PyObject *self, PyObject *args UNUSED)
{
	return PyLong_FromLong(((struct plane *)self)->description.fd);
}

PyDoc_STRVAR(wait_doc,
	     "wait($self, /, timeout=None)\n--\n\n"
	     "Wait for the implicit write fences of all planes of the message.\n\n"
	     "Use it before passing fileno() to a device that ignores implicit fences.\n\n"
	     "Args:\n"
	     "    " DOC_TIMEOUT "\n\n"
	     "Raises:\n"
	     "    TimeoutError: A device did not finish writing in time.");

static PyObject *plane_wait(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
			    PyObject *keywords)
{
	int64_t timeout_ns;

	if (unpack_timeout(args, arg_count, keywords, &timeout_ns) ||
	    call_blocking(wait_for_planes, self, NULL, timeout_ns) < 0)
		return NULL;
	Py_RETURN_NONE;
}

#define PLANE_OFFSET(member) offsetof(struct plane, description.member)

static PyMemberDef members[] = {
	{ "id", T_ULONGLONG, PLANE_OFFSET(id), READONLY,
	  "Identifies the buffer, and is never reused. Use it as the key of a cache of imports." },
	{ "index", T_UINT, PLANE_OFFSET(index), READONLY, "The publisher's index of the buffer." },
	{ "offset", T_ULONGLONG, PLANE_OFFSET(offset), READONLY,
	  "The offset of the plane in the dma-buf, in bytes." },
	{ "size", T_ULONGLONG, PLANE_OFFSET(size), READONLY, "The size of the plane in bytes." },
	{ "buffer_size", T_ULONGLONG, PLANE_OFFSET(buffer_size), READONLY,
	  "The size of the whole dma-buf in bytes." },
	{},
};

static PyGetSetDef properties[] = {
	{ .name = "data", .get = plane_get_data, .doc = data_doc },
	{},
};

static PyMethodDef methods[] = {
	{ "fileno", plane_get_fd, METH_NOARGS, fileno_doc },
	{ "wait", AS_METHOD(plane_wait), METH_FASTCALL_KEYWORDS, wait_doc },
	{},
};

static PyBufferProcs buffer_procs = { .bf_getbuffer = plane_get_buffer };

PyTypeObject plane_type = {
	STATIC_TYPE("topicdev.Plane"),
	.tp_doc =
		"A range of a dma-buf in a received Message. It is also a read-only buffer.\n\n"
		"The publisher cannot reuse the dma-buf while the message, a Plane or a view exists.",
	.tp_basicsize = sizeof(struct plane),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = plane_dealloc,
	.tp_as_buffer = &buffer_procs,
	.tp_members = members,
	.tp_getset = properties,
	.tp_methods = methods,
};
