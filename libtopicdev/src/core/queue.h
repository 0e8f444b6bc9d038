/* SPDX-License-Identifier: MIT */
#ifndef TD_QUEUE_H
#define TD_QUEUE_H

#include "subscriber_state.h"

/* Runs an ioctl on the subscriber's descriptor. @action is the verb of the error message. */
int td_queue_ioctl(struct topicdev_subscriber *subscriber, unsigned long command, uintptr_t arg,
		   const char *action);

/* Maps the ring and the cursor. Nothing may have been read from the descriptor yet. */
int td_queue_map(struct topicdev_subscriber *subscriber);
void td_queue_unmap(struct topicdev_subscriber *subscriber);

/* On failure pending.ring stays NULL, and receives use td_queue_sync() to get pending entries. */
void td_queue_map_submission(struct topicdev_subscriber *subscriber);
void td_queue_unmap_submission(struct topicdev_subscriber *subscriber);

/* Makes the kernel read the cursor, move pending entries to the ring and wake publishers. */
int td_queue_sync(struct topicdev_subscriber *subscriber);

#endif
