/* SPDX-License-Identifier: MIT */
/*
 * Diagnostics on standard error, in the form "topicctl: action: cause". These functions escape
 * control characters, so callers may pass untrusted names unchanged.
 */
#ifndef TOPICCTL_REPORT_H
#define TOPICCTL_REPORT_H

#include <stdbool.h>
#include <stdlib.h>

#include "util/alloc.h"

#define EXIT_USAGE 2

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Prints "topicctl: " followed by the formatted line. */
void report_notice(const char *format, ...) PRINTF_LIKE(1);

/* Prints a line that the caller formats as "action: cause". Returns EXIT_FAILURE. */
int report_error(const char *format, ...) PRINTF_LIKE(1);

/*
 * The caller formats the action, and these append the cause: strerror(errno) and
 * topicdev_last_error() respectively. Both return EXIT_FAILURE.
 */
int report_errno(const char *format, ...) PRINTF_LIKE(1);
int report_library_error(const char *format, ...) PRINTF_LIKE(1);

/* Prints the command's name, the formatted cause and a pointer to --help. Returns EXIT_USAGE. */
int report_usage_error(const char *format, ...) PRINTF_LIKE(1);

/* Sets the command name for report_usage_error(). */
void report_set_command(const char *name);

/*
 * Shows a progress line, which the next progress line or diagnostic replaces. Does nothing unless
 * standard error is a terminal.
 */
void report_progress(const char *format, ...) PRINTF_LIKE(1);

/*
 * Flushes standard output. Returns false if any write to it has failed; the failure is reported
 * once and makes the exit status 1. A streaming command calls this before each wait, and exits if
 * the result is false.
 */
bool flush_output(void);

#endif
