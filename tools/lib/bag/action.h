/* SPDX-License-Identifier: MIT */
/* Private to this library: the message types that ROS 2 derives from an .action file. */
#ifndef BAG_ACTION_H
#define BAG_ACTION_H

#include "type_name.h"

#define BAG_SECTION_PREFIX \
	"\n================================================================================\nMSG: "

/*
 * @text is an .action file, which sections for the types that it uses may follow. Returns the
 * "ros2msg" text of the derived type @name, which the caller frees, or NULL if @text is not an
 * action or @name is not derived from it.
 */
char *bag_expand_action(const struct bag_type_name *name, const char *text);

/* Returns the text of the installed .action file for @name, which the caller frees, or NULL. */
char *bag_read_installed_action(const struct bag_type_name *name);

#endif
