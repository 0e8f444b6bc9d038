// SPDX-License-Identifier: GPL-2.0
/*
 * A server is a publisher that takes calls from its entry's call queue, one at a time, and answers
 * each into its client's queue. A call that no server has taken belongs to none of them.
 */
#include <linux/slab.h>

#include "call_payload.h"
#include "fd.h"
#include "server.h"

int topic_server_create(struct topic_publisher *pub)
{
	u32 i;

	pub->server = kvzalloc(sizeof(*pub->server), GFP_KERNEL_ACCOUNT);
	if (!pub->server)
		return -ENOMEM;
	for (i = 0; i < TOPIC_MAX_CALLS; i++)
		pub->server->handles[i].next_free = i + 1;
	return 0;
}

/* For a server that has left its service. Tells each caller that its call may have run. */
void topic_server_destroy(struct topic_publisher *pub)
{
	struct topic_server *server = pub->server;
	u32 i;

	for (i = 0; i < TOPIC_MAX_CALLS; i++) {
		if (server->handles[i].id)
			topic_server_cancel(pub, server->handles[i].id, ECONNRESET);
		cond_resched();
	}
	kvfree(server);
}

static struct topic_handle *find_handle(struct topic_publisher *pub, u64 id)
{
	struct topic_handle *handle = &pub->server->handles[id % TOPIC_MAX_CALLS];

	lockdep_assert_held(&pub->ep.entry->lock);
	return id && handle->id == id ? handle : NULL;
}

/*
 * Drops the entry lock, after freeing @handle unless it is NULL, and wakes @client unless that is
 * NULL. The last reference to a pool cannot be dropped under the lock.
 */
static void release_and_unlock(struct topic_publisher *pub, struct topic_handle *handle,
			       struct topic_client *client, bool will_sleep)
	__releases(&pub->ep.entry->lock)
{
	struct topic_server *server = pub->server;
	struct topic_pool *pool = NULL;
	bool was_full = false;

	if (handle) {
		pool = handle->pool;
		if (handle->loan)
			__topic_pool_return_buffer(pool, handle->loan);
		if (handle->request)
			__topic_pool_return_buffer(pool, handle->request);
		*handle = (struct topic_handle){ .next_free = server->first_free };
		server->first_free = handle - server->handles;
		was_full = server->held_count-- == TOPIC_MAX_CALLS;
	}
	if (client)
		topic_client_unlock_and_wake(client, will_sleep);
	else
		spin_unlock(&pub->ep.entry->lock);
	if (unlikely(was_full))
		wake_up_interruptible(&pub->ep.wait);
	if (unlikely(pool))
		topic_pool_put(pool);
}

/* Returns why @pub must not get a call that was queued before its client attached, or 0. */
static int find_refusal(const struct topic_publisher *pub,
			const struct topic_transaction *transaction)
{
	const struct topic_endpoint *ep = &transaction->client->sub->ep;

	if (ep->state != TOPIC_STATE_ATTACHED || ep->topic != pub->ep.topic)
		return -ECONNREFUSED;
	return transaction->request.slot.record.size > ep->topic->max_size ? -EMSGSIZE : 0;
}

static void describe_request(struct topic_request *request,
			     const struct topic_transaction *transaction)
{
	const struct topic_endpoint *ep = &transaction->client->sub->ep;
	const struct topic_slot *slot = &transaction->request.slot;

	request->id = transaction->handle->id;
	request->client = ep->id;
	request->call_time_ns = slot->record.publish_time_ns;
	request->deadline_ns = transaction->deadline_ns;
	if (request->deadline_ns)
		request->deadline_ns =
			max_t(s64, request->deadline_ns + topic_get_time_offset(), 1);
	request->pid = pid_vnr(ep->caller.pid);
	request->uid = from_kuid_munged(current_user_ns(), ep->caller.cred->fsuid);
	request->size = slot->record.size;
	request->reserved = 0;
	if (transaction->handle->request) {
		memset(request->payload, 0, sizeof(request->payload));
		request->reference = slot->reference;
	} else {
		memcpy(request->payload, slot->payload, sizeof(request->payload));
	}
}

static void take_transaction(struct topic_publisher *pub, struct topic_transaction *transaction)
{
	struct topic_record *record = &transaction->request.slot.record;
	struct topic_server *server = pub->server;
	struct topic_handle *handle = &server->handles[server->first_free];
	struct topic *topic = pub->ep.topic;

	handle->id = ++server->taken_count * TOPIC_MAX_CALLS + server->first_free;
	server->first_free = handle->next_free;
	server->held_count++;
	handle->transaction = transaction;
	swap(handle->request, transaction->request.buffer);
	if (handle->request)
		handle->pool = topic_pool_get(transaction->client->sub->ep.pool);

	topic_transaction_dequeue(transaction);
	transaction->handle = handle;
	if (unlikely(!transaction->client->trusted.fields))
		topic_contract_copy_permissions(&transaction->client->trusted, &topic->contract);
	record->publisher = pub->ep.id;
	topic->sequence++;
	topic->bytes += record->size;
	topic->last_publish_ns = record->publish_time_ns;
	pub->last_publish_ns = record->publish_time_ns;
}

/* Returns 0, an error, or 1 if it has refused a call and there may be another. */
static int try_take(struct topic_publisher *pub, struct topic_request *request)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic_transaction *transaction;
	struct topic_client *client;
	int ret, outcome;

	spin_lock(&entry->lock);
	transaction =
		list_first_entry_or_null(&entry->calls.list, struct topic_transaction, queue_link);
	ret = topic_publisher_get_error(pub);
	if (!ret && pub->server->held_count == TOPIC_MAX_CALLS)
		ret = -ENOBUFS;
	if (ret || !transaction) {
		spin_unlock(&entry->lock);
		return ret ?: -EAGAIN;
	}

	outcome = -find_refusal(pub, transaction);
	if (unlikely(outcome)) {
		client = transaction->client;
		topic_transaction_fail(transaction, outcome);
		topic_client_unlock_and_wake(client, false);
		return 1;
	}
	take_transaction(pub, transaction);
	describe_request(request, transaction);
	spin_unlock(&entry->lock);
	return 0;
}

static __always_inline bool can_try_take(void *arg)
{
	struct topic_publisher *pub = arg;

	return READ_ONCE(pub->ep.entry->calls.length) || topic_publisher_get_error(pub);
}

/* Takes the oldest call. @deadline_ns is on the host's clock, or 0. */
int topic_server_take(struct topic_publisher *pub, struct topic_request *request, bool nowait,
		      u64 deadline_ns)
{
	struct topic_call_queue *calls = &pub->ep.entry->calls;
	int ret;

	for (;;) {
		/* A server without a free handle must not sleep, since only it can free one. */
		ret = nowait || data_race(pub->server->held_count) == TOPIC_MAX_CALLS ?
			      0 :
			      topic_wait_on(&pub->ep, &calls->wait, true, can_try_take, pub,
					    deadline_ns);
		/* A call that a dying server leaves in the queue is certain not to have run. */
		if (!ret && fatal_signal_pending(current))
			ret = -EINTR;
		ret = ret ?: try_take(pub, request);
		if (likely(!ret))
			return 0;
		if (ret < 0 && (ret != -EAGAIN || nowait))
			break;
		cond_resched();
	}
	/* A call wakes only one sleeping server, which may have been this one. */
	if (READ_ONCE(calls->length))
		wake_up_interruptible(&calls->wait);
	return ret;
}

/*
 * Returns a reference to the pool of the client that waits for the reply to @id, and lowers
 * @max_size to its limit. Fails with -ECANCELED if the client has stopped waiting.
 */
static struct topic_pool *get_reply_pool(struct topic_publisher *pub, u64 id, u32 *max_size)
{
	struct topic_pool *pool = ERR_PTR(-ENOENT);
	struct topic_handle *handle;

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, id);
	if (handle && handle->transaction) {
		pool = topic_pool_get(handle->transaction->client->sub->ep.pool);
		*max_size = min(*max_size, handle->transaction->client->max_size);
	} else if (handle && !handle->answered) {
		pool = ERR_PTR(-ECANCELED);
	}
	spin_unlock(&pub->ep.entry->lock);
	return pool;
}

/* Queues the reply, which is in the handle's loan or in @item, and consumes @item's buffer. */
static int commit_reply(struct topic_publisher *pub, const struct topic_serve *args,
			struct topic_item *item)
{
	int outcome = args->flags & TOPIC_CALL_ERROR ? EREMOTEIO : 0;
	struct topic_client *client = NULL;
	struct topic_handle *handle;
	int ret = 0;

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, args->id);
	if (!handle || handle->answered) {
		ret = -ENOENT;
	} else if (handle->transaction && args->flags & TOPIC_CALL_LOANED) {
		ret = topic_commit_payload(item, handle->loan, args->size);
		if (!ret)
			handle->loan = NULL;
	}
	if (!ret) {
		if (handle->transaction) {
			client = handle->transaction->client;
			topic_transaction_complete(handle->transaction, item, outcome, pub->ep.id);
			pub->published++;
		}
		handle->answered = true;
	}
	if (item->buffer)
		__topic_pool_return_buffer(item->buffer->block->pool, item->buffer);
	release_and_unlock(pub, ret || args->flags & TOPIC_CALL_KEEP ? NULL : handle, client,
			   args->flags & TOPIC_CALL_WAIT && !pub->ep.entry->calls.length);
	return ret ?: client ? 0 : TOPIC_SERVED_LATE;
}

static noinline int reply_through_pool(struct topic_publisher *pub, const struct topic_serve *args,
				       struct topic_item *item)
{
	u32 max_size = U32_MAX;
	struct topic_pool *pool = get_reply_pool(pub, args->id, &max_size);
	int ret;

	/* A call never regains its client, so the empty @item is not delivered. */
	if (IS_ERR(pool))
		return PTR_ERR(pool) == -ECANCELED ? commit_reply(pub, args, item) : PTR_ERR(pool);

	ret = args->size > max_size ? -EMSGSIZE :
				      topic_copy_payload(item, pool, args->data, args->size);
	/* The pool ends only after its client's calls. */
	if (!ret || ret == -EPIPE)
		ret = commit_reply(pub, args, item);
	topic_pool_put(pool);
	return ret;
}

/* Returns 0, TOPIC_SERVED_LATE, or an error that leaves the request open. */
int topic_server_reply(struct topic_publisher *pub, const struct topic_serve *args)
{
	struct topic_item item __uninitialized;

	/* A short description of an error fits any service. */
	if (args->size > pub->ep.topic->max_size &&
	    !(args->flags & TOPIC_CALL_ERROR && args->size <= TOPIC_INLINE_SIZE))
		return -EMSGSIZE;
	item.buffer = NULL;
	if (args->flags & TOPIC_CALL_LOANED)
		return args->data ? -EINVAL : commit_reply(pub, args, &item);
	if (args->size > TOPIC_INLINE_SIZE)
		return reply_through_pool(pub, args, &item);
	return topic_copy_payload(&item, NULL, args->data, args->size) ?:
		       commit_reply(pub, args, &item);
}

int topic_server_borrow(struct topic_publisher *pub, struct topic_call_loan *args)
{
	u32 max_size = pub->ep.topic->max_size;
	struct topic_pool *pool = get_reply_pool(pub, args->id, &max_size);
	struct topic_buffer *buffer;
	struct topic_handle *handle;
	int ret;

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	buffer = topic_borrow_payload(pool, args, max_size);
	if (IS_ERR(buffer)) {
		topic_pool_put(pool);
		return PTR_ERR(buffer) == -EPIPE ? -ECANCELED : PTR_ERR(buffer);
	}

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, args->id);
	ret = !handle || handle->answered ? -ENOENT : handle->loan ? -EEXIST : 0;
	if (ret) {
		__topic_pool_return_buffer(pool, buffer);
	} else {
		handle->loan = buffer;
		handle->pool = handle->pool ?: topic_pool_get(pool);
	}
	spin_unlock(&pub->ep.entry->lock);
	topic_pool_put(pool);
	return ret;
}

/* Frees the request @id. If its client still waits, that gets @outcome, a positive errno. */
int topic_server_cancel(struct topic_publisher *pub, u64 id, int outcome)
{
	struct topic_client *client = NULL;
	struct topic_handle *handle;

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, id);
	if (handle && handle->transaction) {
		client = handle->transaction->client;
		topic_transaction_fail(handle->transaction, outcome);
	}
	release_and_unlock(pub, handle, client, false);
	return handle ? 0 : -ENOENT;
}

int topic_server_check_caller(struct topic_publisher *pub, u64 id)
{
	struct topic_handle *handle;
	int ret;

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, id);
	ret = !handle ? -ENOENT : handle->transaction ? 0 : -ECANCELED;
	spin_unlock(&pub->ep.entry->lock);
	return ret;
}

/* Returns a reference to the pool that has the buffers of the request @id, or NULL. */
struct topic_pool *topic_server_get_pool(struct topic_publisher *pub, u64 id)
{
	struct topic_pool *pool = NULL;
	struct topic_handle *handle;

	spin_lock(&pub->ep.entry->lock);
	handle = find_handle(pub, id);
	if (handle && handle->pool)
		pool = topic_pool_get(handle->pool);
	spin_unlock(&pub->ep.entry->lock);
	return pool;
}
