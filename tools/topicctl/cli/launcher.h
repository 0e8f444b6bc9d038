/* SPDX-License-Identifier: MIT */
/* Starts the commands that are separate programs, so that topicctl need not link their libraries. */
#ifndef TOPICCTL_LAUNCHER_H
#define TOPICCTL_LAUNCHER_H

#include "command.h"

/*
 * Replaces this process with @command->program, found in ../libexec/topicdev relative to the running
 * executable. Returns only on failure, with EXIT_FAILURE, after reporting the error.
 */
int launch_program(const struct command *command, char **argv);

#endif
