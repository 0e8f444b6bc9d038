/* SPDX-License-Identifier: MIT */
#ifndef TD_WAIT_H
#define TD_WAIT_H

#include "subscriber_state.h"

/* Sets the error message for a wait that has failed with @code, and returns -@code. */
int td_fail_wait(const struct topicdev_subscriber *subscriber, int code);

/* Returns 0 when a message may be queued or the state may have changed, or a negative errno. */
int td_wait_until_readable(struct topicdev_subscriber *subscriber, uint64_t deadline_ns);

#endif
