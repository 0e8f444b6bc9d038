/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_C_HEADER_H
#define TOPICCTL_C_HEADER_H

#include <topicdev/schema.h>

/* Prints a header for C and C++ that defines @type and, unless @schema is NULL, its structs. */
void c_header_print(const struct topicdev_schema *schema, const struct topicdev_type *type);

#endif
