/* SPDX-License-Identifier: MIT */
/*
 * The command line of "topicctl bridge foxglove". topicctl also links command.c, for --help, the man
 * page and completion, so that file must not depend on the rest of the bridge.
 */
#ifndef BRIDGE_FOXGLOVE_COMMAND_H
#define BRIDGE_FOXGLOVE_COMMAND_H

#include "cli/command.h"

struct foxglove_options {
	const char *address;
	uint64_t port;
	struct string_list allowed_origins;
	struct string_list allowed_hosts;
	bool include_restricted;
	uint64_t max_viewers;
	int64_t max_delay_ns;
};

extern struct foxglove_options foxglove_options;
extern const struct command bridge_foxglove_command;

#endif
