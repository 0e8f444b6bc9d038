/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_DEFINITION_PATH_H
#define TOOLS_DEFINITION_PATH_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Whether @argument is for topicdev_schema_load(): a definition's file, or a ROS 2 type name. */
static inline bool is_definition_path(const char *argument)
{
	const char *extension = strrchr(argument, '.');

	if (!extension)
		return !fnmatch("?*/msg/?*", argument, FNM_PATHNAME) ||
		       !fnmatch("?*/srv/?*", argument, FNM_PATHNAME) ||
		       (!fnmatch("?*/?*", argument, FNM_PATHNAME) && access(argument, F_OK) != 0);
	return !strcmp(extension, ".msg") || !strcmp(extension, ".srv") ||
	       !strcmp(extension, ".idl");
}

#endif
