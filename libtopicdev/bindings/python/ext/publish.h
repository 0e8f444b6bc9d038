/* SPDX-License-Identifier: MIT */
/* Publishing. The GIL is released only in order to block or to copy a large payload. */
#ifndef TOPICDEV_PYTHON_PUBLISH_H
#define TOPICDEV_PYTHON_PUBLISH_H

#include "endpoint.h"

/* Docstring entries for the methods that publish. */
#define DOC_SOURCE_TIME "source_time_ns: A timestamp on the clock of the topic, or 0 for none."
#define DOC_PUBLISH_ERRORS                                                                     \
	"TimeoutError: A subscriber with the policy 'block' had no free space in time.\n"      \
	"    BrokenPipeError: The topic is closed, or the publisher is shut down.\n"           \
	"    OSError: Another failure, such as EMSGSIZE for a message larger than max_size.\n" \
	"    " DOC_CLOSED_ERROR

/* Returns a Result. @copy_size is the number of bytes to copy, which is 0 for a loan. */
PyObject *publish_message(struct handle *handle, const struct topicdev_outgoing *message,
			  size_t copy_size, int64_t timeout_ns);

/* Publisher.publish() and Publisher.publish_batch(). */
PyObject *publisher_publish(PyObject *self, PyObject *const *args, Py_ssize_t arg_count,
			    PyObject *keywords);
PyObject *publisher_publish_batch(PyObject *self, PyObject *args, PyObject *keywords);

#endif
