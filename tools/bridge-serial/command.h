/* SPDX-License-Identifier: MIT */
/*
 * The command line of "topicctl bridge serial". topicctl also links command.c, for --help, the man
 * page and completion, so that file must not depend on the rest of the bridge.
 */
#ifndef BRIDGE_SERIAL_COMMAND_H
#define BRIDGE_SERIAL_COMMAND_H

#include "cli/command.h"

struct serial_options {
	struct string_list in;
	struct string_list out;
	struct string_list include_directories;
	uint64_t baud;
	uint64_t max_size;
	uint64_t depth;
};

extern struct serial_options serial_options;
extern const struct command bridge_serial_command;

#endif
