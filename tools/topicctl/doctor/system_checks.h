/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_DOCTOR_SYSTEM_CHECKS_H
#define TOPICCTL_DOCTOR_SYSTEM_CHECKS_H

#include <stdbool.h>

/*
 * Adds findings about the module, the device node and its permissions. @module_path is a file to
 * check instead of the installed module, or NULL. Returns whether topics can be used.
 */
bool check_system(const char *module_path);

#endif
