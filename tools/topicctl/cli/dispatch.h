/* SPDX-License-Identifier: MIT */
/* The body of main() for topicctl and for the programs that it launches. */
#ifndef TOPICCTL_DISPATCH_H
#define TOPICCTL_DISPATCH_H

#include "command.h"

/*
 * Parses @argv and runs the command that it names in the NULL-terminated array @commands. Does not
 * modify @argv. Returns the exit status.
 */
int dispatch_command(const struct command *const *commands, int argc, char **argv);

/*
 * The same for the program that @command->program names. @argv is topicctl's original command line,
 * and @run implements the command.
 */
int dispatch_launched_command(const struct command *command, int (*run)(int count, char **operands),
			      int argc, char **argv);

#endif
