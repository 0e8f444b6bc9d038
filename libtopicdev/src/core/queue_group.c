// SPDX-License-Identifier: MIT
/* The members of queue groups. A member takes a message only when its caller asks for one. */
#include <sys/ioctl.h>

#include "address.h"
#include "device.h"
#include "message.h"
#include "queue_group.h"
#include "status.h"
#include "wait.h"

int td_set_queue_group(struct topic_subscribe *args,
		       const struct topicdev_subscriber_options *options)
{
	if (!options->queue_group)
		return 0;
	if (!*options->queue_group)
		return td_fail(EINVAL, "the queue group name is empty");
	if (options->passive || options->one_shot || options->min_depth || options->spin_ns)
		return td_fail(EINVAL, "a member of a queue group cannot have the option %s",
			       options->passive	  ? "passive" :
			       options->one_shot  ? "one_shot" :
			       options->min_depth ? "min_depth" :
						    "spin_ns");
	return td_copy_string(args->group, sizeof(args->group), options->queue_group,
			      "queue group name");
}

/* A message that this member could not receive must stay available to the others. */
static int wait_at_max_held(struct topicdev_subscriber *subscriber, bool waits,
			    uint64_t deadline_ns)
{
	struct topic_status status;

	if (!ioctl(subscriber->handle.fd, TOPIC_IOC_GROUP_STATUS, &status) && status.queued)
		return td_fail_max_held();
	return waits ? td_wait_until_readable(subscriber, deadline_ns) : 0;
}

int td_take_from_group(struct topicdev_subscriber *subscriber, bool waits, uint64_t deadline_ns)
{
	int ret;

	if (!td_can_hold_message(subscriber))
		return wait_at_max_held(subscriber, waits, deadline_ns);
	ret = ioctl(subscriber->handle.fd, TOPIC_IOC_TAKE, waits ? &deadline_ns : NULL);
	if (ret >= 0)
		return ret;
	if (errno == ENOBUFS)
		return td_fail_max_held();
	if (errno == ETIMEDOUT || errno == EINTR)
		return td_fail(errno, "%s waiting for a message of the queue group '%s' on '%s'",
			       errno == EINTR ? "interrupted while" : "timed out",
			       subscriber->group_name, subscriber->address.name);
	return td_fail_ioctl(errno, "receive from", subscriber->address.name);
}

int topicdev_queue_group_status(struct topicdev_subscriber *subscriber,
				struct topicdev_status *status)
{
	struct topic_status kernel_status;
	int ret;

	if (!subscriber->is_group_member)
		return td_fail(EINVAL, "the subscriber of '%s' is not a member of a queue group",
			       subscriber->address.name);
	ret = ioctl(subscriber->handle.fd, TOPIC_IOC_GROUP_STATUS, &kernel_status) ? errno : 0;
	if (ret == ENOTCONN)
		return td_fail(ret, "the queue group '%s' has no queue until it attaches to '%s'",
			       subscriber->group_name, subscriber->address.name);
	if (ret)
		return td_fail_ioctl(ret, "read the queue group's status for",
				     subscriber->address.name);
	td_convert_status(status, &kernel_status);
	return 0;
}
