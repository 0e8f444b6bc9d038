// SPDX-License-Identifier: GPL-2.0
/*
 * A client is a subscriber whose queue gets the outcomes of its calls. It has a pool of its own, so
 * no other client can map its requests or replies, and it pays for both.
 */
#include <linux/slab.h>

#include "call_payload.h"
#include "client.h"
#include "fd.h"
#include "pool_work.h"

int topic_client_check_config(const struct topic_queue_config *config)
{
	if (config->flags & (TOPIC_SUB_PASSIVE | TOPIC_SUB_ONE_SHOT | TOPIC_SUB_DMABUFS) ||
	    config->policy != TOPIC_POLICY_REJECT_NEWEST || config->history || config->min_depth ||
	    config->max_bytes)
		return -EINVAL;
	return config->depth > TOPIC_MAX_CALLS ? -ERANGE : 0;
}

static void arm_timer(struct topic_client *client, u64 deadline_ns)
{
	lockdep_assert_held(&client->sub->ep.entry->lock);
	if (!deadline_ns || (client->timer_ns && client->timer_ns <= deadline_ns))
		return;
	client->timer_ns = deadline_ns;
	hrtimer_start(&client->timer, ns_to_ktime(deadline_ns), HRTIMER_MODE_ABS);
}

/* An interrupt cannot take the entry lock. */
static enum hrtimer_restart schedule_expiry(struct hrtimer *timer)
{
	queue_work(system_highpri_wq, &container_of(timer, struct topic_client, timer)->work);
	return HRTIMER_NORESTART;
}

static void expire_calls(struct work_struct *work)
{
	struct topic_client *client = container_of(work, struct topic_client, work);
	struct topic_transaction *transaction, *next;
	u64 now_ns, earliest_ns = 0;
	bool expired = false;

	spin_lock(&client->sub->ep.entry->lock);
	now_ns = ktime_get_ns();
	list_for_each_entry_safe_reverse(transaction, next, &client->active, client_link)
	{
		if (!transaction->deadline_ns || transaction->deadline_ns > now_ns) {
			earliest_ns = min_not_zero(earliest_ns, transaction->deadline_ns);
			continue;
		}
		topic_transaction_fail(transaction, transaction->handle ? ETIMEDOUT : ECONNREFUSED);
		expired = true;
	}
	client->timer_ns = 0;
	arm_timer(client, earliest_ns);
	if (expired)
		topic_client_unlock_and_wake(client, false);
	else
		spin_unlock(&client->sub->ep.entry->lock);
}

/* If the client states its depth and a max_size, its quota keeps room for each call. */
static int create_pool(struct topic_subscriber *sub, u32 max_size)
{
	const struct topic_contract contract = { .owner = __kuid_val(sub->ep.caller.cred->fsuid) };
	struct topic_payer *payer;
	struct topic_pool *pool;
	u64 reserved_bytes = 0;
	/*
	 * In the entry's address space, freeing a block would unmap the pages of other pools too.
	 */
	struct inode *inode = topic_alloc_inode();

	if (IS_ERR(inode))
		return PTR_ERR(inode);
	pool = topic_pool_create(sub->ep.entry, inode, &contract, max_size, topic_pool_run_work);
	iput(inode);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	if (sub->depth_is_stated && sub->required_contract.max_size)
		reserved_bytes = (u64)(sub->queue.config.depth + sub->queue.tickets.capacity) *
				 topic_get_loan_size(pool->max_bin->size);
	payer = topic_payer_create(sub->ep.caller.account, reserved_bytes);
	if (IS_ERR(payer)) {
		topic_pool_put(pool);
		return PTR_ERR(payer);
	}
	payer->priority = reserved_bytes ? TOPIC_PRIORITY_BASE : TOPIC_PRIORITY_BURST;
	pool->sole_payer = topic_payer_get(payer);
	sub->queue.payer = payer;
	sub->ep.pool = pool;
	return 0;
}

/* Makes a client of @sub, which has its entry but has not joined it. */
int topic_client_create(struct topic_subscriber *sub)
{
	u32 depth = sub->queue.config.depth, i;
	struct topic_client *client;
	size_t size = struct_size(client, transactions, depth);
	int ret = topic_subscriber_charge(sub, size);

	if (ret)
		return ret;
	client = kvzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;
	client->sub = sub;
	client->max_size = sub->required_contract.max_size ?: topic_get_limits().max_size;
	INIT_LIST_HEAD(&client->active);
	INIT_LIST_HEAD(&client->free);
	INIT_WORK(&client->work, expire_calls);
	hrtimer_setup(&client->timer, schedule_expiry, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	for (i = 0; i < depth; i++) {
		client->transactions[i].client = client;
		INIT_LIST_HEAD(&client->transactions[i].queue_link);
		list_add_tail(&client->transactions[i].client_link, &client->free);
	}
	sub->client = client;
	return create_pool(sub, client->max_size);
}

/* For a client that is shut down, or never joined its entry, so that only loans are left. */
void topic_client_destroy(struct topic_client *client)
{
	struct topic_transaction *transaction, *next;
	struct topic_endpoint *ep = &client->sub->ep;

	/* Without a submitted call, the work does not start the timer again. */
	hrtimer_cancel(&client->timer);
	cancel_work_sync(&client->work);

	spin_lock(&ep->entry->lock);
	list_for_each_entry_safe(transaction, next, &client->active, client_link)
		topic_transaction_free(transaction);
	if (ep->pool)
		WRITE_ONCE(ep->pool->ended, true);
	spin_unlock(&ep->entry->lock);
	kvfree(client);
}

static struct topic_transaction *find_transaction(struct topic_client *client, u64 id)
{
	struct topic_transaction *transaction;

	list_for_each_entry(transaction, &client->active, client_link)
		if (transaction->request.slot.record.sequence == id)
			return transaction;
	return NULL;
}

/* Starts a transaction if the queue is certain to have room for its outcome. */
static __always_inline struct topic_transaction *begin_transaction(struct topic_client *client,
								   u64 id)
{
	struct topic_queue *queue = &client->sub->queue;
	struct topic_transaction *transaction;

	topic_queue_reap_within(queue, TOPIC_REAP_BUDGET);
	if (client->active_count + topic_queue_get_length(queue) >= queue->config.depth ||
	    client->active_count + queue->tickets.used_count >= queue->tickets.capacity)
		return NULL;
	transaction = list_first_entry(&client->free, struct topic_transaction, client_link);
	list_move(&transaction->client_link, &client->active);
	client->active_count++;
	transaction->handle = NULL;
	transaction->deadline_ns = 0;
	transaction->submitted = false;
	transaction->request.slot.record.sequence = id;
	transaction->request.slot.record.publisher = 0;
	return transaction;
}

static __always_inline int check_state(const struct topic_endpoint *ep, u32 size)
{
	if (ep->state == TOPIC_STATE_SHUT_DOWN)
		return -EPIPE;
	if (ep->state == TOPIC_STATE_CLOSED || ep->state == TOPIC_STATE_DETACHED)
		return -ESTALE;
	if (ep->state == TOPIC_STATE_ATTACHED && size > ep->topic->max_size)
		return -EMSGSIZE;
	return ep->enabled ? 0 : -ENOTCONN;
}

/* Returns the transaction that has the request: the loan of @args->id, or else @item. */
static __always_inline struct topic_transaction *prepare_request(struct topic_client *client,
								 const struct topic_call *args,
								 const struct topic_item *item)
{
	struct topic_transaction *transaction;
	int ret = check_state(&client->sub->ep, args->size);

	if (ret)
		return ERR_PTR(ret);
	if (args->flags & TOPIC_CALL_LOANED) {
		transaction = find_transaction(client, args->id);
		if (!transaction || transaction->submitted)
			return ERR_PTR(-ENOENT);
		ret = topic_commit_payload(&transaction->request, transaction->request.buffer,
					   args->size);
		return ret ? ERR_PTR(ret) : transaction;
	}

	transaction = begin_transaction(client, args->id);
	if (!transaction)
		return ERR_PTR(-ENOBUFS);
	transaction->request.slot.record.size = args->size;
	/* Of a reference, the rest of the payload is not initialized. */
	memcpy(transaction->request.slot.payload, item->slot.payload,
	       item->buffer ? sizeof(item->slot.reference) : TOPIC_INLINE_SIZE);
	transaction->request.buffer = item->buffer;
	return transaction;
}

/* Only a client that has never had a server waits for one, so that start order does not matter. */
static bool can_be_served(const struct topic_endpoint *ep)
{
	if (ep->state == TOPIC_STATE_ATTACHED && ep->entry->calls.server_count)
		return true;
	return ep->state != TOPIC_STATE_REFUSED && !ep->peers.joined;
}

/* Submits a call, and does not wait. On success the client's queue will get its outcome. */
int topic_client_call(struct topic_client *client, const struct topic_call *args)
{
	struct topic_endpoint *ep = &client->sub->ep;
	struct topic_transaction *transaction;
	struct topic_entry *entry = ep->entry;
	struct topic_item item __uninitialized;
	u64 deadline_ns;
	int ret;

	if (!args->id || args->flags & ~(TOPIC_CALL_LOANED | TOPIC_CALL_WAIT) ||
	    (args->flags & TOPIC_CALL_LOANED && args->data))
		return -EINVAL;
	if (args->size > client->max_size)
		return -EMSGSIZE;
	item.buffer = NULL;
	if (!(args->flags & TOPIC_CALL_LOANED)) {
		ret = topic_copy_payload(&item, ep->pool, args->data, args->size);
		if (ret)
			return ret;
	}
	deadline_ns = topic_convert_deadline(args->deadline_ns);

	spin_lock(&entry->lock);
	transaction = prepare_request(client, args, &item);
	if (IS_ERR(transaction)) {
		if (item.buffer)
			__topic_pool_return_buffer(ep->pool, item.buffer);
		spin_unlock(&entry->lock);
		return PTR_ERR(transaction);
	}
	client->call_count++;
	if (!can_be_served(ep)) {
		topic_transaction_fail(transaction, ECONNREFUSED);
		topic_client_unlock_and_wake(client, false);
		return 0;
	}
	transaction->submitted = true;
	transaction->deadline_ns = deadline_ns;
	transaction->request.slot.record.publish_time_ns = ktime_get_ns();
	topic_transaction_enqueue(transaction);
	arm_timer(client, deadline_ns);
	spin_unlock(&entry->lock);

	if (args->flags & TOPIC_CALL_WAIT)
		wake_up_interruptible_sync(&entry->calls.wait);
	else
		wake_up_interruptible(&entry->calls.wait);
	return 0;
}

int topic_client_borrow(struct topic_client *client, struct topic_call_loan *args)
{
	struct topic_endpoint *ep = &client->sub->ep;
	struct topic_transaction *transaction = NULL;
	u32 size = args->size;
	struct topic_buffer *buffer = topic_borrow_payload(ep->pool, args, client->max_size);
	int ret;

	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	spin_lock(&ep->entry->lock);
	ret = find_transaction(client, args->id) ? -EEXIST : check_state(ep, size);
	if (!ret)
		transaction = begin_transaction(client, args->id);
	if (transaction)
		transaction->request.buffer = buffer;
	else
		__topic_pool_return_buffer(ep->pool, buffer);
	spin_unlock(&ep->entry->lock);
	return transaction ? 0 : ret ?: -ENOBUFS;
}

/* Fails with -ENOENT if the call already has its outcome. A loan alone gets no outcome. */
int topic_client_cancel(struct topic_client *client, u64 id)
{
	struct topic_transaction *transaction;

	spin_lock(&client->sub->ep.entry->lock);
	transaction = find_transaction(client, id);
	if (transaction && transaction->submitted) {
		topic_transaction_fail(transaction, ECANCELED);
		topic_client_unlock_and_wake(client, false);
		return 0;
	}
	if (transaction)
		topic_transaction_free(transaction);
	spin_unlock(&client->sub->ep.entry->lock);
	return transaction ? 0 : -ENOENT;
}
