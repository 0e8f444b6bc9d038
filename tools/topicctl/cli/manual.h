/* SPDX-License-Identifier: MIT */
/* Generates topicctl(1) from the command and option tables. */
#ifndef TOPICCTL_MANUAL_H
#define TOPICCTL_MANUAL_H

#include "command.h"

void print_man_page(const struct command *const *commands);

#endif
