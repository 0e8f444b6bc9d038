/* SPDX-License-Identifier: MIT */
#ifndef TD_QUEUE_GROUP_H
#define TD_QUEUE_GROUP_H

#include "subscriber_state.h"

/* Validates the option queue_group, and sets @args->group. */
int td_set_queue_group(struct topic_subscribe *args,
		       const struct topicdev_subscriber_options *options);

/*
 * For a member whose ring is empty: moves the group's oldest message there. Returns 1, 0 if there is
 * none, or a negative errno value. With @waits, first sleeps as td_wait_until_readable() does.
 */
int td_take_from_group(struct topicdev_subscriber *subscriber, bool waits, uint64_t deadline_ns);

#endif
