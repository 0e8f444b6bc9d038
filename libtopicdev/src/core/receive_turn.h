/* SPDX-License-Identifier: MIT */
#ifndef TD_RECEIVE_TURN_H
#define TD_RECEIVE_TURN_H

#include "subscriber_state.h"

/* Receives without waiting, and without regard to the session. */
typedef int td_take_function(struct topicdev_subscriber *subscriber,
			     const struct topicdev_message **message);

/*
 * Calls @take in a turn of the subscriber's lockstep session, in which @timeout_ns is measured.
 * Returns -ERESTART if the session has ended.
 */
int td_receive_in_turn(struct topicdev_subscriber *subscriber,
		       const struct topicdev_message **message, int64_t timeout_ns,
		       td_take_function *take);

#endif
