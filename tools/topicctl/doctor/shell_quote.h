/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_DOCTOR_SHELL_QUOTE_H
#define TOPICCTL_DOCTOR_SHELL_QUOTE_H

/* Returns @word quoted for a shell, without control characters. The caller frees the result. */
char *quote_for_shell(const char *word);

#endif
