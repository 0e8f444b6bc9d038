/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_GEN_C_VIEW_H
#define TOPICCTL_GEN_C_VIEW_H

#include <topicdev/schema.h>

/* Prints the C view of a type, and its functions. The views of its nested types must precede it. */
void c_view_print(const struct topicdev_definition *definition);

#endif
