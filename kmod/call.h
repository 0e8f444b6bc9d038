/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CALL_H
#define TOPIC_CALL_H

#include <linux/hrtimer.h>

#include "publisher_state.h"
#include "subscriber_state.h"

/**
 * struct topic_transaction - the client's side of a call, until its outcome is queued; entry lock
 * @client_link: in the client's active or free list
 * @queue_link: in the entry's call queue until a server takes the call; empty otherwise
 * @client: the owner
 * @handle: the server's side while a server has the call, or NULL
 * @deadline_ns: on the host's clock; 0 for none
 * @submitted: false while the client only has a loan for the request
 * @request: its sequence is the call's id. Its buffer passes to @handle.
 */
struct topic_transaction {
	struct list_head client_link;
	struct list_head queue_link;
	struct topic_client *client;
	struct topic_handle *handle;
	u64 deadline_ns;
	bool submitted;
	struct topic_item request;
};

/**
 * struct topic_client - the part of a subscriber that makes calls; entry lock
 * @sub: gets each outcome in its queue. Its pool and payer are private and never change.
 * @active: the transactions in use, newest first
 * @free: the others
 * @active_count: the length of @active. The queue keeps a slot and a ticket for each.
 * @max_size: of a buffer in its pool
 * @call_count: of submitted calls
 * @timer_ns: when @timer expires, or 0. No active call has an earlier deadline.
 * @timer: schedules @work. It is not cancelled when a call ends, so most calls never touch it.
 * @work: ends the calls whose deadlines have passed
 * @trusted: once a server has taken a call, the permissions of its service. That server may map the
 *	pool indefinitely, so any later service must have the same.
 * @transactions: as many as the queue's depth
 */
struct topic_client {
	struct topic_subscriber *sub;
	struct list_head active;
	struct list_head free;
	u32 active_count;
	u32 max_size;
	u64 call_count;
	u64 timer_ns;
	struct hrtimer timer;
	struct work_struct work;
	struct topic_contract trusted;
	struct topic_transaction transactions[];
};

/**
 * struct topic_handle - the server's side of a call, which can outlive the client; entry lock
 * @id: its index, and above that a count that makes a stale id invalid; 0 while it is free
 * @transaction: NULL once the call has an outcome
 * @pool: a reference to the client's pool if @request or @loan is set
 * @request: the request's buffer, or NULL
 * @loan: the buffer for the reply, or NULL
 * @next_free: the index of the next free handle
 * @answered: the server has replied, and only keeps @request
 */
struct topic_handle {
	u64 id;
	struct topic_transaction *transaction;
	struct topic_pool *pool;
	struct topic_buffer *request;
	struct topic_buffer *loan;
	u32 next_free;
	bool answered;
};

/**
 * struct topic_server - the part of a publisher that answers calls; entry lock
 * @taken_count: of all calls so far
 * @held_count: of @handles in use
 * @first_free: the index of a free handle, unless all are in use
 * @handles: the calls that it has taken
 */
struct topic_server {
	u64 taken_count;
	u32 held_count;
	u32 first_free;
	struct topic_handle handles[TOPIC_MAX_CALLS];
};

/* These need the entry lock. */
void topic_transaction_enqueue(struct topic_transaction *transaction);
void topic_transaction_dequeue(struct topic_transaction *transaction);
void topic_transaction_free(struct topic_transaction *transaction);
void topic_transaction_complete(struct topic_transaction *transaction, struct topic_item *item,
				int outcome, u64 server_id);
void topic_transaction_fail(struct topic_transaction *transaction, int outcome);
void topic_client_set_state(struct topic_client *client, enum topic_state state);

void topic_client_unlock_and_wake(struct topic_client *client, bool will_sleep)
	__releases(&client->sub->ep.entry->lock);
void topic_refuse_queued_calls(struct topic_entry *entry);

#endif
