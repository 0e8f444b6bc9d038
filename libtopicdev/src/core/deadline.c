// SPDX-License-Identifier: MIT
/* Deadlines, and waiting for a file descriptor. */
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "deadline.h"
#include "base/error.h"

uint64_t td_get_deadline(int64_t timeout_ns)
{
	return timeout_ns > 0 ? td_get_local_time_ns() + (uint64_t)timeout_ns : 0;
}

int td_wait_for_fd(int fd, short events, int64_t timeout_ns, uint64_t deadline_ns,
		   const char *description)
{
	struct pollfd entry = { .fd = fd, .events = events };
	uint64_t now_ns = td_get_local_time_ns();
	uint64_t remaining_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
	struct timespec timeout = {
		.tv_sec = (time_t)MIN(remaining_ns / TD_NS_PER_S, INT32_MAX),
		.tv_nsec = (long)(remaining_ns % TD_NS_PER_S),
	};

	if (!timeout_ns)
		return td_fail(EAGAIN, "would have to wait for %s", description);
	if (deadline_ns && !remaining_ns)
		return td_fail(ETIMEDOUT, "timed out waiting for %s", description);
	if (ppoll(&entry, 1, deadline_ns ? &timeout : NULL, NULL) < 0)
		return td_fail(errno, "waiting for %s: %s", description, strerror(errno));
	return 0;
}
