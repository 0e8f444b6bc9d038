/* SPDX-License-Identifier: MIT */
/* The lockstep participant that all rates of a thread share. */
#ifndef TOPICDEV_NODE_RATE_PARTICIPANT_H
#define TOPICDEV_NODE_RATE_PARTICIPANT_H

/* Opens it on first use, and closes it when the thread exits. Returns its descriptor, or -1. */
int td_get_rate_participant(void);

#endif
