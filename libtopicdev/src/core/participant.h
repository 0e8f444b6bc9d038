/* SPDX-License-Identifier: MIT */
/*
 * The driven side of a lockstep session. A participant is a subscriber, a node, or the rates of a thread.
 * docs/replay.md describes the turns.
 */
#ifndef TD_PARTICIPANT_H
#define TD_PARTICIPANT_H

#include <stdint.h>

#include <linux/topic.h>

#include "atomic.h"
#include "handle.h"

/* A stopped node never runs again, so no later session may wait for it either. */
#define TD_TURN_STOP_NODE (TOPIC_TURN_LEAVE | TOPIC_TURN_IGNORE)

/* The last session that the process has seen, or 0 once that is known to have ended. */
extern uint64_t td_process_session_id __attribute__((aligned(8), visibility("hidden")));

/* The session of the node whose turn the calling thread is running, or 0. */
extern __thread uint64_t td_node_turn_session_id __attribute__((visibility("hidden")));

/*
 * Leaves @handle->fd -1 on failure. Nodes and rates work without /dev/topic, so that is no error.
 * @node_name is NULL for rates, which have no domain.
 */
void td_participant_open(struct td_handle *handle, const char *node_name, const char *domain);

/*
 * Calls TOPIC_IOC_TURN with @flags and @deadline_ns. @turn->clock.session_id is the session that the
 * caller knows. Returns 0 or -errno, and sets no error message.
 */
int td_participant_update(int fd, uint32_t flags, uint64_t deadline_ns, struct topic_turn *turn);

/* The same for @flags that apply to any session. */
void td_participant_notify(int fd, uint32_t flags);

/* Returns false, and zeroes @clock, if the session has ended. */
bool td_read_session_clock(uint64_t session_id, struct topic_session_clock *clock);

/* Returns false if the process is in no session. */
static inline bool td_read_process_session_clock(struct topic_session_clock *clock)
{
	uint64_t session_id = load_relaxed(&td_process_session_id);

	return unlikely(session_id) &&
	       td_read_session_clock(td_node_turn_session_id ?: session_id, clock);
}

#endif
