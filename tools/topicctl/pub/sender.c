// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "listing/endpoint_list.h"
#include "sender.h"
#include "util/units.h"

/* Bounds the delay if a stop signal arrives just before a publish starts to wait. */
#define MAX_WAIT_NS (100 * NS_PER_MS)
/* The schedule catches up after a delay of up to this. After a longer one it restarts. */
#define CATCH_UP_NS (20 * NS_PER_MS)
/* The range of topicdev_rate_start() */
#define MIN_HZ 1e-9
#define MAX_HZ 1e9

/* A subscriber that the publisher does not wait for until its received count changes. */
struct skipped_subscriber {
	uint64_t id;
	uint64_t received;
};

/* Returns whether the publisher is waiting for the full reject-newest queue of @endpoint. */
static bool is_stalled(const struct sender *sender, const struct topicdev_status *endpoint)
{
	const struct skipped_subscriber *skipped =
		buffer_items(&sender->skipped, struct skipped_subscriber);

	if (!endpoint->full || endpoint->policy != TOPICDEV_REJECT_NEWEST)
		return false;
	for (size_t i = 0; i < buffer_count(&sender->skipped, *skipped); i++)
		if (skipped[i].id == endpoint->id && skipped[i].received == endpoint->received)
			return false;
	return true;
}

/* Returns whether any subscriber is stalled. With @skip, reports those and stops waiting for them. */
static bool check_stalled_subscribers(struct sender *sender, bool skip)
{
	struct endpoint_list endpoints;
	bool found = false;

	endpoint_list_load(&endpoints, NULL, sender->topic_name);
	for_each_endpoint(endpoint, &endpoints) {
		if (!is_stalled(sender, endpoint))
			continue;
		found = true;
		if (!skip)
			break;
		report_notice("%s %s has received nothing for %s; no longer waiting for it",
			      endpoint->passive ? "watcher" : "subscriber",
			      endpoint_format_label(endpoint).text,
			      format_duration((double)sender->stall_timeout_ns).text);
		*buffer_append(&sender->skipped, struct skipped_subscriber) =
			(struct skipped_subscriber){ endpoint->id, endpoint->received };
	}
	endpoint_list_free(&endpoints);
	if (skip)
		topicdev_publisher_skip_stalled(sender->publisher);
	return found;
}

static void set_source_times(struct topicdev_outgoing *messages, size_t count, uint64_t time_ns)
{
	for (size_t i = 0; i < count; i++)
		messages[i].source_time_ns = time_ns;
}

static void count_result(struct sender *sender, int published_count,
			 const struct topicdev_result *result)
{
	if (result->rejected && !sender->rejected_count)
		report_notice("a subscriber's queue is full and is rejecting messages");
	sender->rejected_count += result->rejected;
	sender->published_count += published_count;
}

/* Returns how many messages were published, 0 after a stop request, or -1 after an error. */
static int publish_batch(struct sender *sender, struct topicdev_outgoing *messages, size_t count)
{
	bool backpressure = sender_uses_backpressure(sender);
	int64_t stall_deadline_ns = get_deadline_ns(sender->stall_timeout_ns);
	int64_t deadline_ns = get_deadline_ns(sender->timeout_ns);
	int64_t wait_ns = backpressure ? MIN(sender->stall_timeout_ns, MAX_WAIT_NS) : MAX_WAIT_NS;

	set_source_times(messages, count, topicdev_clock_now_ns(sender->clock));
	while (!stop_requested()) {
		struct topicdev_result result;
		int ret = topicdev_publish_batch(sender->publisher, messages, count, wait_ns,
						 &result);

		if (ret > 0) {
			count_result(sender, ret, &result);
			return ret;
		}
		if (ret == -ETIMEDOUT) {
			int64_t now_ns = get_monotonic_ns();
			bool skip = now_ns >= stall_deadline_ns;

			if (backpressure && skip)
				stall_deadline_ns = get_deadline_ns(sender->stall_timeout_ns);
			/* Time spent on a reject-newest queue does not count towards timeout_ns. */
			if (backpressure && (skip || now_ns >= deadline_ns) &&
			    check_stalled_subscribers(sender, skip)) {
				deadline_ns = get_deadline_ns(sender->timeout_ns);
				continue;
			}
			if (now_ns < deadline_ns)
				continue;
		} else if (ret == -EINTR) {
			continue;
		}
		report_library_error("publish message %" PRIu64 " on '%s'",
				     sender->published_count + 1, sender->topic_name);
		return -1;
	}
	return 0;
}

/* Returns false if a stop was requested before the next message was due. */
static bool wait_for_next_cycle(struct sender *sender)
{
	struct topicdev_rate *rate = &sender->rate;
	int64_t delay_ns;

	if (!rate->period_ns || topicdev_rate_advance(rate, CATCH_UP_NS))
		topicdev_rate_start(rate, fmin(fmax(sender->hz, MIN_HZ), MAX_HZ));
	delay_ns = (int64_t)(rate->cycle_start_ns - topicdev_now_ns());
	return delay_ns <= 0 || wait_for_fd(-1, 0, get_deadline_ns(delay_ns)) != WAIT_STOPPED;
}

bool sender_wait_until_due(struct sender *sender)
{
	sender->is_due =
		sender->is_due || !sender->hz || (!stop_requested() && wait_for_next_cycle(sender));
	return sender->is_due;
}

int sender_send(struct sender *sender, struct topicdev_outgoing *messages, size_t count)
{
	while (count && sender_wait_until_due(sender)) {
		int published_count = publish_batch(sender, messages, sender->hz ? 1 : count);

		sender->is_due = false;
		if (published_count <= 0)
			return published_count ? EXIT_FAILURE : EXIT_SUCCESS;
		messages += published_count;
		count -= published_count;
	}
	return EXIT_SUCCESS;
}

void sender_close(struct sender *sender)
{
	topicdev_publisher_close(sender->publisher);
	buffer_free(&sender->skipped);
}
