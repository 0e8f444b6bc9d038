// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "cli/stop.h"
#include "findings.h"
#include "process_state.h"
#include "queue_checks.h"
#include "util/units.h"

#define SECOND_SNAPSHOT_DELAY_NS (200 * NS_PER_MS)

/* The messages of a member wait in its group's queue. */
static bool is_at_max_held(const struct topicdev_status *subscriber,
			   const struct endpoint_list *endpoints)
{
	const struct topicdev_status *queue =
		subscriber->group_id ? endpoint_list_find(endpoints, subscriber->group_id) :
				       subscriber;

	return !subscriber->group && queue && queue->queued &&
	       subscriber->held >= subscriber->max_held;
}

static bool exceeds_lag_threshold(const struct topicdev_status *subscriber)
{
	return subscriber_get_lag_ns(subscriber) >= LAG_THRESHOLD_NS;
}

void take_second_snapshot(struct endpoint_list *second_snapshot,
			  const struct endpoint_list *endpoints, const char *topic_name)
{
	for_each_endpoint(endpoint, endpoints) {
		if (is_at_max_held(endpoint, endpoints) || exceeds_lag_threshold(endpoint)) {
			wait_for_fd(-1, 0, get_deadline_ns(SECOND_SNAPSHOT_DELAY_NS));
			endpoint_list_load(second_snapshot, NULL, topic_name);
			return;
		}
	}
}

/* For a subscriber with a backlog. A deeper queue is no fix, because it only adds to the lag. */
static void add_backlog_fix(const struct topicdev_status *subscriber)
{
	if (is_process_stopped(subscriber->pid))
		add_resume_fix(subscriber->pid);
	else if (!subscriber->received)
		add_fix("Make the subscriber receive: check that it calls receive, or spins its node, and is not blocked elsewhere.");
	else if (subscriber->group)
		add_fix("Add members to the group, or make them process messages faster. A larger depth would only increase the lag.");
	else
		add_fix("Make the subscriber process messages at the topic's rate or, to skip to the newest message, set its policy to keep-latest and its depth to 1. A larger depth would only increase the lag.");
}

static void report_full_queue(const struct topicdev_status *subscriber)
{
	add_finding(VERDICT_PROBLEM, "queue-full",
		    "The queue of subscriber %s is full (%" PRIu64
		    " of %u, %s, the oldest message %s old), so %s.",
		    endpoint_format_label(subscriber).text, subscriber->queued, subscriber->depth,
		    format_size((double)subscriber->pinned_bytes).text,
		    format_duration((double)subscriber_get_lag_ns(subscriber)).text,
		    subscriber->policy == TOPICDEV_BLOCK ? "the publisher waits" :
							   "new messages are rejected");
	add_backlog_fix(subscriber);
}

static void report_lag(const struct topicdev_status *subscriber)
{
	/* Such a subscriber gets the newest message whenever it receives, however seldom. */
	bool is_intended = policy_evicts_messages(subscriber->policy) && subscriber->depth == 1 &&
			   !is_process_stopped(subscriber->pid);

	add_finding(is_intended ? VERDICT_NOTE : VERDICT_PROBLEM, "lag",
		    "Subscriber %s is %s behind: that is the age of the oldest of its %" PRIu64
		    " queued message%s.",
		    endpoint_format_label(subscriber).text,
		    format_duration((double)subscriber_get_lag_ns(subscriber)).text,
		    subscriber->queued, get_plural_suffix(subscriber->queued));
	if (!is_intended)
		add_backlog_fix(subscriber);
}

/* For a subscriber that has caught up, so its losses came from bursts. */
static void report_losses(const struct topicdev_status *subscriber)
{
	uint64_t lost_count = subscriber_count_lost(subscriber);

	add_finding(VERDICT_PROBLEM, "lost",
		    "Subscriber %s has lost %" PRIu64 " of %" PRIu64 " messages (%s, depth %u).",
		    endpoint_format_label(subscriber).text, lost_count, subscriber->offered,
		    topicdev_policy_name(subscriber->policy), subscriber->depth);
	if (subscriber->peak >= subscriber->depth)
		add_fix("Raise the subscriber's depth to %" PRIu64
			", which would have held every burst so far.",
			subscriber->depth + lost_count);
	else
		add_fix("The queue never reached its depth, so raise the subscriber's max_bytes from %s, and any memory limit of its cgroup. If the messages have dma-bufs, release each frame sooner, or raise max_frames and give the publisher more buffers.",
			format_size((double)subscriber->max_bytes).text);
}

static void report_healthy_queue(const struct topicdev_status *subscriber)
{
	uint64_t skipped_count = subscriber_count_lost(subscriber);
	char losses[96] = "lost none", lag[96] = "";

	if (skipped_count)
		snprintf(losses, sizeof(losses), "skipped %" PRIu64 ", as its policy %s intends",
			 skipped_count, topicdev_policy_name(subscriber->policy));
	if (subscriber->oldest_queued_ns)
		snprintf(lag, sizeof(lag), " Its oldest queued message is %s old.",
			 format_duration((double)subscriber_get_lag_ns(subscriber)).text);
	add_finding(VERDICT_OK, "subscriber", "Subscriber %s has received %" PRIu64 " and %s.%s",
		    endpoint_format_label(subscriber).text, subscriber->received, losses, lag);
}

/* The finding for the group has the lag and the losses. */
static void report_member(const struct topicdev_status *member)
{
	bool is_stopped = is_process_stopped(member->pid);

	add_finding(
		is_stopped ? VERDICT_PROBLEM : VERDICT_OK, is_stopped ? "member-stopped" : "member",
		"Group member %s has received %" PRIu64 "%s.", endpoint_format_label(member).text,
		member->received, is_stopped ? ", and is now stopped" : "");
	if (is_stopped)
		add_resume_fix(member->pid);
}

void check_queue(const struct topicdev_status *subscriber, const struct endpoint_list *endpoints,
		 const struct endpoint_list *second_snapshot)
{
	/* A batch briefly reaches max_held, and a history briefly looks like lag. */
	const struct topicdev_status *later = endpoint_list_find(second_snapshot, subscriber->id);
	struct endpoint_label label = endpoint_format_label(subscriber);
	uint64_t lost_count = subscriber_count_lost(subscriber);
	bool evicts = policy_evicts_messages(subscriber->policy);

	if (!subscriber->enabled) {
		add_finding(VERDICT_PROBLEM, "unsubscribed", "Subscriber %s has unsubscribed.",
			    label.text);
		add_fix("Call topicdev_set_subscribed() in the subscriber.");
	} else if (later && is_at_max_held(subscriber, endpoints) &&
		   is_at_max_held(later, second_snapshot) &&
		   later->received == subscriber->received &&
		   !is_process_stopped(subscriber->pid)) {
		add_finding(
			VERDICT_PROBLEM, "held",
			"Subscriber %s holds %u message%s, which is its max_held, and cannot receive more.",
			label.text, subscriber->held, get_plural_suffix(subscriber->held));
		add_fix("Call topicdev_release() for each message, or raise max_held.");
	} else if (subscriber->group_id) {
		report_member(subscriber);
	} else if ((subscriber->full || subscriber_get_queue_fill(subscriber) >= 1) && !evicts) {
		report_full_queue(subscriber);
	} else if (later && exceeds_lag_threshold(subscriber) && exceeds_lag_threshold(later)) {
		report_lag(later);
	} else if (lost_count && !evicts) {
		report_losses(subscriber);
	} else {
		report_healthy_queue(subscriber);
	}
	add_json_count("lag_ns", subscriber_get_lag_ns(later ?: subscriber));
}
