/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LOCKSTEP_FILE_H
#define TOPIC_LOCKSTEP_FILE_H

#include "lockstep_state.h"

long topic_open_session_ioctl(void __user *argp, size_t size);
long topic_open_participant_ioctl(void __user *argp, size_t size);
long topic_session_clock_ioctl(void __user *argp, size_t size);
long topic_participant_ioctl(struct topic_participant *participant, unsigned int cmd,
			     unsigned long arg);

#endif
