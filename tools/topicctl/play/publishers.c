// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include <topicdev/discovery.h>

#include "cli/output.h"
#include "cli/report.h"
#include "cli/stop.h"
#include "publishers.h"
#include "subscribers.h"
#include "util/json_append.h"
#include "util/units.h"

/* The timeout of each blocking call, in case a stop signal arrives just before the call. */
#define STOP_CHECK_INTERVAL_NS (100 * NS_PER_MS)

/* How long to wait for the subscribers of a replaced topic to attach to its replacement. */
#define REATTACH_TIMEOUT_NS NS_PER_SECOND

/* In lockstep, how far the clock advances while a subscriber with the policy block is full. */
#define BLOCKED_STEP_NS NS_PER_MS

enum open_mode {
	OPEN_WITHHELD, /* the first publisher of a topic, which is offered later */
	OPEN_REPLACING, /* the first publisher with a new contract */
	OPEN_ADDITIONAL,
};

/* Returns 0 or -errno. */
static int open_publisher(const struct publishers *publishers, const struct output_topic *topic,
			  struct output_publisher *publisher, enum open_mode mode)
{
	struct topicdev_publisher_options options = topic->current_contract->options;

	options.name = "topicctl play";
	options.type = &topic->current_contract->type;
	options.replace = mode == OPEN_REPLACING;
	options.withheld = mode == OPEN_WITHHELD;
	options.wait_active = publishers->lossless;
	/* A node that starts later may publish a topic of the recording. */
	options.weak = publishers->lockstep;
	return topicdev_publisher_open(&publisher->handle, topic->name, &options);
}

static void close_publisher(struct output_publisher *publisher)
{
	topicdev_publisher_close(publisher->handle);
	publisher->handle = NULL;
}

static void close_topic_publishers(const struct output_topic *topic)
{
	for (struct output_publisher *publisher = topic->publishers; publisher;
	     publisher = publisher->next)
		close_publisher(publisher);
}

/* Separate publishers are needed only to give each recorded publisher its own history. */
static struct output_publisher *get_route_publisher(const struct route *route)
{
	const struct topicdev_publisher_options *options = &route->publish_contract->options;

	return options->multi_publisher && options->history ? route->publisher :
							      route->topic->publishers;
}

/* Reports the last library error. Every route with the contract of @route would fail likewise. */
static void disable_contract(const struct route *route)
{
	report_library_error("play %s", route->topic->name);
	for (struct route *other = route->topic->routes; other; other = other->next)
		other->is_unplayable |= other->publish_contract == route->publish_contract;
	close_topic_publishers(route->topic);
	route->topic->current_contract = NULL;
}

static void open_topic(const struct publishers *publishers, struct output_topic *topic)
{
	struct endpoint_snapshot before = take_endpoint_snapshot(topic->name);

	for (const struct route *route = topic->routes; route && !topic->current_contract;
	     route = route->next) {
		if (route->is_unplayable)
			continue;
		topic->current_contract = route->publish_contract;
		if (open_publisher(publishers, topic, topic->publishers, OPEN_WITHHELD))
			disable_contract(route);
		else
			report_refused_subscribers(topic, &before, topic->publishers->handle);
	}
	free(before.items);
}

void publishers_open(struct publishers *publishers)
{
	for_each_output_topic(topic, publishers->routing_table)
		if (!topic->is_node_output)
			open_topic(publishers, topic);
	/* After a failure, the topic's first publish fails too. */
	for_each_output_topic(topic, publishers->routing_table)
		if (topic->current_contract)
			topicdev_set_offered(topic->publishers->handle, true);
}

void publishers_yield_to_nodes(struct publishers *publishers)
{
	for_each_output_topic(topic, publishers->routing_table) {
		if (!topic->is_node_output)
			continue;
		report_notice("play %s: not played, because a node publishes it", topic->name);
		close_topic_publishers(topic);
		topic->current_contract = NULL;
	}
}

void publishers_close(struct publishers *publishers)
{
	for_each_output_topic(topic, publishers->routing_table)
		close_topic_publishers(topic);
	buffer_free(&publishers->struct_buffer);
}

static bool should_retry(int result)
{
	return result == -EAGAIN || result == -ETIMEDOUT || result == -EINTR;
}

int publishers_wait_for_subscribers(const struct publishers *publishers, unsigned int total_count)
{
	for_each_output_topic(topic, publishers->routing_table) {
		unsigned int count = total_count - MIN(topic->refused_count, total_count);
		int result;

		if (!topic->current_contract)
			continue;
		result = topicdev_wait_subscribers(topic->publishers->handle, count, 0);
		if (should_retry(result))
			report_notice("waiting for %u subscriber%s on %s", count,
				      get_plural_suffix(count), topic->name);
		while (should_retry(result)) {
			if (stop_requested())
				return 0;
			result = topicdev_wait_subscribers(topic->publishers->handle, count,
							   STOP_CHECK_INTERVAL_NS);
		}
		if (result < 0)
			return report_library_error("wait for subscribers on %s", topic->name);
	}
	return 0;
}

/* Returns the open publisher that was used least recently, or NULL. */
static struct output_publisher *find_oldest_publisher(const struct output_topic *topic)
{
	struct output_publisher *oldest = NULL;

	for (struct output_publisher *publisher = topic->publishers; publisher;
	     publisher = publisher->next) {
		if (publisher->handle && (!oldest || publisher->last_use < oldest->last_use))
			oldest = publisher;
	}
	return oldest;
}

int publishers_close_topics(struct publishers *publishers)
{
	int status = 0;

	for_each_output_topic(topic, publishers->routing_table) {
		const struct output_publisher *publisher = find_oldest_publisher(topic);

		if (!publisher)
			continue;
		report_refused_subscribers(topic, NULL, NULL);
		if (topicdev_close_topic(publisher->handle) < 0)
			status = report_library_error("close %s", topic->name);
		else if (publishers->lockstep && !publishers->lockstep->has_failed)
			status |= lockstep_advance_by(publishers->lockstep, 0);
	}
	return status;
}

/* Whether an ordinary subscriber has not yet left the replaced topic with the id @topic_id. */
static bool has_draining_subscriber(const struct output_topic *topic, uint64_t topic_id)
{
	struct endpoint_snapshot endpoints = take_endpoint_snapshot(topic->name);
	bool found = false;

	for_each_endpoint_of(status, &endpoints)
		found |= status->role == TOPICDEV_SUBSCRIBER &&
			 status->state == TOPICDEV_DETACHED && status->topic_id == topic_id &&
			 status->enabled && !status->passive && !status->weak;
	free(endpoints.items);
	return found;
}

/* Subscribers that accept the new type attach after they have drained the old topic. */
static void wait_until_reattached(const struct publishers *publishers, const struct route *route,
				  uint64_t old_topic_id, int subscriber_count)
{
	const struct output_topic *topic = route->topic;

	if (subscriber_count > 0)
		topicdev_wait_subscribers(get_route_publisher(route)->handle, subscriber_count,
					  REATTACH_TIMEOUT_NS);
	while (publishers->lossless && !stop_requested() &&
	       has_draining_subscriber(topic, old_topic_id)) {
		report_progress("waiting for a subscriber of %s to receive its backlog",
				topic->name);
		wait_for_fd(-1, 0, get_deadline_ns(STOP_CHECK_INTERVAL_NS));
	}
}

/* Returns 0 or the exit status. If the topic cannot be replaced, @route becomes unplayable. */
static int replace_topic(const struct publishers *publishers, const struct route *route)
{
	struct output_publisher *publisher = get_route_publisher(route);
	struct output_topic *topic = route->topic;
	const struct output_publisher *old_publisher = find_oldest_publisher(topic);
	struct topicdev_status old_status = {};
	int subscriber_count = 0, status = 0;
	struct endpoint_snapshot before;

	if (old_publisher) {
		subscriber_count = topicdev_wait_subscribers(old_publisher->handle, 0, 0);
		topicdev_publisher_status(old_publisher->handle, &old_status);
	}
	before = take_endpoint_snapshot(topic->name);
	close_topic_publishers(topic);
	topic->current_contract = route->publish_contract;
	if (open_publisher(publishers, topic, publisher, OPEN_REPLACING))
		disable_contract(route);
	else if (publishers->lockstep)
		status = lockstep_advance_by(publishers->lockstep, 0);
	else
		wait_until_reattached(publishers, route, old_status.topic_id, subscriber_count);
	/* Only a subscriber that was waiting has certainly tried to attach. */
	for (int i = 0; i < before.count; i++)
		before.items[i].enabled &= before.items[i].state == TOPICDEV_WAITING;
	report_refused_subscribers(topic, &before, publisher->handle);
	free(before.items);
	return status;
}

/*
 * The recorded publishers may not all have been open at once, so together they can exceed the
 * topic's ceiling or an endpoint limit. The oldest then departs. Returns 0 or -errno.
 */
static int add_publisher(const struct publishers *publishers, const struct output_topic *topic,
			 struct output_publisher *publisher)
{
	for (;;) {
		int error = open_publisher(publishers, topic, publisher, OPEN_ADDITIONAL);
		struct output_publisher *oldest = find_oldest_publisher(topic);

		if ((error != -ENOSPC && error != -EMLINK) || !oldest)
			return error;
		close_publisher(oldest);
	}
}

static bool convert_to_struct(struct buffer *buffer, const struct topicdev_schema *schema,
			      struct topicdev_outgoing *outgoing)
{
	size_t size = topicdev_schema_root(schema)->size;
	void *value = buffer_reserve(buffer, size);

	if (topicdev_cdr_to_struct(schema, outgoing->data, outgoing->size, value, size) < 0)
		return false;
	outgoing->data = value;
	outgoing->size = size;
	return true;
}

/* A topic's history is needed even while nobody subscribes. */
static bool can_skip(const struct publishers *publishers, const struct route *route)
{
	struct output_topic *topic = route->topic;
	uint64_t generation;

	if (!publishers->lockstep)
		return false;
	generation = publishers->lockstep->step.generation + 1ULL;
	if (topic->checked_generation != generation) {
		topic->checked_generation = generation;
		topic->is_unread = !has_subscriber(topic->name);
	}
	return topic->is_node_output || (topic->is_unread && !route->is_unplayable &&
					 !route->publish_contract->options.history);
}

/* Only the first failure of a topic is described, so that a damaged topic cannot flood the log. */
static void count_failure(struct output_topic *topic, const struct mcap_message *message)
{
	if (!topic->has_described_failure)
		report_library_error("play message %u of %s", message->sequence, topic->name);
	topic->has_described_failure = true;
	topic->failed_count++;
}

/* Returns the exit status, and sets @result to that of the last publish, or to -EINTR. */
static int publish_with_retry(const struct publishers *publishers, const struct route *route,
			      const struct topicdev_outgoing *outgoing, int *result)
{
	struct topicdev_publisher *handle = get_route_publisher(route)->handle;
	struct lockstep *lockstep = publishers->lockstep;
	struct topicdev_result delivery;
	int64_t deadline = 0;

	while (!stop_requested()) {
		*result = topicdev_publish_batch(handle, outgoing, 1,
						 lockstep ? 0 : STOP_CHECK_INTERVAL_NS, &delivery);
		if (!should_retry(*result)) {
			route->topic->rejected_count += delivery.rejected;
			return 0;
		}
		report_progress("waiting for a subscriber of %s whose queue is full",
				route->topic->name);
		if (!lockstep)
			continue;
		deadline = deadline ?: get_deadline_ns(lockstep->timeout_ns);
		if (get_monotonic_ns() >= deadline)
			return report_error(
				"play %s: a subscriber with the policy block stays full",
				route->topic->name);
		if (lockstep_advance_by(lockstep, BLOCKED_STEP_NS))
			return EXIT_FAILURE;
	}
	*result = -EINTR;
	return 0;
}

int publishers_publish(struct publishers *publishers, const struct mcap_stream *stream,
		       const struct mcap_message *message)
{
	const struct route *route = stream->user_data;
	const struct topicdev_schema *struct_schema = route->contract.struct_schema;
	struct output_topic *topic = route->topic;
	struct topicdev_outgoing outgoing = {
		.data = message->data.data,
		.size = message->data.size,
		.source_time_ns = contract_get_source_time(&route->contract, message),
	};
	struct output_publisher *publisher;
	int result;

	if (can_skip(publishers, route)) {
		topic->skipped_count++;
		return 0;
	}
	if (!route->is_unplayable && topic->current_contract != route->publish_contract &&
	    replace_topic(publishers, route))
		return EXIT_FAILURE;
	if (route->is_unplayable) {
		topic->failed_count++;
		return 0;
	}

	publisher = get_route_publisher(route);
	if ((struct_schema &&
	     !convert_to_struct(&publishers->struct_buffer, struct_schema, &outgoing)) ||
	    (!publisher->handle && add_publisher(publishers, topic, publisher)))
		result = -EINVAL;
	else if (publish_with_retry(publishers, route, &outgoing, &result))
		return EXIT_FAILURE;
	if (result >= 0)
		publisher->last_use = ++topic->played_count;
	else if (result != -EINTR)
		count_failure(topic, message);
	return 0;
}

static void print_json(const struct routing_table *table, uint64_t played_count)
{
	struct buffer json = {};

	buffer_add_string(&json, "{");
	json_append_count(&json, "messages", played_count);
	json_append_key(&json, "topics");
	buffer_add_string(&json, "[");
	for_each_output_topic(topic, table) {
		json_append_comma(&json);
		buffer_add_string(&json, "{");
		json_append_text(&json, "topic", topic->name);
		json_append_count(&json, "messages", topic->played_count);
		json_append_count(&json, "rejected", topic->rejected_count);
		if (topic->failed_count)
			json_append_count(&json, "failed", topic->failed_count);
		if (topic->skipped_count)
			json_append_count(&json, "skipped", topic->skipped_count);
		if (topic->refused_count)
			json_append_count(&json, "refused_subscribers", topic->refused_count);
		buffer_add_string(&json, "}");
	}
	buffer_add_string(&json, "]}");
	json_print_line(&json);
	buffer_free(&json);
}

/* Returns the exit status. */
static int report_topic(const struct publishers *publishers, struct output_topic *topic)
{
	bool must_not_lose = publishers->lossless || publishers->lockstep;
	bool failed = topic->failed_count;

	if (topic->current_contract)
		report_refused_subscribers(topic, NULL, NULL);
	for (const struct route *route = topic->routes; route; route = route->next)
		failed |= route->is_unplayable && !topic->is_node_output;
	if (topic->failed_count)
		report_error("play %s: %" PRIu64 " message%s could not be played", topic->name,
			     topic->failed_count, get_plural_suffix(topic->failed_count));
	if (topic->rejected_count)
		report_notice("play %s: full queues rejected %" PRIu64 " messages%s", topic->name,
			      topic->rejected_count,
			      must_not_lose ? "" : "; --fast waits for subscribers");
	return failed || topic->refused_count || (topic->rejected_count && must_not_lose);
}

int publishers_report(const struct publishers *publishers)
{
	uint64_t played_count = 0, skipped_count = 0;
	int status = 0;

	for_each_output_topic(topic, publishers->routing_table) {
		played_count += topic->played_count;
		skipped_count += topic->is_node_output ? 0 : topic->skipped_count;
		status |= report_topic(publishers, topic);
	}
	if (skipped_count)
		report_notice("skipped %" PRIu64 " message%s of topics without a subscriber",
			      skipped_count, get_plural_suffix(skipped_count));
	report_notice("played %" PRIu64 " messages", played_count);
	if (common_options.json)
		print_json(publishers->routing_table, played_count);
	return status;
}
