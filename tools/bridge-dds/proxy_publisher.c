// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/clock.h"
#include "log.h"
#include "proxy_publisher.h"
#include "retained_history.h"
#include "util/units.h"

#define OPEN_BACKOFF_NS (100 * NS_PER_MS)
/* While a subscriber blocks a publish, group->stopping is checked at this interval. */
#define PUBLISH_TIMEOUT_NS (100 * NS_PER_MS)
#define REATTACH_TIMEOUT_NS (2 * NS_PER_SECOND)
#define REATTACH_POLL_US 5000
/* When a proxy is added, the least recently used ones beyond these limits are removed. */
#define MAX_PROXIES 1024
#define MAX_SUSPENDED_PROXIES 32

struct proxy_publisher {
	struct proxy_publisher *next;
	struct proxy_source *source;
	uint64_t publisher_id;
	struct topicdev_publisher *publisher; /* NULL while closed */
	bool suspended;
	int64_t next_attempt_ns;
	struct retained_history retained;

	/* The local topic that the proxy opened last */
	uint64_t topic_id;
	enum topicdev_clock clock;
	bool topic_has_history;
	bool topic_is_single_publisher;
};

static void close_publisher(struct topicdev_publisher **publisher)
{
	topicdev_publisher_close(*publisher);
	*publisher = NULL;
}

/* Returns whether there was any withheld publisher. */
static bool close_withheld_publishers(struct proxy_group *group)
{
	bool found = group->topic_holder;

	close_publisher(&group->topic_holder);
	for (struct proxy_publisher *proxy = group->proxies; proxy; proxy = proxy->next) {
		if (proxy->suspended && proxy->publisher) {
			close_publisher(&proxy->publisher);
			found = true;
		}
	}
	return found;
}

/* Returns the number of messages published, or a negative errno value. */
static int try_publish(struct proxy_publisher *proxy, const struct topicdev_outgoing *messages,
		       size_t count, bool is_history)
{
	struct proxy_source *source = proxy->source;
	struct topicdev_outgoing converted;
	int result;

	if (source->convert || source->clock != proxy->clock) {
		converted = *messages;
		if (source->convert && !source->convert(source, &converted))
			return -EBADMSG;
		if (source->clock != proxy->clock)
			converted.source_time_ns = topicdev_convert_time(
				converted.source_time_ns, source->clock, proxy->clock);
		messages = &converted;
		count = 1;
	}
	if (is_history)
		return topicdev_publish_history(proxy->publisher, messages, count, NULL);
	do
		result = topicdev_publish_batch(proxy->publisher, messages, count,
						source->group->stopping ? 0 : PUBLISH_TIMEOUT_NS,
						NULL);
	while (result == -ETIMEDOUT || result == -EINTR);
	return result;
}

/* A subscriber of the previous topic misses the messages that are published before it reattaches. */
static void wait_for_reattachment(struct proxy_group *group)
{
	int64_t deadline_ns = get_monotonic_ns() + REATTACH_TIMEOUT_NS;

	while (local_topic_get_presence(group->local).has_detached_subscribers &&
	       !group->stopping && get_monotonic_ns() < deadline_ns)
		usleep(REATTACH_POLL_US);
}

static void adopt_topic(struct proxy_publisher *proxy, const struct topicdev_topic *topic)
{
	struct proxy_group *group = proxy->source->group;
	bool is_new_topic = topic->id != proxy->topic_id;

	proxy->topic_id = topic->id;
	proxy->clock = topic->clock;
	proxy->topic_has_history = topic->history;
	proxy->topic_is_single_publisher = !topic->multi_publisher;
	if (topic->id != group->topic_id)
		wait_for_reattachment(group);
	if (is_new_topic && topic->history)
		for (struct retained_message *item = proxy->retained.oldest; item;
		     item = item->next)
			try_publish(proxy, &item->message, 1, true);
	if (topic->id != group->topic_id) {
		dedup_cache_close(group->dedup_cache);
		group->dedup_cache = topic->history ? dedup_cache_open(topic) : NULL;
		group->topic_id = topic->id;
	}
}

static void open_proxy(struct proxy_publisher *proxy)
{
	const struct topicdev_topic *contract = proxy->source->get_contract(proxy->source);
	struct proxy_group *group = proxy->source->group;
	struct local_topic *local = group->local;
	struct topicdev_topic *topic;
	int err;

	proxy->next_attempt_ns = get_monotonic_ns() + OPEN_BACKOFF_NS;
	if (!contract)
		return;
	err = local_topic_open_publisher(local, contract, &proxy->publisher);
	if (err && close_withheld_publishers(group))
		err = local_topic_open_publisher(local, contract, &proxy->publisher);
	if (err == -EEXIST) {
		log_warning(local->name, "using the local contract: %s", topicdev_last_error());
		err = local_topic_open_publisher(local,
						 &(struct topicdev_topic){ .type = contract->type },
						 &proxy->publisher);
	}
	if (err || topicdev_publisher_topic(proxy->publisher, &topic)) {
		log_warning(local->name, "cannot publish: %s", topicdev_last_error());
		close_publisher(&proxy->publisher);
		return;
	}
	proxy->next_attempt_ns = 0;
	close_publisher(&group->topic_holder);
	adopt_topic(proxy, topic);
	free(topic);
}

static void remove_proxy(struct proxy_publisher **link)
{
	struct proxy_publisher *proxy = *link;
	struct proxy_group *group = proxy->source->group;

	*link = proxy->next;
	/* If the topic ended, passive and weak subscribers would get its history twice. */
	if (proxy->publisher && proxy->topic_has_history && !group->proxies) {
		topicdev_set_offered(proxy->publisher, false);
		close_publisher(&group->topic_holder);
		group->topic_holder = proxy->publisher;
	} else {
		topicdev_publisher_close(proxy->publisher);
	}
	retained_history_clear(&proxy->retained);
	free(proxy);
}

static void trim_proxies(struct proxy_group *group)
{
	size_t count = 0, suspended_count = 0;

	for (struct proxy_publisher **link = &group->proxies; *link;) {
		if (++count >= MAX_PROXIES ||
		    ((*link)->suspended && ++suspended_count > MAX_SUSPENDED_PROXIES))
			remove_proxy(link);
		else
			link = &(*link)->next;
	}
}

static bool serves_publisher(const struct proxy_publisher *proxy, const struct proxy_source *source,
			     uint64_t publisher_id)
{
	return proxy->source == source && (proxy->publisher_id == publisher_id ||
					   (proxy->publisher && proxy->topic_is_single_publisher));
}

struct proxy_publisher *proxy_source_get_proxy(struct proxy_source *source, uint64_t publisher_id)
{
	struct proxy_group *group = source->group;
	struct proxy_publisher **link = &group->proxies, *proxy;

	while (*link && !serves_publisher(*link, source, publisher_id))
		link = &(*link)->next;
	proxy = *link;
	if (proxy) {
		*link = proxy->next;
	} else {
		trim_proxies(group);
		proxy = check_alloc(calloc(1, sizeof(*proxy)));
		proxy->source = source;
		proxy->publisher_id = publisher_id;
	}
	proxy->next = group->proxies;
	group->proxies = proxy;

	if (proxy->suspended && proxy->publisher)
		topicdev_set_offered(proxy->publisher, true);
	proxy->suspended = false;
	if (!proxy->publisher && get_monotonic_ns() >= proxy->next_attempt_ns)
		open_proxy(proxy);
	return proxy;
}

bool proxy_source_is_active(const struct proxy_source *source)
{
	for (struct proxy_publisher *proxy = source->group->proxies; proxy; proxy = proxy->next)
		if (proxy->source == source && !proxy->suspended)
			return true;
	return false;
}

void proxy_source_remove(struct proxy_source *source, uint64_t publisher_id)
{
	struct proxy_publisher **link = &source->group->proxies;

	while (*link && ((*link)->source != source || (*link)->publisher_id != publisher_id))
		link = &(*link)->next;
	if (*link)
		remove_proxy(link);
}

void proxy_source_remove_except(struct proxy_source *source, const uint64_t *kept_ids, size_t count)
{
	for (struct proxy_publisher **link = &source->group->proxies; *link;) {
		if ((*link)->source == source &&
		    !contains_id(kept_ids, count, (*link)->publisher_id))
			remove_proxy(link);
		else
			link = &(*link)->next;
	}
}

void proxy_source_suspend(struct proxy_source *source)
{
	for (struct proxy_publisher *proxy = source->group->proxies; proxy; proxy = proxy->next) {
		if (proxy->source != source)
			continue;
		proxy->suspended = true;
		if (proxy->publisher && proxy->topic_has_history)
			topicdev_set_offered(proxy->publisher, false);
		else
			close_publisher(&proxy->publisher);
	}
}

void proxy_source_close_topic(struct proxy_source *source)
{
	for (struct proxy_publisher *proxy = source->group->proxies; proxy; proxy = proxy->next)
		if (proxy->source == source && proxy->publisher)
			topicdev_close_topic(proxy->publisher);
}

void proxy_publisher_retain(struct proxy_publisher *proxy, const struct topicdev_outgoing *message)
{
	if (proxy->source->history)
		retained_history_add(&proxy->retained, message, proxy->source->history);
}

void proxy_publisher_publish(struct proxy_publisher *proxy,
			     const struct topicdev_outgoing *messages, size_t count,
			     bool is_history)
{
	struct local_topic *local = proxy->source->group->local;

	while (count) {
		int result = proxy->publisher ? try_publish(proxy, messages, count, is_history) :
						-EAGAIN;
		size_t consumed = result >= 0 ? (size_t)result : result == -EAGAIN ? count : 1;

		if (result == -EPIPE) {
			close_publisher(&proxy->publisher);
			open_proxy(proxy);
			continue;
		}
		if (result >= 0)
			local->stats.received += consumed;
		else
			local->stats.lost_in += consumed;
		/* The source has already reported a message that it could not convert. */
		if (result < 0 && result != -EAGAIN && result != -EBADMSG)
			log_warning(local->name, "cannot publish a message: %s", strerror(-result));
		for (count -= consumed; consumed; consumed--)
			proxy_publisher_retain(proxy, messages++);
	}
}

bool proxy_publisher_is_open(const struct proxy_publisher *proxy)
{
	return proxy->publisher;
}

static void close_if_replaced(struct topicdev_publisher **publisher)
{
	struct topicdev_status status;

	if (*publisher && !topicdev_publisher_status(*publisher, &status) &&
	    status.state == TOPICDEV_DETACHED)
		close_publisher(publisher);
}

void proxy_group_refresh(struct proxy_group *group)
{
	close_if_replaced(&group->topic_holder);
	for (struct proxy_publisher *proxy = group->proxies; proxy; proxy = proxy->next) {
		close_if_replaced(&proxy->publisher);
		if (!proxy->publisher && !proxy->suspended)
			open_proxy(proxy);
	}
}

void proxy_group_free(struct proxy_group *group)
{
	close_publisher(&group->topic_holder);
	dedup_cache_close(group->dedup_cache);
}
