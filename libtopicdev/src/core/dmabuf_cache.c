// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include <topicdev/discovery.h>

#include "deadline.h"
#include "dmabuf_cache.h"

/* A departure does not end a wait for messages, so a publisher is looked up after this silence. */
#define CHECK_INTERVAL_NS TD_NS_PER_S

/* Only a frame reports that buffers were unregistered, so all are dropped after this silence. */
#define IDLE_TIMEOUT_NS (10 * TD_NS_PER_S)

struct endpoint_list {
	struct topicdev_status *endpoints;
	int count; /* or a negative errno value */
};

/* Unlike the precise clock, this one needs no system call with any clock source. */
static uint64_t get_coarse_time_ns(void)
{
	return td_read_clock_ns(CLOCK_MONOTONIC_COARSE);
}

static void drop_entry(struct td_dmabuf **link)
{
	struct td_dmabuf *dmabuf = *link;

	store_relaxed(link, dmabuf->next);
	td_dmabuf_put(dmabuf);
}

static bool has_departed(const struct endpoint_list *list, uint64_t publisher)
{
	for (int i = 0; i < list->count; i++)
		if (list->endpoints[i].id == publisher)
			return list->endpoints[i].state != TOPICDEV_ATTACHED;
	return list->count >= 0 || list->count == -ENOENT;
}

/* Requires the lock. Returns whether @publisher has left too. */
static bool drop_departed(struct td_dmabuf_cache *cache, uint64_t publisher)
{
	struct endpoint_list list;
	bool is_departed;

	list.count =
		topicdev_endpoints(cache->address->domain, cache->address->name, &list.endpoints);
	for (struct td_dmabuf **link = &cache->first; *link;) {
		if (has_departed(&list, (*link)->publisher))
			drop_entry(link);
		else
			link = &(*link)->next;
	}
	is_departed = has_departed(&list, publisher);
	free(list.endpoints);
	return is_departed;
}

static bool is_unregistered(const struct td_dmabuf *dmabuf, const struct td_frame_source *source)
{
	const struct topic_plane *planes = source->frame->planes;

	for (uint32_t i = 0; i < source->plane_count; i++)
		if (planes[i].index == dmabuf->index)
			return planes[i].id != dmabuf->id;
	return !(source->frame->registered >> dmabuf->index & 1);
}

/* Drops the buffers that the publisher has unregistered. Returns whether it had any entries. */
static bool refresh_publisher(struct td_dmabuf_cache *cache, const struct td_frame_source *source,
			      uint64_t now_ns)
{
	bool is_known = false;

	for (struct td_dmabuf **link = &cache->first; *link;) {
		struct td_dmabuf *dmabuf = *link;

		if (dmabuf->publisher == source->publisher) {
			is_known = true;
			dmabuf->publisher_seen_ns = now_ns;
			if (is_unregistered(dmabuf, source)) {
				drop_entry(link);
				continue;
			}
		}
		link = &dmabuf->next;
	}
	return is_known;
}

/* Entries are found by publisher and index, which bounds their number whatever a frame claims. */
static int get_plane(struct td_dmabuf_cache *cache, const struct td_frame_source *source,
		     uint32_t plane_index, uint64_t now_ns, struct td_dmabuf **result)
{
	const struct topic_plane *plane = &source->frame->planes[plane_index];
	struct td_dmabuf *dmabuf = cache->first;

	while (dmabuf && (dmabuf->publisher != source->publisher || dmabuf->index != plane->index))
		dmabuf = dmabuf->next;
	if (!dmabuf) {
		int ret =
			td_dmabuf_open(&dmabuf, source->subscriber_fd, source->ticket, plane_index);

		if (ret)
			return ret;
		dmabuf->id = plane->id;
		dmabuf->index = plane->index;
		dmabuf->publisher = source->publisher;
		dmabuf->publisher_seen_ns = now_ns;
		dmabuf->next = cache->first;
		store_relaxed(&cache->first, dmabuf);
	}
	td_dmabuf_get(dmabuf);
	*result = dmabuf;
	return 0;
}

int td_dmabuf_cache_get(struct td_dmabuf_cache *cache, const struct td_frame_source *source,
			struct td_dmabuf **dmabufs)
{
	uint64_t now_ns = get_coarse_time_ns();
	bool is_departed = false;
	uint32_t count = 0;
	int ret = 0;

	pthread_mutex_lock(&cache->lock);
	/* A new publisher often replaces one that has left. */
	if (!refresh_publisher(cache, source, now_ns))
		is_departed = drop_departed(cache, source->publisher);
	while (count < source->plane_count && !ret) {
		ret = get_plane(cache, source, count, now_ns, &dmabufs[count]);
		count += !ret;
	}
	while (is_departed && cache->first && cache->first->publisher == source->publisher)
		drop_entry(&cache->first);
	pthread_mutex_unlock(&cache->lock);

	while (ret && count)
		td_dmabuf_put(dmabufs[--count]);
	return ret;
}

void td_dmabuf_cache_drop_departed(struct td_dmabuf_cache *cache)
{
	if (td_dmabuf_cache_is_empty(cache))
		return;
	pthread_mutex_lock(&cache->lock);
	drop_departed(cache, 0);
	pthread_mutex_unlock(&cache->lock);
}

static void drop_idle(struct td_dmabuf_cache *cache, uint64_t now_ns)
{
	bool has_silent_publisher = false;

	for (struct td_dmabuf **link = &cache->first; *link;) {
		uint64_t silence_ns = now_ns - (*link)->publisher_seen_ns;

		if (silence_ns >= IDLE_TIMEOUT_NS) {
			drop_entry(link);
			continue;
		}
		has_silent_publisher |= silence_ns >= CHECK_INTERVAL_NS;
		link = &(*link)->next;
	}
	if (has_silent_publisher)
		drop_departed(cache, 0);
}

uint64_t td_dmabuf_cache_expire(struct td_dmabuf_cache *cache)
{
	uint64_t now_ns;

	if (td_dmabuf_cache_is_empty(cache))
		return 0;
	now_ns = get_coarse_time_ns();
	if (now_ns >= cache->next_check_ns) {
		cache->next_check_ns = now_ns + CHECK_INTERVAL_NS;
		pthread_mutex_lock(&cache->lock);
		drop_idle(cache, now_ns);
		pthread_mutex_unlock(&cache->lock);
	}
	/* The addition covers the lag of the coarse clock, so that the next call does a check. */
	return td_dmabuf_cache_is_empty(cache) ? 0 : cache->next_check_ns + CHECK_INTERVAL_NS / 20;
}

void td_dmabuf_cache_destroy(struct td_dmabuf_cache *cache)
{
	while (cache->first)
		drop_entry(&cache->first);
}

void td_dmabuf_cache_clear(struct td_dmabuf_cache *cache)
{
	pthread_mutex_lock(&cache->lock);
	td_dmabuf_cache_destroy(cache);
	pthread_mutex_unlock(&cache->lock);
}
