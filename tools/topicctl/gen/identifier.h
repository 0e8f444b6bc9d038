/* SPDX-License-Identifier: MIT */
/* Converts the names in a schema into C and C++ identifiers. */
#ifndef TOPICCTL_GEN_IDENTIFIER_H
#define TOPICCTL_GEN_IDENTIFIER_H

#include <topicdev/schema.h>

struct identifier {
	char text[1024];
};

/* Converts "sensor_msgs/msg/NavSatFix" to sensor_msgs_nav_sat_fix, in lower or upper case. */
struct identifier make_identifier(const char *name, int (*convert_case)(int));

/* Returns the name of @field, with underscores appended if it is reserved. */
struct identifier make_member_name(const struct topicdev_definition *definition,
				   const struct topicdev_field *field);

/* Splits "sensor_msgs/msg/Image" into topicdev::msg::sensor_msgs and Image. */
struct identifier make_cxx_namespace(const char *type_name);
struct identifier make_cxx_class_name(const char *type_name);

/* Returns the C type of a number, such as "uint8_t" or "double". */
struct identifier make_number_type(enum topicdev_kind kind);

const char *get_shape_enumerator(enum topicdev_shape shape);

#endif
