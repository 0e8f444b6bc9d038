// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a call: it waits in its entry's call queue, a server takes it, and it ends with one
 * record in its client's queue. Every transition is under the entry lock, and ending a call frees
 * its transaction, so a call cannot get a second outcome.
 */
#include "call.h"
#include "policy.h"

static struct topic_entry *get_entry(const struct topic_client *client)
{
	return client->sub->ep.entry;
}

void topic_transaction_enqueue(struct topic_transaction *transaction)
{
	struct topic_call_queue *calls = &get_entry(transaction->client)->calls;

	lockdep_assert_held(&get_entry(transaction->client)->lock);
	list_add_tail(&transaction->queue_link, &calls->list);
	WRITE_ONCE(calls->length, calls->length + 1);
}

void topic_transaction_dequeue(struct topic_transaction *transaction)
{
	struct topic_call_queue *calls = &get_entry(transaction->client)->calls;

	lockdep_assert_held(&get_entry(transaction->client)->lock);
	list_del_init(&transaction->queue_link);
	WRITE_ONCE(calls->length, calls->length - 1);
}

void topic_transaction_free(struct topic_transaction *transaction)
{
	struct topic_client *client = transaction->client;

	if (!list_empty(&transaction->queue_link))
		topic_transaction_dequeue(transaction);
	if (transaction->handle)
		transaction->handle->transaction = NULL;
	if (transaction->request.buffer)
		__topic_pool_return_buffer(client->sub->ep.pool, transaction->request.buffer);
	list_move(&transaction->client_link, &client->free);
	client->active_count--;
}

/* Queues @item, which has its payload and size, as the outcome. The caller wakes the client. */
void topic_transaction_complete(struct topic_transaction *transaction, struct topic_item *item,
				int outcome, u64 server_id)
{
	struct topic_record *record = &item->slot.record;

	record->sequence = transaction->request.slot.record.sequence;
	record->publish_time_ns = ktime_get_ns();
	record->outcome = outcome;
	record->publisher = server_id;
	topic_queue_accept(&transaction->client->sub->queue, item);
	topic_transaction_free(transaction);
}

/* @outcome is a positive errno. */
void topic_transaction_fail(struct topic_transaction *transaction, int outcome)
{
	struct topic_item item = {};

	topic_transaction_complete(transaction, &item, outcome,
				   transaction->request.slot.record.publisher);
}

/* Runs before the reader can see @state, so that it finds each outcome before the end. */
void topic_client_set_state(struct topic_client *client, enum topic_state state)
{
	struct topic_transaction *transaction, *next;

	if (state <= TOPIC_STATE_ATTACHED)
		return;
	list_for_each_entry_safe_reverse(transaction, next, &client->active, client_link)
	{
		if (state == TOPIC_STATE_SHUT_DOWN && transaction->submitted)
			topic_transaction_fail(transaction, ECANCELED);
		else if (!list_empty(&transaction->queue_link))
			topic_transaction_fail(transaction, ECONNREFUSED);
	}
}

/* With @will_sleep, the scheduler may run the client on the current CPU. */
void topic_client_unlock_and_wake(struct topic_client *client, bool will_sleep)
	__releases(&client->sub->ep.entry->lock)
{
	struct topic_endpoint *ep = &client->sub->ep;

	/* The client may close as soon as the lock is free, but its endpoint is freed by RCU. */
	rcu_read_lock();
	spin_unlock(&ep->entry->lock);
	if (will_sleep)
		wake_up_interruptible_sync(&ep->wait);
	else
		wake_up_interruptible(&ep->wait);
	rcu_read_unlock();
}

/* After the last server has left. The registry lock keeps the next one from attaching meanwhile. */
void topic_refuse_queued_calls(struct topic_entry *entry)
{
	struct topic_transaction *transaction;
	struct topic_client *client;

	lockdep_assert_held(&topic_registry_lock);
	for (;;) {
		spin_lock(&entry->lock);
		transaction = list_first_entry_or_null(&entry->calls.list, struct topic_transaction,
						       queue_link);
		/* The queue is in order of arrival, and the rest wait for their first server. */
		if (!transaction || !transaction->client->sub->ep.peers.joined) {
			spin_unlock(&entry->lock);
			return;
		}
		client = transaction->client;
		topic_transaction_fail(transaction, ECONNREFUSED);
		topic_client_unlock_and_wake(client, false);
		cond_resched();
	}
}
