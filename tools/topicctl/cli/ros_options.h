/* SPDX-License-Identifier: MIT */
/* The type names and the options that the commands of "ros2" have in common. */
#ifndef TOPICCTL_ROS_OPTIONS_H
#define TOPICCTL_ROS_OPTIONS_H

#include "options.h"

/* Returns whether @name has the form "package/msg/Type" or "package/Type". */
bool has_ros_type_syntax(const char *name);

/* The same, but "package/Type" counts only if the package is named as interface packages are. */
bool is_ros_type_name(const char *name);

/* Returns @name, with "package/Type" expanded to "package/msg/Type". The caller frees it. */
char *expand_ros_type_name(const char *name);

/* The equivalents for "package/srv/Type". */
bool has_ros_service_syntax(const char *name);
char *expand_ros_service_name(const char *name);

/* The --qos-* options. Each int is an index into the array of choices, or -1. */
struct ros_qos_options {
	int profile;
	int reliability;
	int durability;
	int history;
	uint64_t depth;
};

extern struct ros_qos_options ros_qos_options;
extern const char *const ros_profile_names[];
extern const char *const ros_reliability_names[];
extern const char *const ros_durability_names[];
extern const char *const ros_history_names[];

struct ros_qos {
	uint32_t depth; /* 0 if no option gives one */
	bool best_effort;
	bool transient_local;
	bool keep_last;
	bool keep_all;
};

/* Returns the profile that --qos-profile selects, overridden by the other --qos-* options. */
struct ros_qos get_ros_qos(void);

/* clang-format off */
#define ROS_QOS_OPTIONS \
	OPTION_CHOICE("qos-profile", 0, "NAME", &ros_qos_options.profile, ros_profile_names, \
		      "the defaults of the other --qos options"), \
	OPTION_CHOICE("qos-reliability", 0, "NAME", &ros_qos_options.reliability, \
		      ros_reliability_names, "whether losses are acceptable"), \
	OPTION_CHOICE("qos-durability", 0, "NAME", &ros_qos_options.durability, \
		      ros_durability_names, "whether to use the topic's history"), \
	OPTION_CHOICE("qos-history", 0, "NAME", &ros_qos_options.history, ros_history_names, \
		      "whether new messages replace old ones"), \
	OPTION_COUNT("qos-depth", 0, "N", &ros_qos_options.depth, 1, UINT32_MAX, \
		     "the number of messages to keep")

#define ROS_UNSUPPORTED_RULES \
	RULE_UNSUPPORTED("qos-liveliness", 0, ROS_LIVELINESS_HINT), \
	RULE_UNSUPPORTED("qos-liveliness-lease-duration-seconds", 0, ROS_LIVELINESS_HINT), \
	RULE_UNSUPPORTED("no-daemon", 0, "omit it, because there is no daemon"), \
	RULE_UNSUPPORTED("spin-time", 0, "omit it, because discovery is immediate"), \
	RULE_UNSUPPORTED("use-sim-time", 's', "omit it; this command uses the system's clocks")
/* clang-format on */

#define ROS_LIVELINESS_HINT "omit it, because the kernel reports a publisher's exit immediately"

#endif
