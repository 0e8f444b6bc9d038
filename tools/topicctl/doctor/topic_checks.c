// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cli/command.h"
#include "findings.h"
#include "listing/endpoint_list.h"
#include "listing/format.h"
#include "name_checks.h"
#include "queue_checks.h"
#include "refusal_checks.h"
#include "service_checks.h"
#include "topic_checks.h"

#define STALE_THRESHOLD_NS (10 * NS_PER_SECOND)

static void check_publishers(const struct topicdev_topic *topic,
			     const struct endpoint_list *endpoints)
{
	bool withheld = false;

	for_each_endpoint(endpoint, endpoints) {
		if (endpoint->role != TOPICDEV_PUBLISHER || endpoint->state != TOPICDEV_ATTACHED)
			continue;
		if (!endpoint->enabled && !topic->publishers) {
			withheld = true;
			add_finding(VERDICT_PROBLEM, "withheld",
				    "Publisher %s is not offering the topic.",
				    endpoint_format_label(endpoint).text);
			add_fix("Call topicdev_set_offered() in the publisher.");
		}
	}
	if (withheld)
		return;

	if (!topic->publishers) {
		add_finding(VERDICT_PROBLEM, "no-publisher",
			    "The topic has no publisher now; its subscribers keep it alive.");
		add_fix("Start a publisher. It can change the topic's settings if the attached subscribers accept them.");
	} else if (!topic->messages) {
		add_finding(VERDICT_PROBLEM, "silent",
			    "The topic has a publisher, but no message has been published.");
		add_fix("Check that the publisher is not waiting for its input or for subscribers.");
	} else {
		bool stale = topicdev_now_ns() - topic->last_publish_ns > STALE_THRESHOLD_NS;

		add_finding(stale ? VERDICT_NOTE : VERDICT_OK, "traffic",
			    "%u publisher%s and %" PRIu64 " message%s so far, the last %s ago.",
			    topic->publishers, get_plural_suffix(topic->publishers),
			    topic->messages, get_plural_suffix(topic->messages),
			    format_age(topic->last_publish_ns).text);
	}
	if (*topic->type.name)
		add_finding(
			VERDICT_OK, "type",
			"The topic's type is '%s'; a subscriber that requires a different type is refused.",
			topic->type.name);
	if (topic->history && topic->messages)
		add_finding(
			VERDICT_NOTE, "history",
			"The topic keeps a history of %u message%s per publisher for subscribers that request it (echo --history).",
			topic->history, get_plural_suffix(topic->history));
}

static void check_subscribers(const struct topicdev_topic *topic,
			      const struct endpoint_list *endpoints)
{
	struct endpoint_list second_snapshot = {};

	if (topic && !topic->service)
		take_second_snapshot(&second_snapshot, endpoints, topic->name);
	for_each_endpoint(endpoint, endpoints) {
		const struct role_names *names = get_role_names(endpoint->client);

		if (endpoint->role != TOPICDEV_SUBSCRIBER)
			continue;
		if (endpoint->state == TOPICDEV_WAITING)
			add_finding(VERDICT_NOTE, "waiting", "%s %s is waiting for the %s.",
				    names->subscriber_title, endpoint_format_label(endpoint).text,
				    names->topic);
		else if (topic && endpoint->state == TOPICDEV_REFUSED)
			report_refusal(topic, endpoint, endpoints);
		else if (endpoint->state == TOPICDEV_ATTACHED && endpoint->client)
			check_client(endpoint);
		else if (endpoint->state == TOPICDEV_ATTACHED)
			check_queue(endpoint, endpoints, &second_snapshot);
		else
			add_finding(VERDICT_NOTE, "ended",
				    "%s %s is %s, and will receive no new messages.",
				    names->subscriber_title, endpoint_format_label(endpoint).text,
				    endpoint_describe_state(endpoint));
	}
	endpoint_list_free(&second_snapshot);
	if (topic)
		check_read_access(topic);
}

int check_topic(const char *topic_name)
{
	struct topicdev_filter all_domains = { .all_domains = true };
	const struct topicdev_topic *topic;
	struct topic_list topics;
	struct endpoint_list endpoints;

	if (endpoint_list_load(&endpoints, NULL, topic_name) ||
	    topic_list_load(&topics, &all_domains)) {
		endpoint_list_free(&endpoints);
		return report_library_error("check '%s'", topic_name);
	}
	topic = topic_list_find(&topics, common_options.domain, topic_name);
	if (topic && topic->service) {
		check_servers(topic, &endpoints);
	} else if (topic && topic->id) {
		check_publishers(topic, &endpoints);
	} else {
		add_finding(VERDICT_PROBLEM, "no-publisher",
			    "No publisher or server has '%s' open.", topic_name);
		add_fix("Start the publisher; waiting subscribers will receive its first message.");
	}
	if (topic && !topic->id)
		topic = NULL;
	if (topic && topic->publishers)
		suggest_waiting_subscribers(&topics, topic_name);
	else
		suggest_published_topics(&topics, topic_name);
	check_subscribers(topic, &endpoints);
	endpoint_list_free(&endpoints);
	topic_list_free(&topics);
	return EXIT_SUCCESS;
}
