/* SPDX-License-Identifier: MIT */
/* Conversion of library structures to the dataclasses of the package. */
#ifndef TOPICDEV_PYTHON_RECORDS_H
#define TOPICDEV_PYTHON_RECORDS_H

#include "fields.h"

#include <topicdev/discovery.h>

/* The members of struct topicdev_type, which is converted in both directions. */
extern const struct field type_fields[];

/* Returns a str, which is empty if @text is NULL. */
PyObject *build_text(const char *text);

PyObject *build_type(const struct topicdev_type *type);
/* Returns a tuple of the request Type and the reply Type. */
PyObject *build_service_types(const struct topicdev_type *type);
PyObject *build_status(const struct topicdev_status *status);
PyObject *build_peers(const struct topicdev_peers *peers);
PyObject *build_topic(const struct topicdev_topic *topic);
PyObject *build_event(const struct topicdev_event *event);
PyObject *build_limits(const struct topicdev_limits *limits);

/* Converts and frees @topic. Raises OSError instead if @describe_result is a negative errno. */
PyObject *consume_topic(int describe_result, struct topicdev_topic *topic);

#endif
