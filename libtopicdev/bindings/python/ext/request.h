/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Request. Each view holds a reference, so the payload outlives it. */
#ifndef TOPICDEV_PYTHON_REQUEST_H
#define TOPICDEV_PYTHON_REQUEST_H

#include "endpoint.h"

#include <topicdev/service.h>

struct py_server {
	struct handle handle;
	struct encoder encoder;
	PyTypeObject *request_class; /* topicdev.Request */
	PyObject *request_type;
	PyObject *reply_type;
	struct request *open_requests;
	uint32_t held_count; /* of requests that are read in place */
};

extern PyTypeObject request_type;

/* Returns a Request. Takes ownership of @request, also on failure. */
PyObject *request_wrap(struct py_server *server, const struct topicdev_request *request);

/* Returns the next Request of @server, waiting for at most @timeout_ns. */
PyObject *receive_request(struct py_server *server, int64_t timeout_ns);

/* As receive_request(), but returns None instead of waiting. */
PyObject *try_receive_request(struct py_server *server);

void drop_open_requests(struct py_server *server);

#endif
