// SPDX-License-Identifier: MIT
/*
 * A passive subscriber does not keep a topic alive, so each new publisher may create a new topic.
 * The subscriber attaches to the next topic only after it has drained its queue. The kernel counts
 * the messages that it missed on a topic that it attaches to. Topics that it never attached to are
 * detected from the discovery events for the name.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/interruptible_output.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "listing/topic_list.h"
#include "subscription.h"
#include "util/units.h"

/* Absorbs a burst or a paused terminal. For large messages, max_bytes is the effective limit. */
#define DEFAULT_DEPTH 4096

static void report_missed_topics(struct subscription *subscription)
{
	if (subscription->unreported_missed_topics && !subscription->ignores_losses) {
		report_ordered_notice(
			"lost all messages of %s%" PRIu64
			" publisher%s that started and exited while this command was behind",
			subscription->events_lost ? "at least " : "",
			subscription->unreported_missed_topics,
			get_plural_suffix(subscription->unreported_missed_topics));
		subscription->has_missed_topics = true;
	}
	subscription->unreported_missed_topics = 0;
}

void subscription_report_trailing_loss(struct subscription *subscription)
{
	int64_t count = topicdev_subscriber_take_loss(subscription->subscriber);

	if (count <= 0)
		return;
	subscription->lost_count += count;
	if (!subscription->ignores_losses)
		report_ordered_notice("lost %" PRId64 " message%s at the end", count,
				      get_plural_suffix(count));
}

static void handle_event(struct subscription *subscription, const struct topicdev_event *event)
{
	switch (event->kind) {
	case TOPICDEV_EVENT_JOINED:
	case TOPICDEV_EVENT_WAITING:
		/* A WAITING event with a topic is a refusal, which the receive reports. */
		if (event->endpoint_id == subscription->subscriber_id && event->topic_id)
			subscription->topic_reached = true;
		break;
	case TOPICDEV_EVENT_LEFT:
	case TOPICDEV_EVENT_DIED:
		subscription->publisher_left |= event->role == TOPICDEV_PUBLISHER;
		break;
	case TOPICDEV_EVENT_ENDED:
		subscription->unreported_missed_topics += !subscription->topic_reached;
		subscription->topic_reached = false;
		break;
	default:
		break;
	}
}

static void read_events(struct subscription *subscription)
{
	struct topicdev_event event;

	while (topicdev_watch_next(subscription->watch, &event, 0) > 0) {
		if (event.kind == TOPICDEV_EVENT_OVERFLOW) {
			/* The lost events may include any of those that handle_event() records. */
			subscription->events_lost = true;
			subscription->topic_reached = true;
			subscription->publisher_left = true;
		} else if (!strcmp(event.topic, subscription->topic_name)) {
			handle_event(subscription, &event);
		}
	}
}

static void report_ready(struct subscription *subscription,
			 const struct topicdev_subscriber_options *options)
{
	struct topicdev_topic *topic;

	topicdev_subscriber_topic(subscription->subscriber, &topic);
	if (!topic || !topic->id)
		report_notice("ready: waiting for a publisher of '%s'", subscription->topic_name);
	else if (subscription->suggest_history && !options->history && topic->history &&
		 topic->messages)
		report_notice(
			"ready: subscribed to '%s'; --history 1 would also print its latched value",
			subscription->topic_name);
	else
		report_notice("ready: subscribed to '%s'", subscription->topic_name);
	free(topic);
}

int subscription_open(struct subscription *subscription, const char *topic_name,
		      struct topicdev_subscriber_options options)
{
	struct topicdev_filter filter = { .prefix = topic_name };
	struct topicdev_status status;

	if (check_not_service(topic_name))
		return EXIT_FAILURE;
	subscription->topic_name = topicdev_canonical_name(topic_name);
	if (!options.depth) {
		options.depth = DEFAULT_DEPTH;
		options.max_bytes = TOPICDEV_FAIR_SHARE;
	}
	stop_on_signals_with_restart();
	begin_interruptible_output();
	if (topicdev_watch_open(&subscription->watch, &filter) ||
	    topicdev_subscriber_open(&subscription->subscriber, topic_name, &options) ||
	    topicdev_subscriber_status(subscription->subscriber, &status)) {
		report_library_error("subscribe to '%s'", topic_name);
		subscription_close(subscription);
		return EXIT_FAILURE;
	}
	subscription->subscriber_id = status.id;
	report_ready(subscription, &options);
	return EXIT_SUCCESS;
}

void subscription_close(struct subscription *subscription)
{
	topicdev_subscriber_close(subscription->subscriber);
	topicdev_watch_close(subscription->watch);
	free(subscription->topic);
}

/* A new topic has new publisher ids, so this is needed only when message->publisher changes. */
static int update_topic(struct subscription *subscription, const struct topicdev_message *message)
{
	struct topicdev_topic *topic;

	if (topicdev_subscriber_topic(subscription->subscriber, &topic))
		return report_library_error("describe '%s'", subscription->topic_name);
	subscription->last_publisher_id = message->publisher;
	if (subscription->topic && subscription->topic->id == topic->id) {
		free(topic);
		return 0;
	}
	free(subscription->topic);
	subscription->topic = topic;
	read_events(subscription);
	report_missed_topics(subscription);
	return 0;
}

static bool has_publisher(const struct subscription *subscription)
{
	struct topicdev_topic *topic;
	bool found;

	if (topicdev_subscriber_topic(subscription->subscriber, &topic))
		return false;
	found = topic->publishers;
	free(topic);
	return found;
}

static bool is_refusal(int err)
{
	return err == -EPROTOTYPE || err == -EACCES || err == -EPERM || err == -ENOSPC;
}

static enum receive_result receive_batch(struct subscription *subscription, int64_t deadline_ns)
{
	for (;;) {
		int count;

		if (stop_requested() && !subscription->draining) {
			subscription->draining = true;
			read_events(subscription);
			report_missed_topics(subscription);
			topicdev_subscriber_shutdown(subscription->subscriber);
		}
		count = topicdev_receive_batch(subscription->subscriber, subscription->batch,
					       SUBSCRIPTION_BATCH_SIZE, 0);
		if (count > 0) {
			subscription->batch_index = 0;
			subscription->batch_count = count;
			return RECEIVE_MESSAGE;
		}
		if (count == -EOVERFLOW) {
			subscription_report_trailing_loss(subscription);
			continue;
		}
		if (is_refusal(count)) {
			report_ordered_notice("%s; waiting for a compatible topic",
					      topicdev_last_error());
			continue;
		}
		if (!count || subscription->draining)
			return RECEIVE_END;
		if (count != -EAGAIN) {
			report_library_error("receive from '%s'", subscription->topic_name);
			return RECEIVE_ERROR;
		}
		/* The stream is still open, so the topics missed so far were part of it. */
		report_missed_topics(subscription);
		/* If a publisher remains, its next message reports the loss. */
		if (subscription->publisher_left && !has_publisher(subscription))
			subscription_report_trailing_loss(subscription);
		subscription->publisher_left = false;
		if (!flush_output())
			return RECEIVE_ERROR;
		if (wait_for_either_fd(topicdev_subscriber_fd(subscription->subscriber),
				       topicdev_watch_fd(subscription->watch),
				       deadline_ns) == WAIT_DEADLINE)
			return RECEIVE_TIMEOUT;
		read_events(subscription);
	}
}

enum receive_result subscription_receive(struct subscription *subscription,
					 const struct topicdev_message **message,
					 int64_t deadline_ns)
{
	if (subscription->batch_index) {
		topicdev_release(subscription->batch[subscription->batch_index - 1]);
		subscription->batch[subscription->batch_index - 1] = NULL;
	}
	if (subscription->batch_index == subscription->batch_count) {
		enum receive_result result = receive_batch(subscription, deadline_ns);

		if (result != RECEIVE_MESSAGE)
			return result;
	}

	*message = subscription->batch[subscription->batch_index++];
	subscription->lost_count += (*message)->lost;
	if ((!subscription->topic || (*message)->publisher != subscription->last_publisher_id) &&
	    update_topic(subscription, *message))
		return RECEIVE_ERROR;
	return RECEIVE_MESSAGE;
}
