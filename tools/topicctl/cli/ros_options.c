// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "ros_options.h"
#include "util/text.h"

#define PACKAGE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define TYPE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ" PACKAGE_CHARACTERS

/* Each array of choices starts with the two values that have an effect. */
enum {
	RELIABLE,
	BEST_EFFORT
};
enum {
	VOLATILE,
	TRANSIENT_LOCAL
};
enum {
	KEEP_LAST,
	KEEP_ALL
};

const char *const ros_reliability_names[] = { "reliable", "best_effort", "system_default",
					      "best_available", NULL };
const char *const ros_durability_names[] = { "volatile", "transient_local", "system_default",
					     NULL };
const char *const ros_history_names[] = { "keep_last", "keep_all", "system_default", NULL };
const char *const ros_profile_names[] = {
	"default",	    "sensor_data",	     "services_default", "parameters",
	"parameter_events", "action_status_default", "system_default",	 NULL,
};

/* In the order of ros_profile_names. */
static const struct ros_qos profiles[] = {
	{ .depth = 10, .keep_last = true },
	{ .depth = 5, .keep_last = true, .best_effort = true },
	{ .depth = 10, .keep_last = true },
	{ .depth = 1000, .keep_last = true },
	{ .depth = 1000, .keep_last = true },
	{ .depth = 1, .keep_last = true, .transient_local = true },
	{},
};

struct ros_qos_options ros_qos_options = { -1, -1, -1, -1, 0 };

struct ros_qos get_ros_qos(void)
{
	const struct ros_qos_options *options = &ros_qos_options;
	struct ros_qos qos = options->profile < 0 ? (struct ros_qos){} : profiles[options->profile];

	if (options->reliability >= 0)
		qos.best_effort = options->reliability == BEST_EFFORT;
	if (options->durability >= 0)
		qos.transient_local = options->durability == TRANSIENT_LOCAL;
	if (options->history >= 0) {
		qos.keep_last = options->history == KEEP_LAST;
		qos.keep_all = options->history == KEEP_ALL;
	}
	qos.depth = options->depth ?: qos.keep_all ? 0 : qos.depth;
	return qos;
}

/* @kind is "/msg/" or "/srv/". */
static bool has_interface_syntax(const char *name, const char *kind)
{
	const char *type = name + strspn(name, PACKAGE_CHARACTERS);

	if (!islower((unsigned char)*name) || *type != '/')
		return false;
	type += strncmp(type, kind, strlen(kind)) ? 1 : strlen(kind);
	return isupper((unsigned char)*type) && !type[strspn(type, TYPE_CHARACTERS)];
}

bool has_ros_type_syntax(const char *name)
{
	return has_interface_syntax(name, "/msg/");
}

bool has_ros_service_syntax(const char *name)
{
	return has_interface_syntax(name, "/srv/");
}

bool is_ros_type_name(const char *name)
{
	return has_ros_type_syntax(name) &&
	       (strstr(name, "/msg/") || strstr(name, "_msgs/") || strstr(name, "_interfaces/"));
}

static char *expand_interface_name(const char *name, const char *kind)
{
	int package_length = (int)strcspn(name, "/");

	if (!has_interface_syntax(name, kind) || strstr(name, kind))
		return text_format("%s", name);
	return text_format("%.*s%s%s", package_length, name, kind, name + package_length + 1);
}

char *expand_ros_type_name(const char *name)
{
	return expand_interface_name(name, "/msg/");
}

char *expand_ros_service_name(const char *name)
{
	return expand_interface_name(name, "/srv/");
}
