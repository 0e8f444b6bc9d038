/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_GEN_CXX_TYPES_H
#define TOPICCTL_GEN_CXX_TYPES_H

#include <topicdev/schema.h>

/* Prints the C++ value and view of a type. Those of its nested types must precede them. */
void cxx_types_print(const struct topicdev_definition *definition);

/* Prints the function through which the C++ binding finds the variable @variable_name. */
void cxx_types_print_type_function(const struct topicdev_definition *root,
				   const char *variable_name);

#endif
