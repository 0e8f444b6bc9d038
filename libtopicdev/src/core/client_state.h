/* SPDX-License-Identifier: MIT */
#ifndef TD_CLIENT_STATE_H
#define TD_CLIENT_STATE_H

#include <pthread.h>

#include <topicdev/service.h>

#include "service_type.h"
#include "subscriber_state.h"

enum td_call_state {
	TD_CALL_FREE,
	TD_CALL_LOANED, /* it has a loan, and has not been sent */
	TD_CALL_ASYNCHRONOUS,
	TD_CALL_SYNCHRONOUS, /* a thread is waiting for it */
	TD_CALL_INTERRUPTED, /* synchronous, but no thread is waiting for it now */
	TD_CALL_DISCARDED, /* it becomes free when its record is collected */
};

struct td_call {
	uint64_t id; /* id % TOPIC_MAX_CALLS is the index in the client's calls */
	enum td_call_state state;
	void *context;
	const struct topicdev_message *record; /* the outcome, once it has been collected */
	void *loan;
	size_t loan_size;
	struct td_call *next; /* in free_calls, loaned_calls or ended_calls */
};

struct topicdev_client {
	/* Its queue has the outcomes. Receiving from it requires lock, and no other sleeper. */
	struct topicdev_subscriber *subscriber;
	struct td_service_type type;
	uint32_t max_calls;

	pthread_mutex_t lock; /* protects the following members */
	uint64_t call_count;
	struct td_call *free_calls;
	struct td_call *loaned_calls;
	/* The asynchronous calls that have a record, oldest first. */
	struct td_call *ended_calls;
	struct td_call **ended_calls_tail;
	bool has_sleeper; /* a thread is sleeping on the subscriber's descriptor */
	bool has_ended; /* the client is shut down, and the queue is empty */
	uint32_t follower_count; /* threads that wait for the sleeper to wake */
	uint32_t wake_count; /* the futex of the followers */

	/* Created on first use. The eventfd is readable while ended_calls is not empty. */
	struct td_handle ended_event;
	bool is_event_set;
	struct td_handle epoll; /* of the subscriber's descriptor and ended_event */

	struct td_call calls[];
};

static inline const char *td_get_service_name(const struct topicdev_client *client)
{
	return client->subscriber->address.name;
}

#endif
