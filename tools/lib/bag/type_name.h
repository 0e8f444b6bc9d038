/* SPDX-License-Identifier: MIT */
/* The names of ROS 2 types. */
#ifndef BAG_TYPE_NAME_H
#define BAG_TYPE_NAME_H

#include <stdbool.h>

#define BAG_NAME_SIZE 128

/* For "demo/srv/Add_Event", the members are "demo", "srv", "Add" and "_Event". */
struct bag_type_name {
	char package[BAG_NAME_SIZE];
	char category[BAG_NAME_SIZE];
	char interface[BAG_NAME_SIZE];
	char suffix[BAG_NAME_SIZE]; /* empty in the category "msg" */
};

/*
 * Accepts "package/category/Type" and "package/Type". The components are identifiers, so a name
 * from a file cannot refer to a path outside a search directory.
 */
bool bag_parse_type_name(const char *text, struct bag_type_name *name);

#endif
