/* SPDX-License-Identifier: MIT */
#ifndef TD_STREAM_END_H
#define TD_STREAM_END_H

#include <errno.h>

#include "subscriber_state.h"

/* Whether @result, the result of a read or a receive, may report a refusal. */
static inline bool td_is_refusal(int result)
{
	return result == -EPROTOTYPE || result == -EACCES || result == -EPERM ||
	       result == -ENOSPC || result == -ENOMEM || result == -EEXIST;
}

/* Fails with the message for a refusal of a subscriber that requested @depth. */
int td_fail_subscriber_refused(const struct topicdev_subscriber *subscriber,
			       const struct topic_refusal *refusal, uint32_t depth);

/*
 * Fails with the last refusal of @subscriber, and marks that refusal as reported. Fails with
 * @fallback_code if the subscriber was never refused.
 */
int td_report_refusal(struct topicdev_subscriber *subscriber, int fallback_code);

/*
 * Handles a subscriber that has no message to receive and whose ring is in @state, a state after
 * TOPIC_STATE_ATTACHED. Returns -EAGAIN if the subscriber has reattached, and otherwise the result
 * of the receive.
 */
int td_handle_stream_end(struct topicdev_subscriber *subscriber, enum topic_state state);

#endif
