/* SPDX-License-Identifier: MIT */
/* topicdev.Message. Each view holds a reference, so the payload outlives all of its views. */
#ifndef TOPICDEV_PYTHON_MESSAGE_H
#define TOPICDEV_PYTHON_MESSAGE_H

#include "endpoint.h"

extern PyTypeObject message_type;
extern PyMethodDef message_functions[];

/* Returns a Message. Takes ownership of @message, also on failure. */
PyObject *message_wrap(struct py_subscriber *subscriber, const struct topicdev_message *message);

/* As message_wrap(), for the reply of a call. @client has its type, and max_held, already set. */
PyObject *message_wrap_reply(struct py_subscriber *client, const struct topicdev_message *reply);

/* The method array() of @payload, a buffer that contains a value of @type. */
PyObject *create_payload_array(PyObject *payload, PyObject *type, PyObject *const *args,
			       Py_ssize_t arg_count, PyObject *keywords);
extern const char payload_array_doc[];

/* Conversions between a Message and its embedded header. Neither changes the reference count. */
const struct topicdev_message *message_get_header(PyObject *message);
PyObject *message_from_header(const struct topicdev_message *header);

#endif
