// SPDX-License-Identifier: MIT
/* Receives from a one-shot subscriber that is armed only during the wait. */
#include <errno.h>

#include <topicdev/synchronous.h>

#include "base/error.h"

int topicdev_receive_next(struct topicdev_subscriber *subscriber,
			  const struct topicdev_message **message, int64_t timeout_ns)
{
	int result = topicdev_arm(subscriber, true), retry_result;

	if (result < 0)
		return result;
	result = topicdev_receive(subscriber, message, timeout_ns);
	if (result > 0)
		return result;
	topicdev_arm(subscriber, false);
	if (result != -ETIMEDOUT && result != -EAGAIN && result != -EINTR)
		return result;

	/* A message that arrived before the disarm would be stale at the next call. */
	retry_result = topicdev_receive(subscriber, message, 0);
	if (retry_result != -EAGAIN)
		return retry_result;
	return td_fail_const(-result, result == -EINTR ? "a signal interrupted the wait" :
							 "no message arrived during the wait");
}
