// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/report.h"
#include "subscription.h"
#include "util/frame_notice.h"

#define QUEUE_DEPTH 1024
/* The depth when the bridge's queues use much of the memory quota */
#define MIN_QUEUE_DEPTH 64
/* A smaller backlog is quick to send, so a pause of the network does not cost log messages. */
#define MIN_TRIMMED_BYTES (128 << 10)

int subscription_open(struct subscription *subscription, struct channel *channel,
		      int64_t max_delay_ns)
{
	const struct topicdev_topic *topic = channel->topic;
	struct topicdev_subscriber_options options = {
		.name = "foxglove",
		.passive = true,
		.policy = TOPICDEV_DROP_OLDEST,
		.depth = MAX(QUEUE_DEPTH, topic->history),
		.min_depth = MAX(MIN_QUEUE_DEPTH, topic->history),
		.max_bytes = TOPICDEV_FAIR_SHARE,
		.history = topic->history,
		.append_planes = true,
		.unaligned_frames = true,
	};
	int err;

	*subscription = (struct subscription){ .max_delay_ns = max_delay_ns };
	err = topicdev_subscriber_open(&subscription->subscriber, topic->name, &options);
	if (!err)
		subscription->channel = channel_ref(channel);
	return err;
}

void subscription_close(struct subscription *subscription)
{
	topicdev_subscriber_close(subscription->subscriber);
	channel_unref(subscription->channel);
}

/*
 * A subscriber attaches to the topic that replaces its own, whose messages may have another type or
 * mode. A publisher belongs to one topic, so only a change of the publisher needs a system call.
 */
static bool verify_topic(struct subscription *subscription, const struct topicdev_message *message)
{
	struct topicdev_status status;

	if (message->publisher == subscription->verified_publisher)
		return true;
	if (topicdev_subscriber_status(subscription->subscriber, &status) ||
	    status.topic_id != subscription->channel->topic->id)
		return false;
	subscription->verified_publisher = message->publisher;
	return true;
}

static int take_message(struct subscription *subscription, const struct topicdev_message **message)
{
	size_t metadata_size;
	int result;

	if (subscription->has_ended)
		return 0;
	result = topicdev_receive(subscription->subscriber, message, 0);
	if (result == 1 && verify_topic(subscription, *message)) {
		if (needs_frame_notice(*message, &subscription->has_reported_frames,
				       &metadata_size))
			report_notice("'%s' " APPENDED_PLANES_NOTICE,
				      subscription->channel->topic->name, metadata_size);
		subscription->lost_count += (*message)->lost;
		subscription->backlog_start_ns =
			MAX(subscription->backlog_start_ns, (*message)->publish_time_ns);
		return 1;
	}
	if (result == -EAGAIN) {
		subscription->backlog_start_ns = 0;
		return 0;
	}
	subscription->has_ended = true;
	if (result == 1) {
		topicdev_release(*message);
	} else if (result == -EOVERFLOW) {
		int64_t lost_count = topicdev_subscriber_take_loss(subscription->subscriber);

		subscription->lost_count += MAX(lost_count, 0);
	} else {
		return result;
	}
	return 0;
}

void subscription_trim_backlog(struct subscription *subscription, uint64_t now_ns)
{
	const struct topicdev_topic *topic = subscription->channel->topic;
	const struct topicdev_message *message;
	struct topicdev_status status;

	if (!subscription->backlog_start_ns)
		subscription->backlog_start_ns = now_ns;
	/* One publisher's newest message does not supersede the latched value of another. */
	if ((int64_t)(now_ns - subscription->backlog_start_ns) <= subscription->max_delay_ns ||
	    (topic->history && topic->multi_publisher))
		return;
	subscription->backlog_start_ns = now_ns;
	if (topicdev_subscriber_status(subscription->subscriber, &status) ||
	    status.pinned_bytes < MIN_TRIMMED_BYTES)
		return;
	for (int64_t count = (int64_t)status.queued - 1;
	     count > 0 && take_message(subscription, &message) > 0; count--) {
		subscription->lost_count++;
		topicdev_release(message);
	}
}

int subscription_receive(struct subscription *subscription, uint64_t now_ns,
			 const struct topicdev_message **message)
{
	subscription_trim_backlog(subscription, now_ns);
	return take_message(subscription, message);
}
