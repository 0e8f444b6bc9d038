/* SPDX-License-Identifier: MIT */
/* Generates the bash completion script from the command and option tables. */
#ifndef TOPICCTL_COMPLETION_H
#define TOPICCTL_COMPLETION_H

#include "command.h"

void print_completion_script(const struct command *const *commands);

#endif
