/* SPDX-License-Identifier: MIT */
/* The base class of topicdev.Client. */
#ifndef TOPICDEV_PYTHON_CLIENT_H
#define TOPICDEV_PYTHON_CLIENT_H

#include "endpoint.h"

#include <topicdev/service.h>

extern PyTypeObject client_type;

/*
 * Returns the tuple (token, result) for an outcome of @client. The token is the one that was passed
 * to _start_call(), and the result is a Message or an exception. Takes ownership of the reply.
 */
PyObject *build_outcome(struct handle *client, const struct topicdev_outcome *outcome);

#endif
