// SPDX-License-Identifier: MIT
/* Error messages for publishing and borrowing. */
#include <sys/ioctl.h>

#include <topicdev/discovery.h>

#include "device.h"
#include "publish_error.h"

int td_fail_max_size(int fd, const char *topic, const char *description, size_t size)
{
	struct topic_describe args = {};
	struct topicdev_limits limits = {};

	ioctl(fd, TOPIC_IOC_DESCRIBE, &args);
	limits.max_size = args.info.contract.max_size;
	if (!limits.max_size)
		topicdev_get_limits(&limits);
	return td_fail(EMSGSIZE, "a %s of %zu bytes is over the max_size of '%s', %u", description,
		       size, topic, limits.max_size);
}

static int fail_size(const struct topicdev_publisher *publisher, size_t size)
{
	const char *topic = publisher->address.name;

	if (!publisher->fixed_size)
		return td_fail_max_size(publisher->handle.fd, topic, "message", size);
	return td_fail(EMSGSIZE, "a message of %zu bytes does not fit '%s', where all have %u",
		       size, topic, publisher->fixed_size);
}

int td_fail_publish(const struct topicdev_publisher *publisher, int code, size_t size)
{
	const char *topic = publisher->address.name;

	switch (code) {
	case EMSGSIZE:
		return fail_size(publisher, size);
	case EAGAIN:
		return td_fail_const(code, "a blocking subscriber's queue is full");
	case ETIMEDOUT:
	case EINTR:
		return td_fail(code, "%s waiting for a blocking subscriber of '%s'",
			       code == EINTR ? "interrupted while" : "timed out", topic);
	case ENOTCONN:
		return td_fail(code, "cannot publish on '%s': the publisher is not offering it",
			       topic);
	case ENOBUFS:
		return td_fail(
			code,
			"no buffer is available for '%s': the publisher holds %d loans, or the publishers' share of the ceiling is in use",
			topic, TOPIC_MAX_LOANS);
	case ENOENT:
		return td_fail(code, "the loan from '%s' was already committed or cancelled",
			       topic);
	default:
		return td_fail_ioctl(code, "publish on", topic);
	}
}
