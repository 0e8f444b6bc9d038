/* SPDX-License-Identifier: MIT */
/* Private to this library: the fields of common types, which no ROS 2 release has changed. */
#ifndef BAG_STANDARD_TYPES_H
#define BAG_STANDARD_TYPES_H

#include "type_name.h"

/* Returns .msg, .srv or .action text without the types that it uses, or NULL if the type is not known. */
const char *bag_find_standard_type(const struct bag_type_name *type);

#endif
