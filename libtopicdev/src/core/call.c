// SPDX-License-Identifier: MIT
/* A client's calls and loans. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "atomic.h"
#include "call_error.h"
#include "deadline.h"
#include "device.h"
#include "loan.h"
#include "outcome_queue.h"

/* Unless they say otherwise, the static functions require the client's lock. */

static int run_ioctl(struct topicdev_client *client, unsigned long command, void *arg)
{
	return ioctl(client->subscriber->handle.fd, command, arg) < 0 ? errno : 0;
}

static __always_inline int allocate_call(struct topicdev_client *client, struct td_call **result)
{
	struct td_call *call;

	/* Collecting frees the discarded calls. */
	if (unlikely(!client->free_calls))
		td_collect_outcomes(client);
	call = client->free_calls;
	if (unlikely(!call)) {
		td_fail(ENOBUFS,
			"cannot call '%s': the client has %u calls and loans, which is its max_calls; receive an outcome first",
			td_get_service_name(client), client->max_calls);
		return -ENOBUFS;
	}
	client->free_calls = call->next;
	call->id = ++client->call_count * TOPIC_MAX_CALLS + (call - client->calls);
	call->loan = NULL;
	*result = call;
	return 0;
}

/* Removes the call whose loan is @buffer from loaned_calls, and returns it; or NULL. */
static __always_inline struct td_call *take_loaned_call(struct topicdev_client *client,
							const void *buffer)
{
	for (struct td_call **link = &client->loaned_calls; *link; link = &(*link)->next) {
		struct td_call *call = *link;

		if (call->loan == buffer) {
			*link = call->next;
			return call;
		}
	}
	return NULL;
}

static void free_unsent_call(struct topicdev_client *client, struct td_call *call)
{
	if (call->loan)
		run_ioctl(client, TOPIC_IOC_CANCEL, &call->id);
	td_free_call(client, call);
}

/* Returns 1 if the thread has also slept on the descriptor, which only a synchronous call does. */
static __always_inline int submit_call(struct topicdev_client *client, struct td_call *call,
				       const void *data, size_t size, uint64_t deadline_ns)
{
	bool is_loaned = call->loan && call->loan == data;
	bool is_synchronous = call->state == TD_CALL_SYNCHRONOUS;
	struct topic_call args = { .id = call->id,
				   .data = is_loaned ? 0 : (uintptr_t)data,
				   .deadline_ns = deadline_ns,
				   .size = td_clamp_size(size) };

	for (;;) {
		bool sleeps = is_synchronous && !client->has_sleeper;
		int code;

		args.flags = (is_loaned ? TOPIC_CALL_LOANED : 0) | (sleeps ? TOPIC_CALL_WAIT : 0);
		client->has_sleeper |= sleeps;
		td_unlock_client(client);
		code = run_ioctl(client, TOPIC_IOC_CALL, &args);
		pthread_mutex_lock(&client->lock);
		if (sleeps)
			td_end_sleep(client);
		if (likely(!code))
			return sleeps;
		if (code != ESTALE)
			return td_fail_call(client, code, size);
		/* Collecting ends with the reattachment. */
		code = td_collect_outcomes(client);
		if (code)
			return code;
	}
}

static __attribute__((noinline)) int encode_and_submit_call(struct topicdev_client *client,
							    struct td_call *call, const void *data,
							    size_t size, uint64_t deadline_ns)
{
	struct td_payload payload;
	int ret;

	if (call->loan && size > call->loan_size)
		return td_fail(EMSGSIZE, "a request of %zu bytes does not fit in its loan of %zu",
			       size, call->loan_size);
	payload.data = data;
	payload.size = size;
	payload.allocation = NULL;
	td_unlock_client(client);
	ret = td_encode_payload(&client->type.request, &payload, call->loan, "request");
	if (!ret && call->loan && payload.data != data) {
		run_ioctl(client, TOPIC_IOC_CANCEL, &call->id);
		call->loan = NULL;
	}
	pthread_mutex_lock(&client->lock);
	ret = ret ?: submit_call(client, call, payload.data, payload.size, deadline_ns);
	free(payload.allocation);
	return ret;
}

/*
 * Sends a request, and sets *@id before another thread can receive the outcome. Returns as
 * submit_call() does. *@result stays valid only if @state is TD_CALL_SYNCHRONOUS.
 */
static __always_inline int start_call(struct topicdev_client *client, enum td_call_state state,
				      const void *data, size_t size, int64_t timeout_ns,
				      void *context, uint64_t *id, struct td_call **result)
{
	struct td_call *call = take_loaned_call(client, data);
	int ret = call ? 0 : allocate_call(client, &call);
	uint64_t deadline_ns = td_get_deadline(timeout_ns);

	if (ret)
		return ret;
	call->state = state;
	call->context = context;
	*id = call->id;
	*result = call;
	if (unlikely(!timeout_ns))
		ret = td_fail(EINVAL, "cannot call '%s' with a timeout of 0",
			      td_get_service_name(client));
	else if (likely(!call->loan && td_is_verbatim_payload(&client->type.request, size)))
		ret = submit_call(client, call, data, size, deadline_ns);
	else
		ret = encode_and_submit_call(client, call, data, size, deadline_ns);
	if (unlikely(ret < 0)) {
		free_unsent_call(client, call);
		*id = 0;
	}
	return ret;
}

static void discard_call(struct topicdev_client *client, struct td_call *call)
{
	if (call->record) {
		topicdev_release(call->record);
		td_free_call(client, call);
		return;
	}
	call->state = TD_CALL_DISCARDED;
	run_ioctl(client, TOPIC_IOC_CANCEL, &call->id);
}

static int fail_reply(struct topicdev_client *client)
{
	return td_fail(EPROTO, "cannot receive the reply of '%s': %s", td_get_service_name(client),
		       topicdev_last_error());
}

/* The kernel enforces the deadline. @has_slept is the result of start_call(). */
static __always_inline int wait_for_record(struct topicdev_client *client, struct td_call *call,
					   bool has_slept, bool is_interruptible)
{
	/* TOPIC_IOC_CALL does not report a signal, but nothing else wakes it without an event. */
	bool is_interrupted = has_slept;

	while (!call->record) {
		int ret = td_collect_outcome(client);

		if (unlikely(ret < 0)) {
			discard_call(client, call);
			return fail_reply(client);
		}
		if (likely(ret)) {
			is_interrupted = false;
			continue;
		}
		if (is_interrupted && is_interruptible) {
			call->state = TD_CALL_INTERRUPTED;
			return td_fail_const(EINTR, "interrupted while waiting for a reply");
		}
		is_interrupted = td_wait_for_outcome(client, 0) == -EINTR;
	}
	return 0;
}

static __attribute__((noinline)) int decode_record(struct topicdev_client *client,
						   const struct topicdev_message *record)
{
	struct td_message_slot *slot = (struct td_message_slot *)record;
	int ret = 0;

	if (record->source_time_ns)
		ret = td_fail_outcome(client, record);
	else if (td_decode_payload(&client->type.reply, &slot->public.data, &slot->public.size,
				   &slot->converted, &slot->converted_capacity))
		ret = fail_reply(client);
	if (ret)
		topicdev_release(record);
	return ret;
}

/* Frees @call, which has a record, drops the lock, and returns the outcome. */
static __always_inline int finish_call_and_unlock(struct topicdev_client *client,
						  struct td_call *call,
						  const struct topicdev_message **reply)
{
	const struct topicdev_message *record = call->record;
	int ret = 0;

	td_free_call(client, call);
	td_unlock_client(client);
	if (unlikely(record->source_time_ns ||
		     !td_is_verbatim_payload(&client->type.reply, record->size)))
		ret = decode_record(client, record);
	*reply = ret ? NULL : record;
	return ret;
}

static int fail_unknown_call(struct topicdev_client *client, uint64_t id)
{
	td_fail(ENOENT, "the client of '%s' has no such call as %" PRIu64,
		td_get_service_name(client), id);
	return -ENOENT;
}

static int resume_call(struct topicdev_client *client, uint64_t id, struct td_call **call)
{
	*call = td_find_call(client, id);
	if (!*call || (*call)->state != TD_CALL_INTERRUPTED)
		return fail_unknown_call(client, id);
	(*call)->state = TD_CALL_SYNCHRONOUS;
	return 0;
}

/* Takes the lock itself. */
static __always_inline int call_and_wait(struct topicdev_client *client, const void *data,
					 size_t size, const struct topicdev_message **reply,
					 int64_t timeout_ns, uint64_t *id, bool is_interruptible)
{
	struct td_call *call = NULL;
	int ret = td_lock_client(client);

	*reply = NULL;
	if (ret)
		return ret;
	if (*id)
		ret = resume_call(client, *id, &call);
	else
		ret = start_call(client, TD_CALL_SYNCHRONOUS, data, size, timeout_ns, NULL, id,
				 &call);
	if (likely(ret >= 0))
		ret = wait_for_record(client, call, ret, is_interruptible);
	if (likely(!ret))
		return finish_call_and_unlock(client, call, reply);
	td_unlock_client(client);
	return ret;
}

int topicdev_call(struct topicdev_client *client, const void *data, size_t size,
		  const struct topicdev_message **reply, int64_t timeout_ns)
{
	uint64_t id = 0;

	return call_and_wait(client, data, size, reply, timeout_ns, &id, false);
}

int topicdev_call_interruptible(struct topicdev_client *client, const void *data, size_t size,
				const struct topicdev_message **reply, int64_t timeout_ns,
				uint64_t *id)
{
	return call_and_wait(client, data, size, reply, timeout_ns, id, true);
}

int topicdev_call_start(struct topicdev_client *client, const void *data, size_t size,
			void *context, int64_t timeout_ns, uint64_t *id)
{
	struct td_call *call;
	uint64_t unused_id;
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	ret = start_call(client, TD_CALL_ASYNCHRONOUS, data, size, timeout_ns, context,
			 id ?: &unused_id, &call);
	td_unlock_client(client);
	return ret;
}

/* Returns 1 once ended_calls is not empty, and otherwise the result of topicdev_client_receive(). */
static int wait_for_ended_call(struct topicdev_client *client, int64_t timeout_ns)
{
	uint64_t deadline_ns = 0;

	while (!client->ended_calls) {
		int ret = td_collect_outcome(client);

		if (ret > 0)
			continue;
		if (ret || client->has_ended)
			return ret;
		if (!timeout_ns)
			return td_fail_const(EAGAIN, "no call has ended");
		deadline_ns = deadline_ns ?: td_get_deadline(timeout_ns);
		ret = td_wait_for_outcome(client, deadline_ns);
		if (ret)
			return td_fail(-ret, "%s waiting for the outcome of a call to '%s'",
				       ret == -EINTR ? "interrupted while" : "timed out",
				       td_get_service_name(client));
	}
	return 1;
}

int topicdev_client_receive(struct topicdev_client *client, struct topicdev_outcome *outcome,
			    int64_t timeout_ns)
{
	struct td_call *call;
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	ret = wait_for_ended_call(client, timeout_ns);
	call = client->ended_calls;
	if (!call) {
		td_unlock_client(client);
		return ret;
	}
	client->ended_calls = call->next;
	if (!client->ended_calls)
		client->ended_calls_tail = &client->ended_calls;
	outcome->id = call->id;
	outcome->context = call->context;
	outcome->error = finish_call_and_unlock(client, call, &outcome->reply);
	return 1;
}

int topicdev_call_cancel(struct topicdev_client *client, uint64_t id)
{
	struct td_call *call;
	int ret = td_lock_client(client);

	if (ret)
		return ret;
	call = td_find_call(client, id);
	if (!call || call->state == TD_CALL_LOANED || call->state == TD_CALL_DISCARDED)
		ret = fail_unknown_call(client, id);
	else if (call->state == TD_CALL_INTERRUPTED)
		discard_call(client, call);
	else if (!call->record)
		/* This fails if the queue already has the outcome. */
		run_ioctl(client, TOPIC_IOC_CANCEL, &id);
	td_unlock_client(client);
	return ret;
}

static int borrow_buffer(struct topicdev_client *client, struct td_call *call, size_t size)
{
	struct topic_call_loan args = { .id = call->id, .size = td_clamp_size(size) };
	struct topicdev_subscriber *subscriber = client->subscriber;
	int code, ret;

	do {
		/* Allocating a large buffer must not delay the other threads' outcomes. */
		td_unlock_client(client);
		code = run_ioctl(client, TOPIC_IOC_BORROW, &args);
		pthread_mutex_lock(&client->lock);
	} while (code == ESTALE && !td_collect_outcomes(client));
	if (code)
		return td_fail_call(client, code, size);
	ret = td_pool_extend_mapping(&subscriber->pool, subscriber->handle.fd,
				     args.offset + args.size);
	if (ret) {
		run_ioctl(client, TOPIC_IOC_CANCEL, &call->id);
		return ret;
	}
	call->loan = td_pool_find(&subscriber->pool, args.offset, args.size);
	call->loan_size = size;
	return 0;
}

int topicdev_client_borrow(struct topicdev_client *client, size_t size, void **buffer)
{
	struct td_call *call = NULL;
	int ret = td_lock_client(client);

	*buffer = NULL;
	if (ret)
		return ret;
	ret = allocate_call(client, &call);
	ret = ret ?: borrow_buffer(client, call, size);
	if (!ret) {
		call->state = TD_CALL_LOANED;
		call->next = client->loaned_calls;
		client->loaned_calls = call;
		*buffer = call->loan;
	} else if (call) {
		td_free_call(client, call);
	}
	td_unlock_client(client);
	return ret;
}

void topicdev_client_cancel_loan(struct topicdev_client *client, void *buffer)
{
	struct td_call *call;

	if (td_lock_client(client))
		return;
	call = take_loaned_call(client, buffer);
	if (call)
		free_unsent_call(client, call);
	td_unlock_client(client);
}
