/* SPDX-License-Identifier: MIT */
/* Snapshots of the topics, and the rates between two snapshots. Nothing here subscribes. */
#ifndef TOPICCTL_TOPIC_LIST_H
#define TOPICCTL_TOPIC_LIST_H

#include <topicdev.h>

#define DEVICE_PATH "/dev/topic"

struct topic_list {
	struct topicdev_topic *topics; /* sorted by domain, then by name */
	int count;
	int64_t time_ns; /* of the snapshot, on the clock of publish times */
};

#define for_each_topic(topic, list)                               \
	for (const struct topicdev_topic *topic = (list)->topics; \
	     topic < (list)->topics + (list)->count; topic++)

/*
 * Returns 0, or a library error with @list empty. A name that only waiting clients have open is
 * marked as a service.
 */
int topic_list_load(struct topic_list *list, const struct topicdev_filter *filter);
void topic_list_free(struct topic_list *list);

/* Returns the entry with that @domain and @name, or NULL. */
const struct topicdev_topic *topic_list_find(const struct topic_list *list, const char *domain,
					     const char *name);

enum name_kind {
	NAME_UNUSED,
	NAME_TOPIC,
	NAME_SERVICE,
};

/* Returns what exists under @name in the default domain. */
enum name_kind get_name_kind(const char *name);

/* For a command that works only on topics. Reports a service, and returns an exit status. */
int check_not_service(const char *name);

struct topic_rate {
	double hz;
	double bytes_per_second;
};

/* Returns the rate of @topic, an entry of @current, since the snapshot @previous. */
struct topic_rate compute_topic_rate(const struct topic_list *previous,
				     const struct topic_list *current,
				     const struct topicdev_topic *topic);

#endif
