/* SPDX-License-Identifier: MIT */
/*
 * Reference-counted wrappers around library handles.
 *
 * A Python object holds one reference to its handle until close(). Each call in progress, message
 * that is read in place, loan and task holds another. close() shuts the library handle down, which
 * wakes blocked calls, and the last reference closes it.
 */
#ifndef TOPICDEV_PYTHON_HANDLE_H
#define TOPICDEV_PYTHON_HANDLE_H

#include "errors.h"

struct handle {
	const struct handle_ops *ops;
	void *library_handle;
	size_t reference_count;
	bool closed;
	/* A blocking call can miss a close() or a signal, so call_blocking() polls for both. */
	bool needs_polling;
};

struct handle_ops {
	size_t size; /* of the structure whose first member is the struct handle */
	int (*get_fd)(struct handle *handle);
	void (*shut_down)(struct handle *handle); /* may be NULL */
	void (*close)(struct handle *handle);
};

/* An instance of handle_type, the base class of endpoints, Node, Watch and Listener. */
struct handle_object {
	PyObject ob_base;
	struct handle *handle; /* NULL unless the object is open */
	bool is_borrowed; /* close() only drops the reference, because another object owns @handle */
};

extern PyTypeObject handle_type;

/* Marks a handle reference that is dropped when the variable goes out of scope. */
#define AUTO_PUT __attribute__((cleanup(cleanup_handle)))

/* Docstring entries that many methods share, without the indentation and the final newline. */
#define DOC_TIMEOUT "timeout: The maximum wait, in seconds or as a timedelta. None has no limit."
#define DOC_CLOSED_ERROR "ClosedError: The object was closed before or during the call."

struct handle *handle_create(const struct handle_ops *ops);

/*
 * Opens @object with a new reference to @handle and returns None. Raises OSError instead if
 * @open_result, the result of the library call that opened @handle, is a negative errno.
 */
PyObject *handle_install(PyObject *object, struct handle *handle, int open_result);

/* Marks @handle as closed, wakes blocked calls and drops the owner's reference. */
void handle_close(struct handle *handle);
void handle_free(struct handle *handle);

static inline struct handle *handle_get(struct handle *handle)
{
	handle->reference_count++;
	return handle;
}

static inline void handle_put(struct handle *handle)
{
	if (handle && !--handle->reference_count)
		handle_free(handle);
}

static inline void cleanup_handle(struct handle **handle)
{
	handle_put(*handle);
}

/* Returns a new reference to the handle of @object, or raises ClosedError. */
static inline struct handle *get_open_handle(PyObject *object)
{
	struct handle *handle = ((struct handle_object *)object)->handle;

	if (handle)
		return handle_get(handle);
	raise_closed_error();
	return NULL;
}

/* Returns a new reference to @object, or raises ClosedError. */
PyObject *require_open(PyObject *object);

typedef int blocking_function(void *context, int64_t timeout_ns);

/*
 * Calls @function without the GIL. After -EINTR, runs the Python signal handlers and calls it again
 * with the remaining timeout. Returns the non-negative result of @function. Raises OSError for a
 * negative result, and ClosedError if @handle, which may be NULL, is closed in the meantime.
 */
int call_blocking(blocking_function *function, void *context, struct handle *handle,
		  int64_t timeout_ns);

#endif
