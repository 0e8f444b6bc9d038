/* SPDX-License-Identifier: MIT */
/* The output of "topicctl doctor": lines of text, or one JSON array. */
#ifndef TOPICCTL_DOCTOR_FINDINGS_H
#define TOPICCTL_DOCTOR_FINDINGS_H

#include <stdint.h>

#include "cli/report.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,
	VERDICT_PROBLEM,
};

void begin_findings(void);

/* @check is the identifier of the finding in the JSON output. @format gives the message. */
void add_finding(enum verdict verdict, const char *check, const char *format, ...) PRINTF_LIKE(3);

/* Adds a member to the JSON object of the last finding. */
void add_json_count(const char *name, uint64_t count);

/* Adds a fix to the last finding: a command to run, or a description of the change to make. */
void add_fix(const char *format, ...) PRINTF_LIKE(1);

/* Completes the output. Returns EXIT_FAILURE if any finding was a problem. */
int end_findings(void);

#endif
