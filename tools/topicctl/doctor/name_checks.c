// SPDX-License-Identifier: MIT
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/edit_distance.h"
#include "cli/command.h"
#include "findings.h"
#include "listing/endpoint_list.h"
#include "name_checks.h"
#include "shell_quote.h"

#define MAX_SUGGESTIONS 5
/* Ranks a name in another namespace after every misspelling. */
#define NAMESPACE_DISTANCE (INT_MAX - 1)

/* Returns whether @name is @suffix inside a namespace, as "robot1/imu" is for "imu". */
static bool has_path_suffix(const char *name, const char *suffix)
{
	size_t length = strlen(name), suffix_length = strlen(suffix);

	return length > suffix_length && !strcmp(name + length - suffix_length, suffix) &&
	       (*suffix == '/' || name[length - suffix_length - 1] == '/');
}

/* Returns a distance from 0, or INT_MAX if @requested is unlikely to be a mistake for @name. */
static int compute_name_distance(const char *requested, const char *name)
{
	if (has_path_suffix(name, requested) || has_path_suffix(requested, name))
		return MIN(td_compute_misspelling_distance(requested, name), NAMESPACE_DISTANCE);
	return td_compute_misspelling_distance(requested, name);
}

static void suggest_publisher_domains(const struct topic_list *topics, const char *name)
{
	int remaining = MAX_SUGGESTIONS;

	for_each_topic(topic, topics) {
		char *domain;

		if (strcmp(topic->name, name) != 0 ||
		    !strcmp(topic->domain, common_options.domain) || !topic->publishers ||
		    remaining-- <= 0)
			continue;
		domain = quote_for_shell(topic->domain);
		add_finding(VERDICT_PROBLEM, "other-domain",
			    "The %s in the domain '%s', but the current domain is '%s'.",
			    topic->service ? "service has a server" : "topic is published",
			    topic->domain, common_options.domain);
		add_fix("export TOPIC_DOMAIN=%s", domain);
		free(domain);
	}
}

/*
 * Suggests the most similar names first. The candidates are the published topics or, with
 * @waiting_only, the names that only waiting subscribers have open.
 */
static void suggest_names(const struct topic_list *topics, const char *name, bool waiting_only)
{
	int *distances = check_alloc(calloc(topics->count + 1, sizeof(*distances)));

	for_each_topic(topic, topics) {
		bool is_candidate = !strcmp(topic->domain, common_options.domain) &&
				    strcmp(topic->name, name) != 0 &&
				    (waiting_only ? !topic->id : topic->publishers);

		distances[topic - topics->topics] =
			is_candidate ? compute_name_distance(name, topic->name) : INT_MAX;
	}
	for (int suggested = 0; suggested < MAX_SUGGESTIONS && topics->count; suggested++) {
		const struct role_names *names;
		int best = 0;

		for (int i = 0; i < topics->count; i++)
			best = distances[i] < distances[best] ? i : best;
		if (distances[best] == INT_MAX)
			break;
		distances[best] = INT_MAX;
		names = get_role_names(topics->topics[best].service);
		if (waiting_only)
			add_finding(VERDICT_NOTE, "near-name",
				    "A %s is waiting for the similar name '%s'.", names->subscriber,
				    topics->topics[best].name);
		else
			add_finding(VERDICT_NOTE, "near-name", "The similar name '%s' has a %s.",
				    topics->topics[best].name, names->publisher);
		add_fix("Use the same name for the %s and the %s; names are compared byte for byte.",
			names->publisher, names->subscriber);
	}
	free(distances);
}

static void suggest_subscriber_domains(const struct topic_list *topics, const char *name)
{
	int remaining = MAX_SUGGESTIONS;

	for_each_topic(topic, topics) {
		const struct role_names *names = get_role_names(topic->service);

		if (topic->id || strcmp(topic->name, name) != 0 || remaining-- <= 0)
			continue;
		add_finding(
			VERDICT_NOTE, "other-domain",
			"A %s is waiting for the %s in the domain '%s', but the current domain is '%s'.",
			names->subscriber, names->topic, topic->domain, common_options.domain);
		add_fix("Give the %s and the %s the same TOPIC_DOMAIN.", names->publisher,
			names->subscriber);
	}
}

void suggest_published_topics(const struct topic_list *topics, const char *topic_name)
{
	suggest_publisher_domains(topics, topic_name);
	suggest_names(topics, topic_name, false);
}

void suggest_waiting_subscribers(const struct topic_list *topics, const char *topic_name)
{
	suggest_subscriber_domains(topics, topic_name);
	suggest_names(topics, topic_name, true);
}
