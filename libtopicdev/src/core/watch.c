// SPDX-License-Identifier: MIT
/* Watches, which report changes of topics and endpoints as events. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "address.h"
#include "deadline.h"
#include "device.h"

_Static_assert((int)TOPICDEV_EVENT_DIED == (int)TOPIC_EVENT_DIED, "event kinds must match");

struct topicdev_watch {
	struct td_handle handle;
};

int topicdev_watch_open(struct topicdev_watch **watch, const struct topicdev_filter *filter)
{
	struct topic_filter args = {};
	int ret = td_set_filter(&args, filter);

	*watch = NULL;
	if (ret)
		return ret;
	*watch = calloc(1, sizeof(**watch));
	if (!*watch)
		return td_fail_no_memory();
	ret = td_handle_open_nonblocking(&(*watch)->handle, TOPIC_IOC_WATCH, &args, "watch topics");
	if (ret) {
		free(*watch);
		*watch = NULL;
	}
	return ret;
}

void topicdev_watch_close(struct topicdev_watch *watch)
{
	if (watch)
		td_device_close_handle(&watch->handle);
	free(watch);
}

int topicdev_watch_fd(const struct topicdev_watch *watch)
{
	return td_handle_get_fd(&watch->handle);
}

static int read_event(struct topicdev_watch *watch, struct topic_event *event, int64_t timeout_ns,
		      uint64_t deadline_ns, const char *description)
{
	int ret = 0;

	while (!ret && read(watch->handle.fd, event, sizeof(*event)) < 0)
		ret = errno == EAGAIN ? td_wait_for_fd(watch->handle.fd, POLLIN, timeout_ns,
						       deadline_ns, description) :
					td_fail_ioctl(errno, "watch topics", NULL);
	return ret;
}

int topicdev_watch_next(struct topicdev_watch *watch, struct topicdev_event *event,
			int64_t timeout_ns)
{
	struct topic_event kernel_event;
	int ret = read_event(watch, &kernel_event, timeout_ns, td_get_deadline(timeout_ns),
			     "a change");

	if (ret)
		return ret;
	event->kind = kernel_event.kind;
	event->role = kernel_event.role;
	event->topic_id = kernel_event.topic_id;
	event->endpoint_id = kernel_event.endpoint_id;
	memcpy(event->domain, kernel_event.address.domain, sizeof(event->domain));
	memcpy(event->topic, kernel_event.address.name, sizeof(event->topic));
	return 1;
}

static int check_topic_exists(const char *domain, const char *name)
{
	struct topicdev_topic *topic;
	int ret = topicdev_describe(domain, name, &topic);

	free(topic);
	return ret;
}

int topicdev_wait_topic(const char *domain, const char *name, int64_t timeout_ns)
{
	struct topicdev_filter filter = { .domain = domain, .prefix = name };
	const char *canonical_name = topicdev_canonical_name(name);
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	struct topic_event event = { .kind = TOPIC_EVENT_OVERFLOW };
	struct topicdev_watch *watch;
	int ret = topicdev_watch_open(&watch, &filter);

	/*
	 * The initial overflow event causes the first lookup. A creation event is sufficient even if
	 * the topic has already ended.
	 */
	while (!ret &&
	       (event.kind != TOPIC_EVENT_CREATED || strcmp(event.address.name, canonical_name))) {
		if (event.kind == TOPIC_EVENT_OVERFLOW) {
			ret = check_topic_exists(domain, name);
			if (ret != -ENOENT)
				break;
		}
		ret = read_event(watch, &event, timeout_ns, deadline_ns, "the topic");
	}
	topicdev_watch_close(watch);
	return ret;
}
