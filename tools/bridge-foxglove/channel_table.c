// SPDX-License-Identifier: MIT
#include <errno.h>
#include <search.h>

#include "channel_table.h"
#include "cli/report.h"

#define get_channels(table) buffer_items(&(table)->channels, struct channel *)
#define count_channels(table) buffer_count(&(table)->channels, struct channel *)

static int compare_topic_ids(const void *a, const void *b)
{
	const struct topicdev_topic *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static int compare_channel_topics(const void *a, const void *b)
{
	const struct channel *first = a, *second = b;

	return compare_topic_ids(first->topic, second->topic);
}

static struct channel *find_by_topic_id(const struct channel_table *table, uint64_t topic_id)
{
	struct topicdev_topic topic = { .id = topic_id };
	struct channel **node = tfind(&(struct channel){ .topic = &topic }, &table->topic_index,
				      compare_channel_topics);

	return node ? *node : NULL;
}

struct channel *channel_table_find_from(const struct channel_table *table, uint32_t id)
{
	size_t low = 0, high = count_channels(table);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (get_channels(table)[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count_channels(table) ? get_channels(table)[low] : NULL;
}

struct channel *channel_table_find(const struct channel_table *table, uint32_t id)
{
	struct channel *channel = channel_table_find_from(table, id);

	return channel && channel->id == id ? channel : NULL;
}

/* A viewer is anonymous, so by default it gets only the permissions of "others". */
static bool check_permission(struct channel_table *table, const struct topicdev_topic *topic)
{
	if (table->include_restricted || (topic->mode & 0004))
		return true;
	if (!table->has_reported_restricted)
		report_notice(
			"'%s' has the mode %04o; topics that not all users may read are served only with --include-restricted",
			topic->name, topic->mode);
	table->has_reported_restricted = true;
	return false;
}

static void add_topic(struct channel_table *table, const char *name, uint64_t topic_id)
{
	struct topicdev_topic *topic;
	struct channel *channel;
	int err;

	if (!topic_id || find_by_topic_id(table, topic_id))
		return;
	err = topicdev_describe(NULL, name, &topic);
	if (err && err != -ENOENT)
		report_library_error("describe '%s'", name);
	/* If the name has another topic by now, an event for that topic follows. */
	if (err || topic->id != topic_id || !check_permission(table, topic)) {
		free(topic);
		return;
	}
	channel = channel_create(++table->last_id, topic);
	*buffer_append(&table->channels, struct channel *) = channel;
	check_alloc(tsearch(channel, &table->topic_index, compare_channel_topics));
}

static void remove_ended_channels(struct channel_table *table)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < count_channels(table); i++) {
		struct channel *channel = get_channels(table)[i];

		if (channel->has_ended) {
			tdelete(channel, &table->topic_index, compare_channel_topics);
			channel_unref(channel);
			table->removal_count++;
		} else {
			get_channels(table)[kept_count++] = channel;
		}
	}
	table->channels.size = kept_count * sizeof(struct channel *);
}

static int load_topic_list(struct channel_table *table)
{
	struct topicdev_topic *topics;
	int count = topicdev_list(NULL, &topics);

	if (count < 0)
		return report_library_error("list topics");
	qsort(topics, count, sizeof(*topics), compare_topic_ids);
	for (size_t i = 0; i < count_channels(table); i++) {
		struct channel *channel = get_channels(table)[i];

		channel->has_ended =
			!bsearch(channel->topic, topics, count, sizeof(*topics), compare_topic_ids);
	}
	for (int i = 0; i < count; i++)
		add_topic(table, topics[i].name, topics[i].id);
	free(topics);
	return EXIT_SUCCESS;
}

int channel_table_open(struct channel_table *table)
{
	if (topicdev_watch_open(&table->watch, NULL))
		return report_library_error("watch topics");
	return load_topic_list(table);
}

int channel_table_update(struct channel_table *table)
{
	struct topicdev_event event;
	int status = EXIT_SUCCESS;
	bool has_removals = false;

	while (!status && topicdev_watch_next(table->watch, &event, 0) > 0) {
		struct channel *channel = find_by_topic_id(table, event.topic_id);

		if (event.kind == TOPICDEV_EVENT_CREATED) {
			add_topic(table, event.topic, event.topic_id);
		} else if (event.kind == TOPICDEV_EVENT_ENDED && channel) {
			channel->has_ended = true;
			has_removals = true;
		} else if (event.kind == TOPICDEV_EVENT_OVERFLOW) {
			status = load_topic_list(table);
			has_removals = true;
		}
	}
	if (has_removals)
		remove_ended_channels(table);
	return status;
}

void channel_table_close(struct channel_table *table)
{
	for (size_t i = 0; i < count_channels(table); i++)
		get_channels(table)[i]->has_ended = true;
	remove_ended_channels(table);
	buffer_free(&table->channels);
	topicdev_watch_close(table->watch);
}
