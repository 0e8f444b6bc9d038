// SPDX-License-Identifier: MIT
#include <search.h>

#include "cli/report.h"
#include "recording/topic_name.h"
#include "routes.h"

static int compare_topics(const void *a, const void *b)
{
	return strcmp(((const struct output_topic *)a)->name,
		      ((const struct output_topic *)b)->name);
}

struct output_topic *routing_table_find(const struct routing_table *table, const char *name)
{
	struct output_topic key = { .name = name };
	struct output_topic **existing = tfind(&key, &table->tree, compare_topics);

	return existing ? *existing : NULL;
}

/* Returns the topic called @name, which is added if it does not exist. */
static struct output_topic *get_output_topic(struct routing_table *table, const char *name)
{
	struct output_topic *topic = routing_table_find(table, name);

	if (topic)
		return topic;
	topic = check_alloc(calloc(1, sizeof(*topic)));
	topic->name = name;
	check_alloc(tsearch(topic, &table->tree, compare_topics));
	*table->topics_tail = topic;
	table->topics_tail = &topic->next;
	return topic;
}

/* Returns TO if @remap is FROM=TO, or FROM:=TO as in ROS, and FROM is @name. Otherwise NULL. */
static const char *apply_remap(const char *remap, const char *name)
{
	size_t length;

	remap = topicdev_canonical_name(remap);
	name = topicdev_canonical_name(name);
	length = strlen(name);
	if (strncmp(remap, name, length) != 0)
		return NULL;
	remap += length + (remap[length] == ':');
	return remap[0] == '=' ? remap + 1 : NULL;
}

/* Returns the index of the first of @remaps that applies to @name, or their count. */
static size_t find_remap(const struct string_list *remaps, const char *name)
{
	size_t index = 0;

	while (index < remaps->count && !apply_remap(remaps->items[index], name))
		index++;
	return index;
}

/* A misspelled FROM is an error, because the topic would be published under its original name. */
static int check_remap(const struct string_list *remaps, size_t index,
		       const struct recording *input)
{
	const char *remap = remaps->items[index], *separator = strrchr(remap, '=');
	bool exists = false;

	if (!separator || separator == remap || !separator[1])
		return report_usage_error("--remap: '%s' is not FROM=TO", remap);
	for_each_stream(s, input) {
		size_t first_index = find_remap(remaps, (*s)->channel.topic);

		if (!apply_remap(remap, (*s)->channel.topic))
			continue;
		if (first_index != index)
			return report_usage_error("--remap: '%s' and '%s' rename the same topic",
						  remaps->items[first_index], remap);
		if ((*s)->selected)
			return 0;
		exists = true;
	}
	return report_error("remap %s: %s", remap,
			    exists ? "that topic is not selected" :
				     "the recording has no such topic");
}

static bool is_same_channel(const struct mcap_channel *a, const struct mcap_channel *b)
{
	if (compare_topic_names(a->topic, b->topic) != 0 || strcmp(a->encoding, b->encoding) != 0 ||
	    span_compare(a->metadata, b->metadata))
		return false;
	if (!a->schema || !b->schema)
		return a->schema == b->schema;
	return !strcmp(a->schema->name, b->schema->name) &&
	       !span_compare(a->schema->data, b->schema->data);
}

/* Returns the publisher for @channel, which is added to @topic if it does not exist. */
static struct output_publisher *get_output_publisher(struct output_topic *topic,
						     const struct mcap_channel *channel)
{
	char *key = contract_format_latch_key(channel);
	struct output_publisher **link = &topic->publishers;

	while (*link && strcmp((*link)->key, key) != 0)
		link = &(*link)->next;
	if (*link) {
		free(key);
		return *link;
	}
	*link = check_alloc(calloc(1, sizeof(**link)));
	(*link)->key = key;
	return *link;
}

static void share_publish_contract(struct route *route, const struct route *other)
{
	struct contract *shared = other->publish_contract;

	route->publish_contract = shared;
	/* A ROS 1 bag identifies its publishers, but does not say that a topic has several. */
	if (!shared->from_topicctl && shared->options.history &&
	    route->publisher != other->publisher)
		shared->options.multi_publisher = true;
}

/*
 * A topic that has several types or contracts in the recording is replaced whenever the next message
 * needs another one. Topics that --remap merges must have the same type and clock.
 */
static int choose_publish_contract(struct route *route)
{
	struct contract *contract = &route->contract;

	route->publish_contract = contract;
	for (const struct route *other = route->topic->routes; other != route;
	     other = other->next) {
		bool same_type = contract_has_same_type(contract, &other->contract);

		if (other->is_unplayable)
			continue;
		if (!compare_topic_names(route->channel->topic, other->channel->topic)) {
			if (!same_type || !contract_has_same_clock(contract, &other->contract) ||
			    (contract->from_topicctl && other->contract.from_topicctl &&
			     !contract_has_same_options(contract, &other->contract)))
				continue;
		} else if (!same_type) {
			return report_error(
				"play %s: the topic would have two types, '%s' and '%s'",
				route->topic->name, other->contract.type.name, contract->type.name);
		} else if (!contract_has_same_clock(contract, &other->contract)) {
			return report_error(
				"play %s: the topic would have source times on two different clocks",
				route->topic->name);
		}
		share_publish_contract(route, other);
		break;
	}
	return 0;
}

static void add_route(struct output_topic *topic, struct mcap_stream *stream)
{
	struct route **link, *route;
	const char *error;

	for (link = &topic->routes; *link; link = &(*link)->next) {
		if (is_same_channel((*link)->channel, &stream->channel)) {
			stream->user_data = *link;
			return;
		}
	}
	route = check_alloc(calloc(1, sizeof(*route)));
	route->topic = topic;
	route->channel = &stream->channel;
	route->publisher = get_output_publisher(topic, route->channel);
	stream->user_data = route;
	*link = route;
	error = contract_read(&route->contract, route->channel);
	route->is_unplayable = error ? report_error("play %s: %s", stream->channel.topic, error) :
				       choose_publish_contract(route);
}

int routing_table_build(struct routing_table *table, const struct recording *input,
			const struct string_list *remaps)
{
	int status = 0;

	*table = (struct routing_table){ .topics_tail = &table->topics };
	for (size_t i = 0; i < remaps->count && !status; i++)
		status = check_remap(remaps, i, input);
	if (status)
		return status;

	for_each_stream(s, input) {
		const char *name = (*s)->channel.topic;
		size_t remap_index = find_remap(remaps, name);

		(*s)->selected &= (*s)->message_count > 0;
		if (!(*s)->selected)
			continue;
		if (remap_index < remaps->count)
			name = apply_remap(remaps->items[remap_index], name);
		add_route(get_output_topic(table, topicdev_canonical_name(name)), *s);
	}
	return table->topics ? 0 : report_error("play: no message is selected");
}

static void free_output_topic(void *item)
{
	struct output_topic *topic = item;

	while (topic->routes) {
		struct route *route = topic->routes;

		topic->routes = route->next;
		contract_free(&route->contract);
		free(route);
	}
	while (topic->publishers) {
		struct output_publisher *publisher = topic->publishers;

		topic->publishers = publisher->next;
		free(publisher->key);
		free(publisher);
	}
	buffer_free(&topic->refused_ids);
	free(topic);
}

void routing_table_free(struct routing_table *table)
{
	tdestroy(table->tree, free_output_topic);
}
