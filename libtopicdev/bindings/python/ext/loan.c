// SPDX-License-Identifier: MIT
/*
 * A view that outlives the commit could modify the published message, or read a later one. Views
 * therefore refer to a separate LoanMemory object. If that object has other references at the
 * commit, the views keep the memory and a copy is published.
 *
 * The test is the reference count, which includes every buffer export. A count of exports alone
 * would miss numpy.ndarray(buffer=...), which keeps the pointer and a reference but no export.
 */
#include "loan.h"

#include "arguments.h"
#include "interned.h"
#include "pool_region.h"
#include "publish.h"

/* The references to an unshared array: one from the loan, and the target of the with statement. */
#define UNSHARED_ARRAY_REFERENCES 2

struct loan_memory {
	PyObject ob_base;
	struct handle *handle;
	PyObject *owner; /* as in struct service_loan, or NULL for a publisher */
	void *library_loan; /* a struct topicdev_loan or a service's buffer; NULL after it was sent */
	void (*cancel)(struct handle *handle, void *library_loan);
	struct pool_region region;
};

struct loan {
	PyObject ob_base;
	struct loan_memory *memory; /* NULL during a commit, and after the loan has ended */
	PyObject *view; /* the memoryview that Loan.data returns, or NULL */
	PyObject *array; /* the NumPy array that __enter__() returns in place of @view, or NULL */
	PyObject *result;
	size_t message_size; /* the default size of the commit */
};

static int loan_memory_get_buffer(PyObject *object, Py_buffer *view, int flags)
{
	struct loan_memory *self = (struct loan_memory *)object;

	return PyBuffer_FillInfo(view, object, self->region.data, self->region.size, false, flags);
}

static void loan_memory_dealloc(PyObject *object)
{
	struct loan_memory *self = (struct loan_memory *)object;

	pool_region_unregister(&self->region);
	if (self->library_loan && self->cancel)
		self->cancel(self->handle, self->library_loan);
	Py_XDECREF(self->owner);
	handle_put(self->handle);
	PyObject_Free(self);
}

static PyBufferProcs loan_memory_buffer_procs = { .bf_getbuffer = loan_memory_get_buffer };

PyTypeObject loan_memory_type = {
	STATIC_TYPE("topicdev._native.LoanMemory"),
	.tp_doc = "The buffer exporter behind the views of a Loan.",
	.tp_basicsize = sizeof(struct loan_memory),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = loan_memory_dealloc,
	.tp_as_buffer = &loan_memory_buffer_procs,
};

int parse_loan_arguments(PyObject *const *args, Py_ssize_t arg_count, PyObject *keywords,
			 const struct encoder *encoder, struct loan_settings *settings)
{
	static const char *const names[] = { "size", "initialize", NULL };
	PyObject *values[] = { Py_None, Py_None };
	Py_ssize_t size;
	int initialize;

	if (unpack_arguments(args, arg_count, keywords, names, 0, values))
		return -1;
	initialize = Py_IsNone(values[1]) ? encoder->initializes_loans : PyObject_IsTrue(values[1]);
	if (initialize < 0)
		return -1;
	if (Py_IsNone(values[0]) && !encoder->fixed_size) {
		PyErr_SetString(PyExc_TypeError, "size is required: the type has no fixed size");
		return -1;
	}
	size = Py_IsNone(values[0]) ? (Py_ssize_t)encoder->fixed_size :
				      PyNumber_AsSsize_t(values[0], NULL);
	if (size < 0 && !PyErr_Occurred())
		PyErr_Format(PyExc_ValueError, "size must not be negative: %zd", size);
	*settings = (struct loan_settings){ .size = size, .initialize = initialize };
	return size < 0 ? -1 : 0;
}

/* Returns a Loan of @loan->buffer. A failure cancels @library_loan. */
static PyObject *wrap_loan(const struct service_loan *loan, void *library_loan, size_t size)
{
	struct loan_memory *memory = PyObject_New(struct loan_memory, &loan_memory_type);
	struct loan *self;

	if (!memory) {
		if (loan->cancel)
			loan->cancel(loan->handle, library_loan);
		return NULL;
	}
	memory->handle = handle_get(loan->handle);
	memory->owner = Py_XNewRef(loan->owner);
	memory->library_loan = library_loan;
	memory->cancel = loan->cancel;
	pool_region_register(&memory->region, loan->buffer, size);
	self = (struct loan *)PyType_GenericAlloc(&loan_type, 0);
	if (!self) {
		Py_DECREF(memory);
		return NULL;
	}
	self->memory = memory;
	self->message_size = size;
	return (PyObject *)self;
}

static void cancel_publisher_loan(struct handle *publisher UNUSED, void *library_loan)
{
	topicdev_cancel(library_loan);
}

PyObject *loan_create(struct handle *publisher, const struct loan_settings *settings)
{
	struct service_loan loan = { .handle = publisher, .cancel = cancel_publisher_loan };
	struct topicdev_loan *library_loan;
	int error = (settings->initialize ? topicdev_borrow_initialized : topicdev_borrow)(
		publisher->library_handle, settings->size, &library_loan);

	if (error)
		return raise_os_error(error);
	loan.buffer = library_loan->data;
	return wrap_loan(&loan, library_loan, settings->size);
}

PyObject *loan_create_for_service(const struct service_loan *loan,
				  const struct loan_settings *settings)
{
	AUTO_DECREF PyObject *self = wrap_loan(loan, loan->buffer, settings->size);
	AUTO_DECREF PyObject *result = NULL;

	if (!self || !settings->initialize)
		return Py_XNewRef(self);
	memset(loan->buffer, 0, settings->size);
	if (Py_IsNone(loan->type))
		return Py_NewRef(self);
	result = PyObject_CallMethod(loan->type, "_write_defaults", "O",
				     ((struct loan *)self)->memory);
	return result ? Py_NewRef(self) : NULL;
}

static PyObject *raise_loan_ended(void)
{
	return PyErr_Format(closed_error, "the loan was already committed or cancelled");
}

PyDoc_STRVAR(data_doc, "A writable memoryview of the loan, which commit() and cancel() release.\n\n"
		       "Raises:\n"
		       "    ClosedError: The loan was already committed or cancelled.");

static PyObject *loan_get_data(PyObject *object, void *closure UNUSED)
{
	struct loan *self = (struct loan *)object;
	AUTO_DECREF PyObject *memory = Py_XNewRef(self->memory);

	if (!memory)
		return raise_loan_ended();
	if (!self->view)
		Py_XSETREF(self->view, PyMemoryView_FromObject(memory));
	return Py_XNewRef(self->view);
}

/* Steals the reference to @view. A view with exports of its own cannot be released, and remains. */
static void release_view(PyObject *view)
{
	AUTO_DECREF PyObject *result = PyObject_CallMethodNoArgs(view, interned.release);

	if (!result)
		PyErr_Clear();
	Py_DECREF(view);
}

/*
 * Steals the reference to @array. NumPy has no release(), so this resets the array to zero items,
 * which drops its reference to the loan's memory. NumPy also counts no exports: memoryview(array)
 * and array.flat keep a pointer and a plain reference. A shared array must therefore remain intact.
 */
static void release_array(PyObject *array)
{
	AUTO_DECREF PyObject *result = NULL;

	if (Py_REFCNT(array) <= UNSHARED_ARRAY_REFERENCES)
		result = PyObject_CallMethod(array, "__setstate__", "((i(i)NOy))", 1, 0,
					     PyObject_GetAttrString(array, "dtype"), Py_False, "");
	if (!result)
		PyErr_Clear();
	Py_DECREF(array);
}

/* Releases the views that @self created, and transfers its memory reference to the caller. */
static struct loan_memory *detach_memory(struct loan *self)
{
	struct loan_memory *memory = self->memory;
	PyObject *view = self->view, *array = self->array;

	self->memory = NULL;
	self->view = NULL;
	self->array = NULL;
	if (array)
		release_array(array);
	if (view)
		release_view(view);
	return memory;
}

PyObject *loan_take_payload(PyObject *loan, PyObject *owner, struct topicdev_outgoing *message)
{
	struct loan *self = (struct loan *)loan;
	struct loan_memory *memory;
	PyObject *copy;

	if (!self->memory)
		return raise_loan_ended();
	if (self->memory->owner != owner)
		return PyErr_Format(PyExc_ValueError, "the loan was not borrowed from %R", owner);
	memory = detach_memory(self);
	message->size = self->message_size;
	if (Py_REFCNT(memory) == 1) {
		message->data = memory->library_loan;
		memory->library_loan = NULL;
		return (PyObject *)memory;
	}
	copy = PyBytes_FromStringAndSize(memory->region.data, message->size);
	message->data = copy ? PyBytes_AS_STRING(copy) : NULL;
	Py_DECREF(memory);
	return copy;
}

static PyObject *commit_to_service(struct loan *self, const struct topicdev_outgoing *message,
				   PyObject *timeout)
{
	AUTO_DECREF PyObject *owner = Py_NewRef(self->memory->owner);

	if (message->source_time_ns)
		return PyErr_Format(PyExc_TypeError, "a request or a reply has no source_time_ns");
	self->message_size = message->size;
	return PyObject_CallMethod(owner, "_commit_loan", "OO", self, timeout);
}

static PyObject *commit_to_topic(struct loan *self, struct topicdev_outgoing *message,
				 int64_t timeout_ns)
{
	struct loan_memory *memory = detach_memory(self);
	bool has_views = Py_REFCNT(memory) > 1;
	PyObject *result;

	message->loan = has_views ? NULL : memory->library_loan;
	message->data = memory->region.data;
	result =
		publish_message(memory->handle, message, has_views ? message->size : 0, timeout_ns);
	if (!result) {
		self->memory = memory;
		return NULL;
	}
	if (!has_views)
		memory->library_loan = NULL;
	Py_DECREF(memory);
	return result;
}

/* @timeout_ns is the value of @timeout. */
static PyObject *commit_memory(struct loan *self, struct topicdev_outgoing *message,
			       PyObject *timeout, int64_t timeout_ns)
{
	PyObject *result = self->memory->owner ? commit_to_service(self, message, timeout) :
						 commit_to_topic(self, message, timeout_ns);

	if (result)
		Py_XSETREF(self->result, Py_NewRef(result));
	return result;
}

PyDoc_STRVAR(commit_doc,
	     "commit($self, /, size=None, timeout=None, source_time_ns=0)\n--\n\n"
	     "Publish the loan and return a Result.\n\n"
	     "If a view other than `data` still exists, that view keeps the memory and a copy is\n"
	     "published. After an exception, the loan can be committed again or cancelled.\n\n"
	     "For a loan of a Client or a Request, this instead returns or raises as\n"
	     "Client.call(loan, timeout) or Request.reply(loan) does, and always ends the loan.\n\n"
	     "Args:\n"
	     "    size: The number of bytes to publish. The default is the whole loan.\n"
	     "    " DOC_TIMEOUT "\n"
	     "    " DOC_SOURCE_TIME "\n\n"
	     "Raises:\n"
	     "    ValueError: size exceeds the size of the loan.\n"
	     "    " DOC_PUBLISH_ERRORS);

static PyObject *loan_commit(PyObject *object, PyObject *const *args, Py_ssize_t arg_count,
			     PyObject *keywords)
{
	static const char *const names[] = { "size", "timeout", "source_time_ns", NULL };
	struct loan *self = (struct loan *)object;
	struct topicdev_outgoing message = {};
	PyObject *values[3] = { Py_None, Py_None };
	int64_t timeout_ns;
	Py_ssize_t size;

	if (unpack_arguments(args, arg_count, keywords, names, 0, values) ||
	    !convert_timeout(values[1], &timeout_ns) ||
	    parse_source_time(values[2], &message.source_time_ns))
		return NULL;
	size = Py_IsNone(values[0]) ? 0 : PyNumber_AsSsize_t(values[0], NULL);
	if (size == -1 && PyErr_Occurred())
		return NULL;
	if (!self->memory)
		return raise_loan_ended();
	message.size = Py_IsNone(values[0]) ? self->message_size : (size_t)size;
	if (message.size > self->memory->region.size)
		return PyErr_Format(PyExc_ValueError,
				    "cannot commit %zd bytes of a loan of %zu bytes", size,
				    self->memory->region.size);
	return commit_memory(self, &message, values[1], timeout_ns);
}

PyDoc_STRVAR(cancel_doc,
	     "cancel($self, /)\n--\n\n"
	     "End the loan without publishing it. This has no effect on a loan that has ended.");

static PyObject *loan_cancel(PyObject *self, PyObject *args UNUSED)
{
	Py_XDECREF(detach_memory((struct loan *)self));
	Py_RETURN_NONE;
}

static PyObject *loan_set_array(PyObject *object, PyObject *args)
{
	struct loan *self = (struct loan *)object;
	Py_ssize_t message_size;
	PyObject *array;

	if (!PyArg_ParseTuple(args, "On", &array, &message_size))
		return NULL;
	self->message_size = Py_MIN(self->message_size, (size_t)message_size);
	Py_XSETREF(self->array, Py_NewRef(array));
	Py_RETURN_NONE;
}

static PyObject *loan_enter(PyObject *self, PyObject *args UNUSED)
{
	PyObject *array = ((struct loan *)self)->array;

	return array ? Py_NewRef(array) : loan_get_data(self, NULL);
}

static PyObject *loan_exit(PyObject *object, PyObject *const *args, Py_ssize_t arg_count)
{
	struct loan *self = (struct loan *)object;
	struct topicdev_outgoing message = {};
	AUTO_DECREF PyObject *result = NULL;

	if (!self->memory || !arg_count || !Py_IsNone(args[0]))
		return loan_cancel(object, NULL);
	message.size = self->message_size;
	result = commit_memory(self, &message, Py_None, TOPICDEV_FOREVER);
	Py_CLEAR(self->memory);
	return result ? Py_NewRef(Py_None) : NULL;
}

static void loan_dealloc(PyObject *object)
{
	struct loan *self = (struct loan *)object;

	Py_XDECREF(self->array);
	Py_XDECREF(self->view);
	Py_XDECREF(self->memory);
	Py_XDECREF(self->result);
	PyObject_Free(self);
}

static PyMethodDef methods[] = {
	{ "commit", AS_METHOD(loan_commit), METH_FASTCALL_KEYWORDS, commit_doc },
	{ "cancel", loan_cancel, METH_NOARGS, cancel_doc },
	{ "_set_array", loan_set_array, METH_VARARGS, NULL },
	{ "__enter__", loan_enter, METH_NOARGS, NULL },
	{ "__exit__", AS_METHOD(loan_exit), METH_FASTCALL, NULL },
	{},
};

static PyGetSetDef properties[] = {
	{ .name = "data", .get = loan_get_data, .doc = data_doc },
	{},
};

static PyMemberDef members[] = {
	{ "result", T_OBJECT, offsetof(struct loan, result), READONLY,
	  "The value that the commit returned, or None before it." },
	{},
};

PyTypeObject loan_type = {
	STATIC_TYPE("topicdev.Loan"),
	.tp_doc =
		"Shared memory to fill and publish without a copy. See Publisher.loan().\n\n"
		"A with statement binds `data`. It commits the loan when the block ends normally,\n"
		"and cancels it when the block raises an exception.",
	.tp_basicsize = sizeof(struct loan),
	.tp_flags = Py_TPFLAGS_DEFAULT,
	.tp_dealloc = loan_dealloc,
	.tp_methods = methods,
	.tp_getset = properties,
	.tp_members = members,
};
