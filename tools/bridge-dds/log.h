/* SPDX-License-Identifier: MIT */
/* Rate-limited warnings. */
#ifndef BRIDGE_DDS_LOG_H
#define BRIDGE_DDS_LOG_H

#include "cli/report.h"

/* Prints "@subject: message". Each distinct line appears at most once per minute. Thread-safe. */
void log_warning(const char *subject, const char *format, ...) PRINTF_LIKE(2);

#endif
