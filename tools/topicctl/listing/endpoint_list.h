/* SPDX-License-Identifier: MIT */
/* Snapshots of a topic's publishers and subscribers, and values derived from their status. */
#ifndef TOPICCTL_ENDPOINT_LIST_H
#define TOPICCTL_ENDPOINT_LIST_H

#include <topicdev.h>

/* All endpoints that are open under one topic name, in any state. */
struct endpoint_list {
	struct topicdev_status *endpoints;
	int count;
};

#define for_each_endpoint(endpoint, list)                                \
	for (const struct topicdev_status *endpoint = (list)->endpoints; \
	     endpoint < (list)->endpoints + (list)->count; endpoint++)

/* Returns 0, or a library error with @list empty. A NULL @domain is the default domain. */
int endpoint_list_load(struct endpoint_list *list, const char *domain, const char *topic_name);
void endpoint_list_free(struct endpoint_list *list);

/* Returns the endpoint with @id, or NULL. */
const struct topicdev_status *endpoint_list_find(const struct endpoint_list *list, uint64_t id);

/* Returns whether @list has endpoints, and all of them are clients. */
bool endpoint_list_has_only_clients(const struct endpoint_list *list);

/* For a service: returns the number of calls that no server has taken. */
uint64_t count_queued_calls(const struct endpoint_list *list);

uint64_t count_group_members(const struct endpoint_list *list, uint64_t group_id);

enum endpoint_kind {
	ENDPOINT_PUBLISHER,
	ENDPOINT_SUBSCRIBER,
	ENDPOINT_GROUP, /* the shared queue of a queue group, with the totals of its members */
	ENDPOINT_MEMBER,
	ENDPOINT_SERVER,
	ENDPOINT_CLIENT,
};

enum endpoint_kind endpoint_get_kind(const struct topicdev_status *endpoint, bool is_service);

/* The terms for a topic and its endpoints, or the corresponding ones for a service. */
struct role_names {
	const char *topic;
	const char *publisher;
	const char *subscriber;
	const char *subscriber_title; /* for the start of a sentence */
};

const struct role_names *get_role_names(bool is_service);

/* Returns the library's state name, or "withheld" or "unsubscribed" for a disabled endpoint. */
const char *endpoint_describe_state(const struct topicdev_status *endpoint);

struct endpoint_label {
	char text[160];
};

/* Identifies @endpoint in a message, as in "'planner' (pid 41)" or "group 'detectors'". */
struct endpoint_label endpoint_format_label(const struct topicdev_status *endpoint);

static inline bool subscriber_is_weak(const struct topicdev_status *endpoint)
{
	return endpoint->role == TOPICDEV_SUBSCRIBER && endpoint->weak && !endpoint->passive;
}

/* Returns rejected + dropped + overwritten. */
uint64_t subscriber_count_lost(const struct topicdev_status *subscriber);

/* Returns the number of calls that have no outcome yet. */
static inline uint64_t client_count_pending_calls(const struct topicdev_status *client)
{
	return client->published - client->offered;
}

/* The lag from which a subscriber is considered to be behind. */
#define LAG_THRESHOLD_NS INT64_C(1000000000)

/* Returns the current age of the oldest message in the snapshot's queue, or 0 if that is empty. */
int64_t subscriber_get_lag_ns(const struct topicdev_status *subscriber);

/* Returns the used fraction of the queue, from 0 to 1: the larger of messages and bytes. */
double subscriber_get_queue_fill(const struct topicdev_status *subscriber);

/* Returns whether the contract field @field caused the refusal of @subscriber. */
bool subscriber_has_conflict(const struct topicdev_status *subscriber, const char *field);

/* Returns whether a refused @subscriber requires another topic owner. */
bool subscriber_has_owner_conflict(const struct topicdev_status *subscriber);

/* Returns why the topic refused @subscriber, as a phrase that can follow a colon. */
const char *subscriber_describe_refusal(const struct topicdev_status *subscriber);

/* Returns whether @policy discards old messages for new ones, so that losses are intended. */
bool policy_evicts_messages(enum topicdev_policy policy);

#endif
