// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "cli/report.h"
#include "cli/stop.h"
#include "lockstep.h"
#include "subscribers.h"
#include "util/text.h"
#include "util/units.h"

#define STEP_TIMEOUT_NS (100 * NS_PER_MS)
#define POLL_INTERVAL_NS (5 * NS_PER_MS)

/* A turn that takes this long is named, before the timeout makes it an error. */
#define SLOW_TURN_NS (2 * NS_PER_SECOND)

/* Keeps the session's clock below INT64_MAX, whatever times a file has. */
#define MAX_TIME_NS (1ULL << 62)

/* The first subscriber that has left a topic during the playback. */
struct departure {
	char *topic;
	char *description;
	struct topicdev_subscriber *counter; /* passive, and never read */
	uint64_t initial_count; /* the messages of the topic's history */
};

#define for_each_departure(departure, lockstep)                                               \
	for (struct departure *departure =                                                    \
		     buffer_items(&(lockstep)->departures, struct departure),                 \
			      *end = departure +                                              \
				     buffer_count(&(lockstep)->departures, struct departure); \
	     departure != end; departure++)

/* Source times on the monotonic clock must keep their distance to topicdev_now_ns(). */
static uint64_t choose_start_time(const struct routing_table *table, uint64_t log_time)
{
	for_each_output_topic(topic, table)
		for (const struct route *route = topic->routes; route; route = route->next)
			if (route->contract.has_clock_offset &&
			    route->contract.options.clock == TOPICDEV_CLOCK_MONOTONIC)
				return log_time - route->contract.clock_offset_ns;
	return log_time;
}

int lockstep_open(struct lockstep *lockstep, const struct routing_table *table,
		  uint64_t start_log_time)
{
	uint64_t start_ns = choose_start_time(table, start_log_time);

	lockstep->start_log_time = start_log_time;
	lockstep->start_ns = start_ns && start_ns < MAX_TIME_NS ? start_ns : NS_PER_SECOND;
	lockstep->step.time_ns = lockstep->start_ns;
	if (topicdev_lockstep_open(&lockstep->session, NULL, lockstep->start_ns, start_log_time))
		return report_library_error("play");
	return 0;
}

void lockstep_close(struct lockstep *lockstep)
{
	topicdev_lockstep_close(lockstep->session);
	for_each_departure(departure, lockstep) {
		topicdev_subscriber_close(departure->counter);
		free(departure->topic);
		free(departure->description);
	}
	buffer_free(&lockstep->departures);
}

/* The caller frees the result. */
static char *describe_member(const struct topicdev_step *step)
{
	if (step->topic[0])
		return describe_subscriber(step->name, step->node, step->pid, step->topic);
	if (step->node[0])
		return text_format("the node '%s' (%s, pid %d)", step->node, step->name, step->pid);
	return text_format("the rate loop of '%s' (pid %d)", step->name, step->pid);
}

static uint64_t get_offered_count(struct topicdev_subscriber *subscriber)
{
	struct topicdev_status status;

	return topicdev_subscriber_status(subscriber, &status) ? 0 : status.offered;
}

/* Begins to count the messages that the departed subscriber misses, from the player or a node. */
static int add_departure(struct lockstep *lockstep, const char *description)
{
	static const struct topicdev_subscriber_options options = {
		.name = "topicctl play",
		.policy = TOPICDEV_DROP_OLDEST,
		.depth = 1,
		.passive = true,
		.weak = true,
	};
	const char *topic = lockstep->step.topic;
	struct topicdev_subscriber *counter;

	for_each_departure(departure, lockstep)
		if (!strcmp(departure->topic, topic))
			return 0;
	report_notice("play: %s left before the end of the recording", description);
	if (topicdev_subscriber_open(&counter, topic, &options))
		return report_library_error("play %s", topic);
	*buffer_append(&lockstep->departures, struct departure) = (struct departure){
		.topic = text_format("%s", topic),
		.description = text_format("%s", description),
		.counter = counter,
		.initial_count = get_offered_count(counter),
	};
	return 0;
}

int lockstep_report_departures(const struct lockstep *lockstep)
{
	int status = 0;

	for_each_departure(departure, lockstep) {
		uint64_t count = get_offered_count(departure->counter) - departure->initial_count;

		if (count)
			status = report_error("play: %s missed %" PRIu64 " message%s",
					      departure->description, count,
					      get_plural_suffix(count));
	}
	return status;
}

/* The output of the remaining nodes would be wrong after a death, so that ends the playback. */
static int report_departure(struct lockstep *lockstep)
{
	int exit_status = lockstep->step.exit_status, status = 0;
	char *member = describe_member(&lockstep->step);

	if (exit_status > 0 && WIFSIGNALED(exit_status))
		status =
			report_error("play: %s died: %s", member, strsignal(WTERMSIG(exit_status)));
	else if (exit_status > 0)
		status = report_error("play: %s died: exit status %d", member,
				      WEXITSTATUS(exit_status));
	else if (lockstep->is_playing)
		status = add_departure(lockstep, member);
	free(member);
	return status;
}

static int report_unfinished(const struct lockstep *lockstep, int result, bool timed_out)
{
	const char *expected = result == TOPICDEV_STEP_IN_TURN ? "finish" : "begin to receive";
	char *member = describe_member(&lockstep->step);

	if (timed_out)
		report_error(
			"play: %s did not %s within %s; raise --timeout if it needs longer, or make it passive if it only watches",
			member, expected, format_duration((double)lockstep->timeout_ns).text);
	else
		report_notice("play: waiting for %s to %s", member, expected);
	free(member);
	return timed_out ? EXIT_FAILURE : 0;
}

static int run_until(struct lockstep *lockstep, uint64_t time_ns)
{
	int64_t timeout_ns = MIN(lockstep->timeout_ns, STEP_TIMEOUT_NS), stall_start = 0;
	uint64_t stalled_time_ns = 0;
	bool is_named = false;
	int status = 0;

	while (!status && !stop_requested()) {
		int result = topicdev_lockstep_step(lockstep->session, MIN(time_ns, INT64_MAX),
						    timeout_ns, &lockstep->step);
		int64_t stall_ns;

		if (result == TOPICDEV_STEP_DONE)
			break;
		if (result < 0 || result == TOPICDEV_STEP_DEPARTED) {
			if (result != -EINTR)
				status = result < 0 ? report_library_error("play") :
						      report_departure(lockstep);
			continue;
		}
		/* Timers may fill a long gap between two messages. */
		if (lockstep->step.time_ns != stalled_time_ns) {
			stalled_time_ns = lockstep->step.time_ns;
			stall_start = get_monotonic_ns();
			continue;
		}
		stall_ns = get_monotonic_ns() - stall_start;
		if (stall_ns >= lockstep->timeout_ns || (stall_ns >= SLOW_TURN_NS && !is_named)) {
			status = report_unfinished(lockstep, result,
						   stall_ns >= lockstep->timeout_ns);
			is_named = true;
		}
	}
	lockstep->has_failed |= status;
	return status;
}

int lockstep_advance_to(struct lockstep *lockstep, uint64_t log_time)
{
	uint64_t elapsed_ns = log_time - MIN(log_time, lockstep->start_log_time);

	return run_until(lockstep, lockstep->start_ns + MIN(elapsed_ns, MAX_TIME_NS));
}

int lockstep_advance_by(struct lockstep *lockstep, uint64_t duration_ns)
{
	return run_until(lockstep, lockstep->step.time_ns + duration_ns);
}

void lockstep_rewind(struct lockstep *lockstep, uint64_t first_log_time, uint64_t gap_ns)
{
	lockstep->start_log_time = first_log_time;
	lockstep->start_ns = lockstep->step.time_ns + MIN(gap_ns, MAX_TIME_NS);
}

static bool has_any_subscriber(const struct routing_table *table)
{
	for_each_output_topic(topic, table)
		if (has_subscriber(topic->name))
			return true;
	return false;
}

int lockstep_wait_for_subscribers(struct lockstep *lockstep, const struct routing_table *table,
				  int64_t count)
{
	int64_t deadline = get_deadline_ns(lockstep->timeout_ns), check_in_deadline = 0;
	bool is_announced = false;

	while (!stop_requested()) {
		int result = topicdev_lockstep_step(lockstep->session, 0, 0, &lockstep->step);
		int64_t now = get_monotonic_ns();

		if (result < 0)
			return report_library_error("play");
		if (result == TOPICDEV_STEP_DEPARTED) {
			if (report_departure(lockstep))
				return EXIT_FAILURE;
			continue;
		}
		if (count < 0 ? has_any_subscriber(table) :
				lockstep->step.subscriber_count >= count) {
			/* The first step waits longer, and names a program that does not start. */
			check_in_deadline = check_in_deadline ?: now + SLOW_TURN_NS;
			if (result == TOPICDEV_STEP_DONE || now >= check_in_deadline)
				break;
		} else if (count < 0 && now >= deadline) {
			report_notice(
				"play: no topic has a subscriber; --wait-subscribers N waits longer");
			break;
		} else if (!is_announced) {
			is_announced = true;
			report_notice("waiting for %" PRId64 " subscriber%s in the domain",
				      MAX(count, 1), get_plural_suffix(MAX(count, 1)));
		}
		wait_for_fd(-1, 0, now + POLL_INTERVAL_NS);
	}
	return 0;
}
