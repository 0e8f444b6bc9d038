/* SPDX-License-Identifier: MIT */
#ifndef TD_SUBSCRIBER_CONVERSION_H
#define TD_SUBSCRIBER_CONVERSION_H

#include "subscriber_state.h"

/* Forgets the previous topic's conversion. Call it before the subscriber can get another topic. */
void td_reset_conversion(struct topicdev_subscriber *subscriber);

/* If the subscriber is attached, chooses the conversion now instead of at the first message. */
int td_prepare_conversion(struct topicdev_subscriber *subscriber);

/*
 * Frames need the receive path that converts. The first function selects it, and returns whether that
 * was a change. The second keeps it while dma-bufs are cached or an error is pending.
 */
bool td_begin_frame_conversion(struct topicdev_subscriber *subscriber);
void td_update_frame_conversion(struct topicdev_subscriber *subscriber);

/*
 * Converts a received @message in place. Returns 1, 0 if it must be discarded because its topic
 * cannot be converted, or a negative errno value. Unless the result is 1, the call may be repeated.
 */
int td_try_convert_message(struct topicdev_subscriber *subscriber,
			   const struct topicdev_message *message);

/* Like td_try_convert_message(), but releases @message unless the result is 1. */
int td_convert_message(struct topicdev_subscriber *subscriber,
		       const struct topicdev_message *message);

#endif
