// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"
#include "endpoint_list.h"
#include "topic_list.h"
#include "util/units.h"

static int compare_topics(const void *left, const void *right)
{
	const struct topicdev_topic *a = left, *b = right;

	return strcmp(a->domain, b->domain) ?: strcmp(a->name, b->name);
}

static void mark_awaited_service(struct topicdev_topic *topic)
{
	struct endpoint_list endpoints;

	endpoint_list_load(&endpoints, topic->domain, topic->name);
	topic->service = endpoint_list_has_only_clients(&endpoints);
	endpoint_list_free(&endpoints);
}

int topic_list_load(struct topic_list *list, const struct topicdev_filter *filter)
{
	uint64_t start_ns = topicdev_now_ns();
	int count = topicdev_list(filter, &list->topics);

	if (count < 0) {
		*list = (struct topic_list){};
		return count;
	}
	list->count = count;
	list->time_ns = (int64_t)((start_ns + topicdev_now_ns()) / 2);
	for (int i = 0; i < count; i++)
		if (!list->topics[i].id)
			mark_awaited_service(&list->topics[i]);
	if (count)
		qsort(list->topics, count, sizeof(*list->topics), compare_topics);
	return 0;
}

void topic_list_free(struct topic_list *list)
{
	free(list->topics);
}

const struct topicdev_topic *topic_list_find(const struct topic_list *list, const char *domain,
					     const char *name)
{
	struct topicdev_topic key = { .domain = domain, .name = name };

	if (!list->count)
		return NULL;
	return bsearch(&key, list->topics, list->count, sizeof(key), compare_topics);
}

enum name_kind get_name_kind(const char *name)
{
	struct topicdev_topic *topic;
	enum name_kind kind = NAME_UNUSED;

	if (!topicdev_describe(NULL, name, &topic) && topic->id)
		kind = topic->service ? NAME_SERVICE : NAME_TOPIC;
	free(topic);
	return kind;
}

int check_not_service(const char *name)
{
	if (get_name_kind(name) != NAME_SERVICE)
		return EXIT_SUCCESS;
	return report_error(
		"'%s' is a service, not a topic; use 'topicctl call' or 'topicctl info'",
		topicdev_canonical_name(name));
}

/*
 * Dividing by the time between the snapshots has an error of up to one message, which is large for
 * a slow topic. The time between the two last_publish_ns values is a whole number of periods, so it
 * is used if the topic is periodic: its last message is at most two periods old in both snapshots.
 */
struct topic_rate compute_topic_rate(const struct topic_list *previous,
				     const struct topic_list *current,
				     const struct topicdev_topic *topic)
{
	static const struct topicdev_topic empty_topic;
	const struct topicdev_topic *old = topic_list_find(previous, topic->domain, topic->name);
	double message_count, elapsed_ns, max_age_ns;
	bool is_periodic;

	if (!old || old->id != topic->id)
		old = &empty_topic;
	if (!previous->time_ns || topic->messages == old->messages)
		return (struct topic_rate){};

	message_count = (double)(topic->messages - old->messages);
	elapsed_ns = (double)(topic->last_publish_ns - old->last_publish_ns);
	max_age_ns = 2 * elapsed_ns / message_count;
	is_periodic = old->messages && elapsed_ns > 0 &&
		      (double)(previous->time_ns - (int64_t)old->last_publish_ns) <= max_age_ns &&
		      (double)(current->time_ns - (int64_t)topic->last_publish_ns) <= max_age_ns;
	if (!is_periodic)
		elapsed_ns = (double)(current->time_ns - previous->time_ns);
	return (struct topic_rate){
		.hz = message_count * NS_PER_SECOND / elapsed_ns,
		.bytes_per_second =
			(double)(topic->bytes - old->bytes) * NS_PER_SECOND / elapsed_ns,
	};
}
