// SPDX-License-Identifier: MIT
/*
 * A listener, such as a recorder, is invisible until the topic exists. So the wait also probes: it
 * creates the untyped topic, counts the subscribers, and releases the topic if they are too few.
 */
#include <poll.h>
#include <sys/param.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "listing/endpoint_list.h"
#include "type_loader.h"
#include "type_wait.h"
#include "util/units.h"

#define PROBE_INTERVAL_NS NS_PER_SECOND

struct subscriber_counts {
	uint64_t total;
	uint64_t active; /* those that would keep a probe's topic alive */
};

static struct subscriber_counts count_subscribers(const char *topic_name)
{
	struct subscriber_counts counts = {};
	struct endpoint_list endpoints;

	endpoint_list_load(&endpoints, NULL, topic_name);
	for_each_endpoint(endpoint, &endpoints) {
		if (endpoint->role != TOPICDEV_SUBSCRIBER || endpoint->group || endpoint->client ||
		    (endpoint->state != TOPICDEV_WAITING && endpoint->state != TOPICDEV_ATTACHED))
			continue;
		counts.total++;
		counts.active += !endpoint->passive && !endpoint->weak;
	}
	endpoint_list_free(&endpoints);
	return counts;
}

static bool is_type_decided(const char *topic_name)
{
	struct topicdev_topic *topic = describe_topic_or_required(topic_name);
	bool is_decided = topic;

	free(topic);
	return is_decided;
}

int wait_for_type(const char *topic_name, uint64_t min_subscribers, int64_t deadline_ns,
		  const struct topicdev_publisher_options *untyped_options,
		  struct topicdev_publisher **publisher)
{
	struct topicdev_filter filter = { .prefix = topic_name };
	uint64_t listener_count = 0;
	struct topicdev_watch *watch;
	struct topicdev_event event;
	int64_t next_probe_ns = 0;
	bool is_announced = false;

	*publisher = NULL;
	if (topicdev_watch_open(&watch, &filter))
		return report_library_error("wait for '%s'", topic_name);
	while (!stop_requested() && !is_type_decided(topic_name)) {
		struct subscriber_counts counts = count_subscribers(topic_name);
		int64_t now_ns = get_monotonic_ns();

		if (counts.total + listener_count >= min_subscribers || now_ns >= deadline_ns)
			break;
		if (now_ns >= next_probe_ns) {
			next_probe_ns = now_ns + PROBE_INTERVAL_NS;
			if (!counts.active && !listener_count) {
				uint64_t attached_count;

				if (topicdev_publisher_open(publisher, topic_name, untyped_options))
					break;
				attached_count = count_subscribers(topic_name).total;
				if (attached_count >= min_subscribers)
					break;
				listener_count = attached_count - MIN(attached_count, counts.total);
				topicdev_publisher_close(*publisher);
				*publisher = NULL;
			}
		}
		if (!is_announced)
			report_notice("waiting for a subscriber of '%s', to use its type",
				      topic_name);
		is_announced = true;
		wait_for_fd(topicdev_watch_fd(watch), POLLIN, MIN(next_probe_ns, deadline_ns));
		while (topicdev_watch_next(watch, &event, 0) > 0)
			continue;
	}
	topicdev_watch_close(watch);
	return EXIT_SUCCESS;
}
