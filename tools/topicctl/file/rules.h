/* SPDX-License-Identifier: MIT */
/* The option rules that all file commands share. */
#ifndef TOPICCTL_FILE_RULES_H
#define TOPICCTL_FILE_RULES_H

#include "cli/options.h"

#define FILE_DOMAIN_RULE RULE_UNSUPPORTED("domain", 0, "a file has no domain")

#endif
