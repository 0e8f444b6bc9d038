/* SPDX-License-Identifier: MIT */
/* Conversion of keyword dictionaries to endpoint options. arguments.h describes @references. */
#ifndef TOPICDEV_PYTHON_OPTIONS_H
#define TOPICDEV_PYTHON_OPTIONS_H

#include "native.h"

#include <topicdev/service.h>

/* A keyword that is missing or None leaves its member of @options unchanged. */
int parse_publisher_options(PyObject *dict, PyObject *references,
			    struct topicdev_publisher_options *options);
int parse_subscriber_options(PyObject *dict, PyObject *references,
			     struct topicdev_subscriber_options *options);
int parse_client_options(PyObject *dict, PyObject *references,
			 struct topicdev_client_options *options);
int parse_server_options(PyObject *dict, PyObject *references,
			 struct topicdev_server_options *options);

#endif
