/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Subscriber. A queued message is received with the GIL held. */
#ifndef TOPICDEV_PYTHON_SUBSCRIBER_H
#define TOPICDEV_PYTHON_SUBSCRIBER_H

#include "endpoint.h"

extern PyTypeObject subscriber_type;

/*
 * Returns a subscriber whose library handle the caller has yet to set. @declared_type is the Type
 * that decodes its messages, or None to use the type of the topic.
 */
struct py_subscriber *subscriber_create(PyObject *declared_type);

/* Opens @self and returns None. The keywords in @dict override the defaults in @options. */
PyObject *open_subscriber(PyObject *self, PyObject *topic, PyObject *dict, PyObject *declared_type,
			  struct topicdev_subscriber_options *options);

/*
 * Returns a new reference to the subscriber of @self, with the exclusive right to receive from it.
 * Raises RuntimeError if another caller has that right. release_receiver() accepts NULL.
 */
struct py_subscriber *acquire_receiver(PyObject *self);
void release_receiver(struct py_subscriber *subscriber);

#endif
