// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <topicdev.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "endpoint_list.h"
#include "endpoint_wait.h"
#include "util/units.h"

struct endpoint_counts {
	bool topic_exists;
	bool is_service;
	uint32_t publishers;
	uint32_t subscribers;
};

static int count_endpoints(const char *topic_name, struct endpoint_counts *counts)
{
	struct topicdev_topic *topic;
	int err = topicdev_describe(NULL, topic_name, &topic);

	*counts = (struct endpoint_counts){};
	if (err)
		return err == -ENOENT ? 0 : err;
	counts->topic_exists = topic->id;
	counts->is_service = topic->service;
	counts->publishers = topic->publishers;
	counts->subscribers = topic->subscribers + topic->passive;
	free(topic);
	return 0;
}

/* Returns whether an event shows that the topic was created, even if it has ended since. */
static bool drain_events(struct topicdev_watch *watch, const char *topic_name)
{
	struct topicdev_event event;
	bool created = false;

	while (topicdev_watch_next(watch, &event, 0) > 0)
		created |= event.kind == TOPICDEV_EVENT_CREATED &&
			   !strcmp(event.topic, topicdev_canonical_name(topic_name));
	return created;
}

static bool has_endpoints(const struct endpoint_counts *counts, bool was_created,
			  uint64_t min_publishers, uint64_t min_subscribers)
{
	/* Clients keep a service alive after its last server has left. */
	if (counts->is_service && !counts->publishers)
		return false;
	return (counts->topic_exists || was_created) && counts->publishers >= min_publishers &&
	       counts->subscribers >= min_subscribers;
}

static int report_wait_failure(const char *topic_name, const struct endpoint_counts *counts,
			       const char *cause)
{
	const struct role_names *names = get_role_names(counts->is_service);

	if (!counts->topic_exists)
		return report_error("wait for '%s': %s, and there is no such topic or service",
				    topic_name, cause);
	return report_error("wait for '%s': %s with %u %s%s and %u %s%s", topic_name, cause,
			    counts->publishers, names->publisher,
			    get_plural_suffix(counts->publishers), counts->subscribers,
			    names->subscriber, get_plural_suffix(counts->subscribers));
}

int wait_for_endpoints(const char *topic_name, uint64_t min_publishers, uint64_t min_subscribers,
		       int64_t timeout_ns)
{
	struct topicdev_filter filter = { .prefix = topic_name };
	int64_t deadline_ns = get_deadline_ns(timeout_ns);
	struct topicdev_watch *watch;
	int status = EXIT_SUCCESS;

	if (topicdev_watch_open(&watch, &filter))
		return report_library_error("wait for '%s'", topic_name);

	while (status == EXIT_SUCCESS) {
		bool was_created = drain_events(watch, topic_name);
		struct endpoint_counts counts;

		if (count_endpoints(topic_name, &counts))
			status = report_library_error("wait for '%s'", topic_name);
		else if (has_endpoints(&counts, was_created, min_publishers, min_subscribers))
			break;
		else if (get_monotonic_ns() >= deadline_ns)
			status = report_wait_failure(topic_name, &counts, "timed out");
		else if (wait_for_fd(topicdev_watch_fd(watch), POLLIN, deadline_ns) == WAIT_STOPPED)
			status = report_wait_failure(topic_name, &counts, "interrupted");
	}
	topicdev_watch_close(watch);
	return status;
}
