// SPDX-License-Identifier: MIT
#include "message.h"

#include "arguments.h"
#include "interned.h"
#include "plane.h"
#include "pool_region.h"
#include "records.h"

/* The tail capacity of the objects that the free list recycles. */
#define SMALL_TAIL_SIZE 96
#define FREE_LIST_CAPACITY 256

/* The tail of a message that is read in place. */
struct pool_reference {
	const struct topicdev_message *library_message;
	struct py_subscriber *subscriber;
	struct pool_region region;
	bool is_frame;
};

struct message {
	PyObject ob_base;
	struct topicdev_message header;
	PyObject *type;
	/* A struct pool_reference if header.in_pool is set, and otherwise a copy of the payload. */
	char tail[] __attribute__((aligned(2 * sizeof(void *))));
};

_Static_assert(sizeof(struct pool_reference) <= SMALL_TAIL_SIZE,
	       "a message that is read in place must fit in an object from the free list");

static struct message *free_list[FREE_LIST_CAPACITY];
static unsigned int free_count;

static struct message *allocate_message(const struct topicdev_message *header, PyObject *type,
					size_t tail_size)
{
	struct message *self;

	if (tail_size <= SMALL_TAIL_SIZE && free_count)
		self = free_list[--free_count];
	else
		self = PyObject_Malloc(sizeof(*self) + Py_MAX(tail_size, SMALL_TAIL_SIZE));
	if (!self)
		return (struct message *)PyErr_NoMemory();
	PyObject_Init(&self->ob_base, &message_type);
	self->header = *header;
	self->type = Py_NewRef(type);
	return self;
}

static PyObject *copy_message(const struct topicdev_message *message, PyObject *type)
{
	struct message *self = allocate_message(message, type, message->size);

	if (self) {
		self->header.data = memcpy(self->tail, message->data, message->size);
		self->header.in_pool = false;
	}
	return (PyObject *)self;
}

static PyObject *hold_message(struct py_subscriber *subscriber,
			      const struct topicdev_message *message, bool is_frame)
{
	struct message *self =
		allocate_message(message, subscriber->type, sizeof(struct pool_reference));
	struct pool_reference *reference;

	if (!self) {
		topicdev_release(message);
		return NULL;
	}
	reference = (struct pool_reference *)self->tail;
	reference->library_message = message;
	reference->subscriber = (struct py_subscriber *)handle_get(&subscriber->handle);
	if (is_frame)
		pool_region_register_pages(&reference->region, message->data, message->size);
	else
		pool_region_register(&reference->region, message->data, message->size);
	reference->is_frame = is_frame;
	subscriber->held_frame_count += is_frame;
	subscriber->held_count++;
	subscriber->held_bytes += is_frame ? 0 : message->size;
	return (PyObject *)self;
}

static void release_message(struct pool_reference *reference)
{
	reference->subscriber->held_count--;
	reference->subscriber->held_frame_count -= reference->is_frame;
	reference->subscriber->held_bytes -= reference->is_frame ? 0 : reference->region.size;
	pool_region_unregister(&reference->region);
	topicdev_release(reference->library_message);
	handle_put(&reference->subscriber->handle);
}

static int load_topic_type(struct py_subscriber *subscriber)
{
	struct topicdev_topic *topic;
	int error = topicdev_subscriber_topic(subscriber->handle.library_handle, &topic);
	PyObject *type = error ? raise_os_error(error) : build_type(&topic->type);

	if (!error)
		free(topic);
	if (!type)
		return -1;
	Py_XSETREF(subscriber->type, type);
	return 0;
}

/*
 * Reloads the type and the limits, which change when the subscriber attaches to another topic.
 * Endpoint ids increase, so the first message of a new topic has an id above max_publisher_id.
 */
static __attribute__((noinline)) int refresh_topic_state(struct py_subscriber *subscriber,
							 uint64_t publisher_id)
{
	struct topicdev_status status;
	int error = topicdev_subscriber_status(subscriber->handle.library_handle, &status);

	if (error) {
		raise_os_error(error);
		return -1;
	}
	if (!subscriber->is_type_declared && status.topic_id != subscriber->topic_id &&
	    load_topic_type(subscriber))
		return -1;
	subscriber->topic_id = status.topic_id;
	subscriber->max_publisher_id = publisher_id;
	subscriber->max_bytes = status.max_bytes;
	subscriber->max_held = status.max_held;
	return 0;
}

/*
 * A program may keep a Message indefinitely. Held messages must therefore leave one of max_held
 * free for the next receive, and half of max_bytes free for the queue.
 */
static bool can_hold_message(struct py_subscriber *subscriber, size_t size)
{
	struct topicdev_status status;

	if (subscriber->held_count + 1 >= subscriber->max_held ||
	    subscriber->held_bytes + size > subscriber->max_bytes / 2)
		return false;
	/* An ordinary receive loop still holds the previous message: avoid a system call there. */
	if (subscriber->held_count < 2)
		return true;
	/* pinned_bytes counts whole pool buffers, which can be larger than their payloads. */
	return !topicdev_subscriber_status(subscriber->handle.library_handle, &status) &&
	       status.pinned_bytes <= status.max_bytes / 2;
}

PyObject *message_wrap(struct py_subscriber *subscriber, const struct topicdev_message *message)
{
	PyObject *copy = NULL;

	if (message->publisher <= subscriber->max_publisher_id ||
	    !refresh_topic_state(subscriber, message->publisher)) {
		/* A copy would have no dma-bufs. */
		if (message->in_pool && topicdev_get_frame(message))
			return hold_message(subscriber, message, true);
		if (message->in_pool && can_hold_message(subscriber, message->size))
			return hold_message(subscriber, message, false);
		copy = copy_message(message, subscriber->type);
	}
	topicdev_release(message);
	return copy;
}

PyObject *message_wrap_reply(struct py_subscriber *client, const struct topicdev_message *reply)
{
	PyObject *copy;

	if (reply->in_pool && client->held_count + 1 < client->max_held)
		return hold_message(client, reply, false);
	copy = copy_message(reply, client->type);
	topicdev_release(reply);
	return copy;
}

const struct topicdev_message *message_get_header(PyObject *message)
{
	return &((struct message *)message)->header;
}

PyObject *message_from_header(const struct topicdev_message *header)
{
	return (PyObject *)((char *)header - offsetof(struct message, header));
}

static void message_dealloc(PyObject *object)
{
	struct message *self = (struct message *)object;

	if (self->header.in_pool)
		release_message((struct pool_reference *)self->tail);
	Py_DECREF(self->type);
	if ((self->header.in_pool || self->header.size <= SMALL_TAIL_SIZE) &&
	    free_count < FREE_LIST_CAPACITY)
		free_list[free_count++] = self;
	else
		PyObject_Free(self);
}

static int message_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct message *self = (struct message *)object;

	return PyBuffer_FillInfo(view, object, (void *)self->header.data, self->header.size, true,
				 flags);
}

static PyObject *message_get_data(PyObject *self, void *closure UNUSED)
{
	return PyMemoryView_FromObject(self);
}

PyDoc_STRVAR(value_doc, "The payload, decoded according to `type` on each access.\n\n"
			"Raises:\n"
			"    ValueError: The payload is not a valid value of the type.");

static PyObject *message_get_value(PyObject *self, void *closure UNUSED)
{
	return PyObject_CallMethodOneArg(((struct message *)self)->type, interned._decode, self);
}

static PyObject *message_get_dmabufs(PyObject *object, void *closure UNUSED)
{
	struct message *self = (struct message *)object;
	const struct pool_reference *reference = (struct pool_reference *)self->tail;

	if (!self->header.in_pool || !reference->is_frame)
		return PyTuple_New(0);
	return create_planes(object, reference->library_message);
}

PyDoc_STRVAR(tobytes_doc, "tobytes($self, /)\n--\n\nReturn a copy of the payload as bytes.");

static PyObject *message_copy_bytes(PyObject *self, PyObject *args UNUSED)
{
	const struct topicdev_message *header = message_get_header(self);

	return PyBytes_FromStringAndSize(header->data, header->size);
}

const char payload_array_doc[] =
	"array($self, /, shape=None, dtype=None)\n--\n\n"
	"Return a read-only NumPy view of the payload.\n\n"
	"Args:\n"
	"    shape: The shape of the array. The default is one struct, or one dimension.\n"
	"    dtype: The item type. The default is the struct of `type`, or else uint8.\n\n"
	"Raises:\n"
	"    ValueError: The payload size does not match shape and dtype.";

PyObject *create_payload_array(PyObject *payload, PyObject *type, PyObject *const *args,
			       Py_ssize_t arg_count, PyObject *keywords)
{
	static const char *const names[] = { "shape", "dtype", NULL };
	PyObject *values[] = { Py_None, Py_None };

	if (unpack_arguments(args, arg_count, keywords, names, 0, values))
		return NULL;
	return PyObject_CallMethodObjArgs(type, interned.array, payload, values[0], values[1],
					  NULL);
}

static PyObject *message_create_array(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
				      PyObject *keywords)
{
	return create_payload_array(self, ((struct message *)self)->type, args, arg_count,
				    keywords);
}

/* Pickles refer to this function by its module and name. */
static PyObject *restore_message(PyObject *module UNUSED, PyObject *args)
{
	struct topicdev_message header = {};
	PyObject *type;

	if (!PyArg_ParseTuple(args, "Oy#KKKKK", &type, &header.data, &header.size, &header.sequence,
			      &header.lost, &header.publish_time_ns, &header.source_time_ns,
			      &header.publisher))
		return NULL;
	return copy_message(&header, type);
}

PyMethodDef message_functions[] = {
	{ "restore_message", restore_message, METH_VARARGS, NULL },
	{},
};

/* A frame whose payload is only its metadata would lose its contents in a copy. */
static int check_copyable(const struct message *self)
{
	const struct pool_reference *reference = (const struct pool_reference *)self->tail;

	if (!self->header.in_pool || !reference->is_frame ||
	    topicdev_get_frame(reference->library_message)->payload != TOPICDEV_FRAME_METADATA)
		return 0;
	PyErr_SetString(PyExc_TypeError,
			"cannot pickle or copy a message whose contents are in dma-bufs");
	return -1;
}

static PyObject *message_reduce(PyObject *self, PyObject *args UNUSED)
{
	AUTO_DECREF PyObject *module = PyImport_ImportModule("topicdev._native");
	const struct topicdev_message *header = message_get_header(self);

	if (!module || check_copyable((struct message *)self))
		return NULL;
	return Py_BuildValue("N(ONKKKKK)", PyObject_GetAttrString(module, "restore_message"),
			     ((struct message *)self)->type, message_copy_bytes(self, NULL),
			     header->sequence, header->lost, header->publish_time_ns,
			     header->source_time_ns, header->publisher);
}

static PyObject *message_repr(PyObject *self)
{
	const struct topicdev_message *header = message_get_header(self);

	return PyUnicode_FromFormat("<topicdev.Message %llu of %zu bytes>",
				    (unsigned long long)header->sequence, header->size);
}

#define HEADER_OFFSET(member) offsetof(struct message, header.member)

static PyMemberDef members[] = {
	{ "size", T_PYSSIZET, HEADER_OFFSET(size), READONLY, "The payload size in bytes." },
	{ "sequence", T_ULONGLONG, HEADER_OFFSET(sequence), READONLY,
	  "The sequence number on the topic, starting at 0." },
	{ "lost", T_ULONGLONG, HEADER_OFFSET(lost), READONLY,
	  "The number of messages that the subscriber lost immediately before this one." },
	{ "publish_time_ns", T_ULONGLONG, HEADER_OFFSET(publish_time_ns), READONLY,
	  "The publish time, on the clock of get_time_ns('monotonic')." },
	{ "source_time_ns", T_ULONGLONG, HEADER_OFFSET(source_time_ns), READONLY,
	  "The publisher's timestamp, on the clock of the topic, or 0." },
	{ "publisher", T_ULONGLONG, HEADER_OFFSET(publisher), READONLY,
	  "The endpoint id of the publisher." },
	{ "in_place", T_BOOL, HEADER_OFFSET(in_pool), READONLY,
	  "True if the payload is read in place, and False if the package copied it." },
	{ "type", T_OBJECT_EX, offsetof(struct message, type), READONLY,
	  "The Type that decodes the payload." },
	{},
};

static PyGetSetDef properties[] = {
	{ .name = "data",
	  .get = message_get_data,
	  .doc = "The payload, as a read-only memoryview." },
	{ .name = "dmabufs",
	  .get = message_get_dmabufs,
	  .doc = "A tuple with a Plane for each range of a dma-buf that the message has." },
	{ .name = "value", .get = message_get_value, .doc = value_doc },
	{},
};

static PyMethodDef methods[] = {
	{ "tobytes", message_copy_bytes, METH_NOARGS, tobytes_doc },
	{ "__reduce__", message_reduce, METH_NOARGS, NULL },
	{ "array", AS_METHOD(message_create_array), METH_FASTCALL_KEYWORDS, payload_array_doc },
	{},
};

static PyBufferProcs buffer_procs = { .bf_getbuffer = message_get_buffer };

PyTypeObject message_type = {
	STATIC_TYPE("topicdev.Message"),
	.tp_doc = "A received message, which is also a read-only buffer of its payload.\n\n"
		  "The payload remains valid while the message or any view of it exists.",
	.tp_basicsize = sizeof(struct message),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = message_dealloc,
	.tp_repr = message_repr,
	.tp_as_buffer = &buffer_procs,
	.tp_members = members,
	.tp_getset = properties,
	.tp_methods = methods,
};
