// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "endpoint_list.h"

int endpoint_list_load(struct endpoint_list *list, const char *domain, const char *topic_name)
{
	int count = topicdev_endpoints(domain, topic_name, &list->endpoints);

	if (count < 0) {
		*list = (struct endpoint_list){};
		return count;
	}
	list->count = count;
	return 0;
}

void endpoint_list_free(struct endpoint_list *list)
{
	free(list->endpoints);
}

const struct topicdev_status *endpoint_list_find(const struct endpoint_list *list, uint64_t id)
{
	for_each_endpoint(endpoint, list)
		if (endpoint->id == id)
			return endpoint;
	return NULL;
}

bool endpoint_list_has_only_clients(const struct endpoint_list *list)
{
	for_each_endpoint(endpoint, list)
		if (!endpoint->client)
			return false;
	return list->count;
}

uint64_t count_queued_calls(const struct endpoint_list *list)
{
	uint64_t pending_count = 0;

	/* Each attached server reports the one queue of the service. */
	for_each_endpoint(endpoint, list) {
		if (endpoint->role == TOPICDEV_PUBLISHER && endpoint->state == TOPICDEV_ATTACHED)
			return endpoint->queued;
		if (endpoint->client)
			pending_count += client_count_pending_calls(endpoint);
	}
	/* A server that is shut down may still have some of the pending calls. */
	for_each_endpoint(endpoint, list)
		if (endpoint->role == TOPICDEV_PUBLISHER)
			pending_count -= MIN(pending_count, endpoint->held);
	return pending_count;
}

uint64_t count_group_members(const struct endpoint_list *list, uint64_t group_id)
{
	uint64_t count = 0;

	for_each_endpoint(endpoint, list)
		count += endpoint->group_id == group_id;
	return count;
}

enum endpoint_kind endpoint_get_kind(const struct topicdev_status *endpoint, bool is_service)
{
	if (endpoint->role == TOPICDEV_PUBLISHER)
		return is_service ? ENDPOINT_SERVER : ENDPOINT_PUBLISHER;
	if (endpoint->client)
		return ENDPOINT_CLIENT;
	if (endpoint->group)
		return ENDPOINT_GROUP;
	return endpoint->group_id ? ENDPOINT_MEMBER : ENDPOINT_SUBSCRIBER;
}

const struct role_names *get_role_names(bool is_service)
{
	static const struct role_names topic = { "topic", "publisher", "subscriber", "Subscriber" };
	static const struct role_names service = { "service", "server", "client", "Client" };

	return is_service ? &service : &topic;
}

const char *endpoint_describe_state(const struct topicdev_status *endpoint)
{
	if (endpoint->state == TOPICDEV_ATTACHED && !endpoint->enabled)
		return endpoint->role == TOPICDEV_PUBLISHER ? "withheld" : "unsubscribed";
	return topicdev_state_name(endpoint->state) ?: "unknown";
}

struct endpoint_label endpoint_format_label(const struct topicdev_status *endpoint)
{
	struct endpoint_label label;

	if (endpoint->pid)
		snprintf(label.text, sizeof(label.text), "'%s' (pid %d)", endpoint->name,
			 endpoint->pid);
	else
		snprintf(label.text, sizeof(label.text), "%s'%s'", endpoint->group ? "group " : "",
			 endpoint->name);
	return label;
}

uint64_t subscriber_count_lost(const struct topicdev_status *subscriber)
{
	return subscriber->rejected + subscriber->dropped + subscriber->overwritten;
}

int64_t subscriber_get_lag_ns(const struct topicdev_status *subscriber)
{
	if (!subscriber->oldest_queued_ns)
		return 0;
	return (int64_t)(topicdev_now_ns() - subscriber->oldest_queued_ns);
}

double subscriber_get_queue_fill(const struct topicdev_status *subscriber)
{
	double message_fill = (double)subscriber->queued / (subscriber->depth ?: 1);
	double byte_fill =
		(double)subscriber->pinned_bytes / (double)(subscriber->max_bytes ?: UINT64_MAX);

	return fmin(fmax(message_fill, byte_fill), 1);
}

bool subscriber_has_conflict(const struct topicdev_status *subscriber, const char *field)
{
	return subscriber->conflict && !strcmp(subscriber->conflict, field);
}

bool subscriber_has_owner_conflict(const struct topicdev_status *subscriber)
{
	return subscriber->error == EPERM && subscriber->conflict &&
	       strstr(subscriber->conflict, "owner");
}

const char *subscriber_describe_refusal(const struct topicdev_status *subscriber)
{
	bool is_client = subscriber->client;

	if (subscriber_has_conflict(subscriber, "service"))
		return is_client ? "the name is a topic, not a service" :
				   "the name is a service, not a topic";
	if (subscriber_has_owner_conflict(subscriber))
		return is_client ? "the client requires a different owner" :
				   "the subscriber requires a different owner";
	switch (subscriber->error) {
	case EPROTOTYPE:
		return is_client ? "the client requires a different type" :
				   "the subscriber requires a different type";
	case EACCES:
		return is_client ? "the service's mode denies read access to the client's user" :
				   "the topic's mode denies read access to the subscriber's user";
	case EEXIST:
		return subscriber->conflict ? "a setting differs from the contract" :
					      "the queue group has another depth, policy or flag";
	case EPERM:
		return "the topic does not allow the block policy";
	case ENOSPC:
		return "the subscriber's queue does not fit in the topic's memory";
	default:
		return strerror(subscriber->error);
	}
}

bool policy_evicts_messages(enum topicdev_policy policy)
{
	return policy == TOPICDEV_DROP_OLDEST || policy == TOPICDEV_KEEP_LATEST;
}
