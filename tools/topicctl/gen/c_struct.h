/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_GEN_C_STRUCT_H
#define TOPICCTL_GEN_C_STRUCT_H

#include <topicdev/schema.h>

/* Prints the plain struct of a type. The structs of its nested types must precede it. */
void c_struct_print(const struct topicdev_definition *definition);

#endif
