/* SPDX-License-Identifier: MIT */
/* Detecting an endpoint whose process is stopped. */
#ifndef TOPICCTL_DOCTOR_PROCESS_STATE_H
#define TOPICCTL_DOCTOR_PROCESS_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* Returns whether a signal has stopped the process, as Ctrl+Z does. */
bool is_process_stopped(int32_t pid);

/* Adds the command that resumes the process to the last finding. */
void add_resume_fix(int32_t pid);

#endif
