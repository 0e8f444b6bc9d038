/* SPDX-License-Identifier: MIT */
/*
 * Distributes a client's outcomes among the threads that wait for them. One thread, the sleeper,
 * waits in the kernel, and the others, the followers, wait on a futex until it wakes. While there is
 * a sleeper, no other thread may receive: the sleeper would miss the record that it waits for.
 *
 * All functions after td_lock_client() require the client's lock, and may drop it temporarily.
 */
#ifndef TD_OUTCOME_QUEUE_H
#define TD_OUTCOME_QUEUE_H

#include "client_state.h"

/* Fails in a forked child, where a thread that no longer exists may hold the lock. */
static inline int td_lock_client(struct topicdev_client *client)
{
	if (td_handle_is_inherited(&client->subscriber->handle))
		return td_fail_inherited();
	pthread_mutex_lock(&client->lock);
	return 0;
}

void td_toggle_ended_event(struct topicdev_client *client);

static inline void td_unlock_client(struct topicdev_client *client)
{
	if (client->is_event_set != !!client->ended_calls)
		td_toggle_ended_event(client);
	pthread_mutex_unlock(&client->lock);
}

/* Returns the descriptor of client->ended_event, which is created if necessary. */
int td_open_ended_event(struct topicdev_client *client);

/* Clears has_sleeper, and wakes the followers. */
void td_end_sleep(struct topicdev_client *client);

/*
 * Moves the oldest record of the queue to its call, or handles a refusal or a replacement. Returns 1
 * if the caller must check its condition again, 0 if nothing has happened, or a negative errno value.
 */
int td_collect_outcome(struct topicdev_client *client);

/* Repeats td_collect_outcome() until it returns 0 or fails. */
int td_collect_outcomes(struct topicdev_client *client);

/* Waits until there may be an outcome. Returns 0, -ETIMEDOUT or -EINTR, without an error message. */
int td_wait_for_outcome(struct topicdev_client *client, uint64_t deadline_ns);

static inline void td_free_call(struct topicdev_client *client, struct td_call *call)
{
	call->state = TD_CALL_FREE;
	call->record = NULL;
	call->next = client->free_calls;
	client->free_calls = call;
}

/* Returns NULL unless @id is that of a call in use. */
static inline struct td_call *td_find_call(struct topicdev_client *client, uint64_t id)
{
	uint32_t index = id % TOPIC_MAX_CALLS;

	if (index >= client->max_calls || client->calls[index].id != id ||
	    client->calls[index].state == TD_CALL_FREE)
		return NULL;
	return &client->calls[index];
}

#endif
