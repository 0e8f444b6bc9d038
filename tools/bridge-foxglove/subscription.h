/* SPDX-License-Identifier: MIT */
/*
 * One viewer's subscription to one channel. Each has its own passive subscriber, so the kernel
 * replays the history to each viewer, and holds and bounds each viewer's backlog separately.
 */
#ifndef BRIDGE_FOXGLOVE_SUBSCRIPTION_H
#define BRIDGE_FOXGLOVE_SUBSCRIPTION_H

#include "channel.h"

struct subscription {
	struct channel *channel;
	struct topicdev_subscriber *subscriber;
	int64_t max_delay_ns;
	/* The time from which the delay of the queued messages is measured, or 0 for an empty queue. */
	uint64_t backlog_start_ns;
	uint64_t
		verified_publisher; /* a publisher that is known to belong to the channel's topic */
	uint64_t lost_count;
	bool has_ended;
	bool has_reported_frames;
};

/* Returns the result of topicdev_subscriber_open(). Close @subscription only after a success. */
int subscription_open(struct subscription *subscription, struct channel *channel,
		      int64_t max_delay_ns);
void subscription_close(struct subscription *subscription);

/*
 * Discards all queued messages but the newest, if they have waited for longer than max_delay_ns. Call
 * it whenever a message has been queued. @now_ns is from topicdev_now_ns().
 */
void subscription_trim_backlog(struct subscription *subscription, uint64_t now_ns);

/*
 * Returns 1 and a message that the caller releases, 0 if there is none now or has_ended is set, or an
 * error of topicdev_receive(), which sets has_ended.
 */
int subscription_receive(struct subscription *subscription, uint64_t now_ns,
			 const struct topicdev_message **message);

#endif
