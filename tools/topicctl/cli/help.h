/* SPDX-License-Identifier: MIT */
/* Generates --help from the command and option tables. */
#ifndef TOPICCTL_HELP_H
#define TOPICCTL_HELP_H

#include "command.h"

/* Paragraphs that --help and the man page share. */
extern const char help_introduction[];
extern const char help_units[];

/* Lists the commands in @group, or all of @commands if @group is NULL. */
void print_help_overview(const struct command *const *commands, const char *group);
void print_command_help(const struct command *command);

#endif
