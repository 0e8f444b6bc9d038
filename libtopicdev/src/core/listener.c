// SPDX-License-Identifier: MIT
/* Listeners, which subscribe to every topic of a set. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "address.h"
#include "deadline.h"
#include "device.h"
#include "queue.h"
#include "subscriber.h"

struct topicdev_listener {
	struct td_handle handle;
	int64_t spin_ns;
	struct td_frame_options frame_options;
};

int topicdev_listener_open(struct topicdev_listener **listener,
			   const struct topicdev_filter *filter,
			   const struct topicdev_subscriber_options *options, unsigned int backlog)
{
	static const struct topicdev_subscriber_options defaults;
	struct topic_listen args = { .backlog = backlog };
	int ret;

	*listener = NULL;
	options = options ?: &defaults;
	if (options->domain || options->type || options->layout_hash || options->convert ||
	    options->owner || options->follow || options->queue_group)
		return td_fail(
			EINVAL,
			"a listener takes no domain, type, owner or follow option, and no queue_group");
	ret = td_set_filter(&args.filter, filter);
	ret = ret ?: td_set_label(&args.label, options->name, options->node);
	ret = ret ?: td_set_queue_config(&args.queue, options);
	if (ret)
		return ret;

	*listener = calloc(1, sizeof(**listener));
	if (!*listener)
		return td_fail_no_memory();
	(*listener)->spin_ns = options->spin_ns;
	(*listener)->frame_options = td_get_frame_options(options);
	ret = td_handle_open_nonblocking(&(*listener)->handle, TOPIC_IOC_LISTEN, &args,
					 "listen for topics");
	if (ret) {
		free(*listener);
		*listener = NULL;
	}
	return ret;
}

void topicdev_listener_close(struct topicdev_listener *listener)
{
	if (listener)
		td_device_close_handle(&listener->handle);
	free(listener);
}

int topicdev_listener_fd(const struct topicdev_listener *listener)
{
	return td_handle_get_fd(&listener->handle);
}

static int accept_subscriber(struct topicdev_listener *listener,
			     struct topicdev_subscriber *subscriber, int64_t timeout_ns)
{
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	struct topic_describe topic = {};
	int fd = listener->handle.fd;
	int ret;

	while ((ret = td_handle_open(&subscriber->handle, fd, TOPIC_IOC_ACCEPT, NULL)) == -EAGAIN) {
		ret = td_wait_for_fd(fd, POLLIN, timeout_ns, deadline_ns, "a new topic");
		if (ret)
			return ret;
	}
	if (ret == -EOVERFLOW)
		return td_fail(
			EOVERFLOW,
			"topics were missed: more were created than the listener's backlog holds, or a subscriber could not be created for them");
	if (ret)
		return td_fail_ioctl(-ret, "accept a subscriber", NULL);

	ret = td_ioctl(subscriber->handle.fd, TOPIC_IOC_DESCRIBE, (uintptr_t)&topic,
		       "accept a subscriber", NULL);
	subscriber->address = topic.info.address;
	subscriber->spin_ns = listener->spin_ns;
	subscriber->frame_options = listener->frame_options;
	/* This cannot fail, because the listener holds a reference to the device. */
	td_device_get(&subscriber->handle);
	ret = ret ?: td_queue_map(subscriber);
	subscriber->required_contract.blocking = subscriber->blocks;
	return ret;
}

int topicdev_accept(struct topicdev_listener *listener, struct topicdev_subscriber **subscriber,
		    int64_t timeout_ns)
{
	int ret = td_subscriber_alloc(subscriber);

	ret = ret ?: accept_subscriber(listener, *subscriber, timeout_ns);
	if (ret) {
		topicdev_subscriber_close(*subscriber);
		*subscriber = NULL;
	}
	return ret;
}
