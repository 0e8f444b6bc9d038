/* SPDX-License-Identifier: MIT */
/*
 * The command line of "topicctl bridge dds". topicctl also links command.c, for --help, the man page
 * and completion, so that file must not depend on Cyclone DDS or on the rest of the bridge.
 */
#ifndef BRIDGE_DDS_COMMAND_H
#define BRIDGE_DDS_COMMAND_H

#include "cli/command.h"

#define BRIDGE_DOMAIN_UNSET UINT64_MAX
/* The highest DDS domain whose UDP port numbers fit in 16 bits. */
#define BRIDGE_DOMAIN_MAX 232
#define MAX_ROS_HISTORY 1024

struct dds_options {
	struct string_list out;
	struct string_list in;
	struct string_list both;
	struct string_list exports;
	struct string_list imports;
	struct string_list best_effort;
	struct string_list rates; /* each is PATTERN=HZ */
	struct string_list structs;
	struct string_list latched;
	struct string_list msg_paths;
	const char *config_path;
	const char *node_name;
	uint64_t domain;
	uint64_t bandwidth; /* bytes per second, or 0 for no limit */
	uint64_t depth;
	uint64_t queue_bytes;
	uint64_t ros_history;
	int64_t stats_interval_ns;
};

extern struct dds_options dds_options;
extern const struct command bridge_dds_command;

#endif
