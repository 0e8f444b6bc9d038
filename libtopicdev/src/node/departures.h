/* SPDX-License-Identifier: MIT */
/* An idle task does not receive, so it must be woken to close a departed publisher's dma-bufs. */
#ifndef TD_NODE_DEPARTURES_H
#define TD_NODE_DEPARTURES_H

#include "core/subscriber_state.h"
#include "task.h"

/* Call it after each run, for each subscriber whose peers the task does not read anyway. */
static inline void td_handle_departures(struct topicdev_task *task,
					struct topicdev_subscriber *subscriber, unsigned int events)
{
	struct topicdev_peers peers;

	if (likely(td_dmabuf_cache_is_empty(&subscriber->dmabuf_cache)))
		return;
	td_task_watch_peers(task, subscriber->handle.fd);
	if (events & TD_TASK_PEERS_CHANGED)
		topicdev_subscriber_peers(subscriber, &peers);
}

#endif
