// SPDX-License-Identifier: MIT
/*
 * The subscriber's side of the mapped ring and of the submission ring, as specified in docs/abi.md.
 * A queue consists of the slots of the mapped ring, followed by the pending entries of the
 * submission ring.
 *
 * topicdev_receive() tries three paths of increasing cost: take_in_run(), take_fast_path() and
 * receive_slow_path(). Their inlining is chosen to minimize the instruction count of the first two.
 * A subscriber that converts messages, receives frames or is in a lockstep session disables those
 * two, so that they need no check for it.
 */
#include <errno.h>

#include "deadline.h"
#include "base/error.h"
#include "message.h"
#include "queue.h"
#include "queue_group.h"
#include "receive_turn.h"
#include "stream_end.h"
#include "subscriber_conversion.h"
#include "wait.h"

/* The number of polls of an odd turn before waiting for the kernel's lock instead. */
#define TURN_POLL_ROUNDS 128

/* A step of a receive returns RETRY, 1 for a message, 0 for none, or a negative errno value. */
#define RETRY 2

static int sync_and_retry(struct topicdev_subscriber *subscriber)
{
	return td_queue_sync(subscriber) ?: RETRY;
}

/* Returns once the turn that is in progress, if any, has ended. */
static int wait_for_turn_end(struct topicdev_subscriber *subscriber)
{
	for (int round = 0; round < TURN_POLL_ROUNDS; round++) {
		if (!(load_acquire(&subscriber->ring->turn) & 1))
			return 0;
		td_relax_cpu();
	}
	/* Unlike spinning, waiting for the kernel's lock is safe at any priority. */
	return td_queue_sync(subscriber);
}

/* Whether the loads since the last check of ring->turn all belong to @turn. */
static __always_inline bool has_same_turn(const struct topicdev_subscriber *subscriber,
					  uint32_t turn)
{
	/* Pairs with the kernel's barrier at the start of a turn. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load_relaxed(&subscriber->ring->turn) == turn;
}

static void update_fast_path_limit(struct td_pending *pending)
{
	pending->fast_path_limit =
		pending->peak < pending->grant.depth ? pending->peak : pending->grant.depth;
}

static void set_in_lockstep(struct topicdev_subscriber *subscriber, bool in_lockstep)
{
	subscriber->in_lockstep = in_lockstep;
	subscriber->skips_slot_fast_path = subscriber->evicts || subscriber->needs_general_path;
}

/*
 * Reloads the subscriber's state after the kernel has evicted messages, changed the credit or refused
 * the subscriber. Returns 0 while a refusal is unreported, so that no message precedes the error.
 * Returns -ERESTART if the subscriber has joined a lockstep session.
 */
static __attribute__((noinline)) int adopt_turn(struct topicdev_subscriber *subscriber,
						uint32_t turn)
{
	const struct topic_ring *ring = subscriber->ring;
	struct td_pending *pending = &subscriber->pending;
	struct topic_pending grant;
	uint32_t head, tail;

	if (turn & 1)
		return wait_for_turn_end(subscriber) ?: RETRY;
	if (unlikely(load_relaxed(&ring->lockstep)) && !subscriber->in_lockstep) {
		set_in_lockstep(subscriber, true);
		return -ERESTART;
	}
	if (load_acquire(&ring->state) == TOPIC_STATE_REFUSED)
		return 0;
	tail = load_relaxed(&ring->tail);
	head = load_acquire(&ring->head);
	grant = ring->pending;
	if (!has_same_turn(subscriber, turn))
		return RETRY;

	if (grant.limit && !pending->ring && !subscriber->populated)
		td_queue_map_submission(subscriber);
	if (grant.limit && !pending->ring)
		return sync_and_retry(subscriber);

	/* Without eviction, a claim on a slot is valid even before the kernel has read it. */
	if (subscriber->evicts || subscriber->position != subscriber->cursor->tail ||
	    subscriber->position - tail > head - tail)
		subscriber->position = tail;
	subscriber->turn = turn;
	subscriber->head = head;
	pending->grant = grant;
	pending->base = head;
	pending->size_range = grant.max_size - grant.min_size;
	pending->run_limit = 0;
	pending->run_size_range =
		(int64_t)(grant.max_size < TOPIC_INLINE_SIZE ? grant.max_size : TOPIC_INLINE_SIZE) -
		grant.min_size;
	update_fast_path_limit(pending);
	return RETRY;
}

static __always_inline bool has_unread_slot(struct topicdev_subscriber *subscriber)
{
	if ((int32_t)(subscriber->head - subscriber->position) > 0)
		return true;
	/* Pairs with the kernel's release, which follows its writes to the slots. */
	subscriber->head = load_acquire(&subscriber->ring->head);
	return (int32_t)(subscriber->head - subscriber->position) > 0;
}

static __always_inline const struct topic_slot *
get_ring_slot(const struct topicdev_subscriber *subscriber)
{
	return &subscriber->ring->slots[subscriber->position & subscriber->slot_mask];
}

static __always_inline void claim_slot(struct topicdev_subscriber *subscriber)
{
	/*
	 * Pairs with the kernel's acquire, after which the slot may be reused, and with its barriers
	 * after starting a turn and after setting the blocked flag.
	 */
	store_seq_cst(&subscriber->cursor->tail, ++subscriber->position);
}

/* Whether the last claim on a slot won the race against a concurrent eviction. */
static __always_inline bool is_slot_claim_accepted(struct topicdev_subscriber *subscriber)
{
	const struct topic_ring *ring = subscriber->ring;

	if (load_seq_cst(&ring->turn) == subscriber->turn ||
	    load_acquire(&ring->accepted) == subscriber->position)
		return true;
	td_queue_sync(subscriber);
	return load_acquire(&ring->accepted) == subscriber->position;
}

/* The common case of td_map_payload(). */
static __always_inline bool find_mapped_payload(struct topicdev_subscriber *subscriber,
						struct td_message_slot *slot,
						const struct topic_reference *reference,
						size_t size)
{
	if (reference->offset + size > subscriber->pool.current_size || reference->plane_count)
		return false;
	slot->public.data = subscriber->pool.current_base + reference->offset;
	return td_can_hold_message(subscriber);
}

/* Returns -ERESTART for a frame, unless the caller is already the path that converts messages. */
static __attribute__((noinline)) int map_slot_payload(struct topicdev_subscriber *subscriber,
						      struct td_message_slot *slot)
{
	if (slot->reference.plane_count && td_begin_frame_conversion(subscriber) &&
	    !subscriber->in_lockstep)
		return -ERESTART;
	return td_map_payload(subscriber, slot);
}

static __always_inline int take_slot(struct topicdev_subscriber *subscriber,
				     struct td_message_slot *slot,
				     const struct topicdev_message **message)
{
	const struct topic_record *record = &get_ring_slot(subscriber)->record;
	uint32_t ticket;
	int ret;

	td_copy_record(slot, record, TOPIC_INLINE_SIZE);
	ticket = load_relaxed(&record->ticket);
	if (ticket) {
		/* An eviction may have torn the copy, so validate it before using its offset. */
		if (!has_same_turn(subscriber, subscriber->turn))
			return RETRY;
		ret = find_mapped_payload(subscriber, slot, &slot->reference, slot->public.size) ?
			      0 :
			      map_slot_payload(subscriber, slot);
		if (ret)
			return ret;
	}
	claim_slot(subscriber);
	if (subscriber->evicts && !is_slot_claim_accepted(subscriber))
		return RETRY;
	*message = td_finish_receive(subscriber, slot, ticket);
	return 1;
}

/* The common case of take_slot(), without function calls. Returns 1 or RETRY. */
static __always_inline int take_slot_fast_path(struct topicdev_subscriber *subscriber,
					       struct td_message_slot *slot,
					       const struct topicdev_message **message)
{
	const struct topic_slot *ring_slot;
	uint32_t ticket;

	if (unlikely(subscriber->skips_slot_fast_path ||
		     load_acquire(&subscriber->ring->turn) != subscriber->turn) ||
	    !has_unread_slot(subscriber))
		return RETRY;
	ring_slot = get_ring_slot(subscriber);
	ticket = ring_slot->record.ticket;
	if (likely(!ticket)) {
		td_copy_record(slot, &ring_slot->record, TOPIC_INLINE_SIZE);
		claim_slot(subscriber);
		*message = td_finish_receive(subscriber, slot, 0);
		return 1;
	}

	if (unlikely(!find_mapped_payload(subscriber, slot, &ring_slot->reference,
					  ring_slot->record.size)))
		return RETRY;
	td_copy_record(slot, &ring_slot->record, 0);
	claim_slot(subscriber);
	*message = td_finish_receive(subscriber, slot, ticket);
	return 1;
}

static __always_inline void fill_from_entry(const struct td_pending *pending, uint32_t index,
					    const struct topic_submission_entry *entry,
					    uint32_t size, struct topicdev_message *message)
{
	message->size = size;
	message->sequence = pending->grant.sequence + index;
	memcpy(&message->publish_time_ns, &entry->publish_time_ns, 2 * sizeof(uint64_t));
	message->publisher = pending->grant.publisher;
}

/* Copies the metadata of entry @index. Returns its payload, or NULL if the entry is invalid. */
static __always_inline const void *copy_entry(const struct td_pending *pending, uint32_t index,
					      struct topicdev_message *message)
{
	const struct topic_submission_entry *entry = &pending->ring->entries[index];
	uint32_t offset = load_relaxed(&entry->offset), size = load_relaxed(&entry->size);

	if (unlikely(size - pending->grant.min_size > pending->size_range ||
		     offset > TOPIC_SUBMISSION_MAX_OFFSET))
		return NULL;
	fill_from_entry(pending, index, entry, size, message);
	return pending->ring->data + offset;
}

/* Returns false if a flush has begun, which may or may not have seen the claim. */
static __always_inline bool claim_entry(struct topicdev_subscriber *subscriber, uint32_t index)
{
	/* Pairs with the kernel's barrier between starting a turn and reading the cursor. */
	store_seq_cst(&subscriber->cursor->pending_claim,
		      subscriber->pending.grant.claim_base + index + 1);
	return load_seq_cst(&subscriber->ring->turn) == subscriber->turn;
}

static __always_inline int finish_entry(struct topicdev_subscriber *subscriber,
					struct td_message_slot *slot, bool is_large,
					const struct topicdev_message **message)
{
	struct td_pending *pending = &subscriber->pending;

	slot->public.lost = pending->grant.ordinal + (subscriber->position - pending->base);
	pending->run_index = ++subscriber->position - pending->base;
	pending->run_limit = pending->fast_path_limit;
	*message = td_finish_receive(subscriber, slot, 0);
	if (is_large) {
		slot->public.data = slot->copy;
		slot->public.in_pool = true;
		slot->ticket = 0;
		store_relaxed(&subscriber->cursor->copies_taken,
			      subscriber->cursor->copies_taken + 1);
	}
	return 1;
}

/* If the flush missed the claim, the claim is invalid and the message has moved to a slot. */
static __attribute__((noinline)) int resolve_entry_claim(struct topicdev_subscriber *subscriber,
							 struct td_message_slot *slot,
							 const struct topicdev_message **message)
{
	const struct td_pending *pending = &subscriber->pending;
	uint32_t claim = pending->grant.claim_base + subscriber->position - pending->base + 1;
	int ret = wait_for_turn_end(subscriber);

	if (load_acquire(&subscriber->ring->pending.accepted) != claim)
		return ret ?: RETRY;
	return finish_entry(subscriber, slot, slot->public.size > TOPIC_INLINE_SIZE, message);
}

static __always_inline int copy_large_entry(struct topicdev_subscriber *subscriber,
					    struct td_message_slot *slot,
					    const struct topicdev_message **message,
					    const void *payload)
{
	if (unlikely(!slot->copy || !td_can_hold_message(subscriber))) {
		/* After a flush the entry may be stale, and must not cause an error. */
		int ret = has_same_turn(subscriber, subscriber->turn) ?
				  td_prepare_copy(subscriber, slot) :
				  RETRY;

		if (ret)
			return ret;
	}
	memcpy(slot->copy, payload, slot->public.size);
	if (unlikely(!claim_entry(subscriber, subscriber->position - subscriber->pending.base)))
		return resolve_entry_claim(subscriber, slot, message);
	return finish_entry(subscriber, slot, true, message);
}

static __attribute__((noinline)) int take_large_entry(struct topicdev_subscriber *subscriber,
						      struct td_message_slot *slot,
						      const struct topicdev_message **message,
						      const void *payload)
{
	return copy_large_entry(subscriber, slot, message, payload);
}

/* The turn need not be checked first, because the claim on a stale entry is invalid. */
static __always_inline int take_entry(struct topicdev_subscriber *subscriber,
				      struct td_message_slot *slot, uint32_t index,
				      const struct topicdev_message **message)
{
	const void *payload = copy_entry(&subscriber->pending, index, &slot->public);

	if (unlikely(!payload))
		return sync_and_retry(subscriber);
	if (slot->public.size > TOPIC_INLINE_SIZE)
		return take_large_entry(subscriber, slot, message, payload);
	memcpy(slot->payload, payload, TOPIC_INLINE_SIZE);
	if (unlikely(!claim_entry(subscriber, index)))
		return resolve_entry_claim(subscriber, slot, message);
	return finish_entry(subscriber, slot, false, message);
}

/* The number of unread slots and pending entries. Requires a nonzero grant.limit. */
static __always_inline uint32_t count_backlog(const struct topicdev_subscriber *subscriber)
{
	const struct td_pending *pending = &subscriber->pending;

	/* Pairs with the release in td_credit_commit(), which follows the writes to the entries. */
	return pending->base + load_acquire(&pending->ring->head.count) - subscriber->position;
}

/* Returns 1 if the queue has a message that can be taken without the kernel, 0 if it is empty. */
static __always_inline int check_backlog(struct topicdev_subscriber *subscriber)
{
	struct td_pending *pending = &subscriber->pending;
	uint32_t backlog = count_backlog(subscriber);
	uint32_t count = subscriber->position + backlog - pending->base;

	if (!has_same_turn(subscriber, subscriber->turn))
		return RETRY;
	/* The kernel must apply the queue's policy, or the publisher has corrupted the count. */
	if (count > pending->grant.limit || (int32_t)backlog < 0 ||
	    (count && backlog > pending->grant.depth))
		return sync_and_retry(subscriber);
	if (backlog > pending->peak) {
		pending->peak = backlog;
		store_relaxed(&subscriber->cursor->peak, backlog);
		update_fast_path_limit(pending);
	}
	return !!backlog;
}

static __always_inline int try_take_message(struct topicdev_subscriber *subscriber,
					    const struct topicdev_message **message)
{
	const struct td_pending *pending = &subscriber->pending;
	/* Pairs with the kernel's release at the end of a turn. */
	uint32_t turn = load_acquire(&subscriber->ring->turn);
	struct td_message_slot *slot = subscriber->slot;
	uint32_t index = subscriber->position - pending->base;
	int ret;

	if (unlikely(turn != subscriber->turn))
		return adopt_turn(subscriber, turn);
	ret = pending->grant.limit ? check_backlog(subscriber) : has_unread_slot(subscriber);
	if (ret != 1)
		return ret;

	if (load_acquire(&slot->busy))
		slot = td_get_free_slot(subscriber);
	if (unlikely(!slot))
		return td_fail_no_memory();
	if (index < pending->grant.limit)
		return take_entry(subscriber, slot, index, message);
	return take_slot(subscriber, slot, message);
}

/* Returns 1, 0 if the queue is empty, or a negative errno. */
static __always_inline int take_message(struct topicdev_subscriber *subscriber,
					const struct topicdev_message **message)
{
	int ret;

	do
		ret = try_take_message(subscriber, message);
	while (unlikely(ret == RETRY));
	return ret;
}

/* Wakes a publisher that waits for the slot that was just claimed. */
static __always_inline void wake_blocked_publisher(struct topicdev_subscriber *subscriber)
{
	if (unlikely(load_seq_cst(&subscriber->ring->blocked)))
		td_queue_sync(subscriber);
}

/* Takes a message into the free @slot, or returns RETRY if the slow path is needed. */
static __always_inline int take_fast_path(struct topicdev_subscriber *subscriber,
					  struct td_message_slot *slot,
					  const struct topicdev_message **message)
{
	const struct td_pending *pending = &subscriber->pending;
	int ret;

	if (pending->grant.limit) {
		uint32_t index = subscriber->position - pending->base;

		if (unlikely(count_backlog(subscriber) - 1 >= pending->fast_path_limit))
			return RETRY;
		if (likely(index < pending->grant.limit))
			return take_entry(subscriber, slot, index, message);
		/* Only a stale or corrupt count exceeds the credit. */
		if (unlikely((int32_t)index >= 0))
			return RETRY;
	}
	ret = take_slot_fast_path(subscriber, slot, message);
	if (ret == 1)
		wake_blocked_publisher(subscriber);
	return ret;
}

enum run_result {
	RUN_TAKEN,
	RUN_ENDED,
	RUN_NOT_SMALL,
	RUN_CLAIM_UNCERTAIN
};

/* The common case of take_entry(), without function calls: a small entry follows the last one. */
static __always_inline enum run_result take_in_run(struct topicdev_subscriber *subscriber,
						   struct td_message_slot *slot,
						   const struct topicdev_message **message)
{
	struct td_pending *pending = &subscriber->pending;
	const struct topic_submission *ring = pending->ring;
	const struct topic_submission_entry *entry;
	uint32_t index = pending->run_index, offset, size;

	/* The first acquire pairs with td_credit_commit(), and the second with topicdev_release(). */
	if (!pending->run_limit ||
	    unlikely(load_acquire(&ring->head.count) - index - 1 >= pending->run_limit ||
		     load_acquire(&slot->busy)))
		return RUN_ENDED;
	entry = &ring->entries[index % TOPIC_SUBMISSION_ENTRIES];
	offset = load_relaxed(&entry->offset);
	size = load_relaxed(&entry->size);
	if (unlikely((int64_t)(size - pending->grant.min_size) > pending->run_size_range ||
		     offset > TOPIC_SUBMISSION_MAX_OFFSET))
		return RUN_NOT_SMALL;

	fill_from_entry(pending, index, entry, size, &slot->public);
	memcpy(slot->payload, ring->data + offset, TOPIC_INLINE_SIZE);
	if (unlikely(!claim_entry(subscriber, index)))
		return RUN_CLAIM_UNCERTAIN;

	pending->run_index++;
	subscriber->position++;
	subscriber->next_ordinal++;
	slot->public.lost = 0;
	slot->public.in_pool = false;
	slot->public.data = slot->payload;
	slot->busy = true;
	*message = &slot->public;
	return RUN_TAKEN;
}

/* A step of wait_and_take() for a member of a queue group. Returns 1 if the ring has a message. */
static __attribute__((noinline)) int fill_member_ring(struct topicdev_subscriber *subscriber,
						      uint32_t state, int64_t timeout_ns,
						      uint64_t deadline_ns)
{
	if (state == TOPIC_STATE_REFUSED)
		return 0;
	/* The group's remaining messages precede the end of the stream. */
	return td_take_from_group(subscriber, state <= TOPIC_STATE_ATTACHED && timeout_ns,
				  deadline_ns);
}

/*
 * Waits for a message, and takes it unconverted. A @deadline_ns of 0 is computed when it is first
 * needed. Returns RETRY if the subscriber has reattached and may have to convert, has found a
 * frame, or has joined a lockstep session.
 */
static __always_inline int wait_and_take(struct topicdev_subscriber *subscriber,
					 const struct topicdev_message **message,
					 int64_t timeout_ns, uint64_t deadline_ns)
{
	/* Loaded before the queue is read, so that an empty queue in a final state stays empty. */
	uint32_t state = TOPIC_STATE_ATTACHED;
	int ret;

	while (!(ret = take_message(subscriber, message))) {
		if (unlikely(subscriber->is_group_member)) {
			deadline_ns = deadline_ns ?: td_get_deadline(timeout_ns);
			ret = fill_member_ring(subscriber, state, timeout_ns, deadline_ns);
			if (ret < 0)
				return ret;
			if (ret || (timeout_ns && state <= TOPIC_STATE_ATTACHED)) {
				state = load_acquire(&subscriber->ring->state);
				continue;
			}
		}
		if (state > TOPIC_STATE_ATTACHED) {
			ret = td_handle_stream_end(subscriber, state);
			if (ret != -EAGAIN)
				return ret;
			if (subscriber->conversion)
				return RETRY;
		} else if (load_acquire(&subscriber->ring->state) <= TOPIC_STATE_ATTACHED) {
			if (!timeout_ns)
				return td_fail_const(EAGAIN, "no message is queued");
			if (timeout_ns > 0 && !deadline_ns)
				deadline_ns = td_get_deadline(timeout_ns);
			ret = td_wait_until_readable(subscriber, deadline_ns);
			if (ret)
				return ret;
		}
		state = load_acquire(&subscriber->ring->state);
	}
	if (ret > 0)
		wake_blocked_publisher(subscriber);
	else if (ret == -ERESTART)
		return RETRY;
	return ret;
}

static int take_without_waiting(struct topicdev_subscriber *subscriber,
				const struct topicdev_message **message)
{
	return wait_and_take(subscriber, message, 0, 0);
}

/* Like wait_and_take(), but lets the cache of dma-bufs expire meanwhile. May return RETRY. */
static int expire_and_take(struct topicdev_subscriber *subscriber,
			   const struct topicdev_message **message, int64_t timeout_ns,
			   uint64_t deadline_ns)
{
	uint64_t expiry_ns = td_dmabuf_cache_expire(&subscriber->dmabuf_cache);
	bool expires_first = expiry_ns && (!deadline_ns || expiry_ns < deadline_ns);
	int ret = wait_and_take(subscriber, message, timeout_ns,
				expires_first ? expiry_ns : deadline_ns);

	return ret == -ETIMEDOUT && expires_first ? RETRY : ret;
}

/* wait_and_take(), for a subscriber that may be in a lockstep session. */
static int wait_and_take_in_turn(struct topicdev_subscriber *subscriber,
				 const struct topicdev_message **message, int64_t timeout_ns,
				 uint64_t deadline_ns)
{
	int ret;

	if (subscriber->in_lockstep && !load_relaxed(&subscriber->ring->lockstep))
		set_in_lockstep(subscriber, false);
	if (!subscriber->in_lockstep)
		return expire_and_take(subscriber, message, timeout_ns, deadline_ns);
	ret = td_receive_in_turn(subscriber, message, timeout_ns, take_without_waiting);
	return ret == -ERESTART ? RETRY : ret;
}

/* Taking a message can enable the fast paths, which neither convert nor wait for a turn. */
static void restrict_fast_paths(struct topicdev_subscriber *subscriber)
{
	td_update_frame_conversion(subscriber);
	if (subscriber->needs_general_path) {
		subscriber->pending.fast_path_limit = 0;
		subscriber->pending.run_limit = 0;
	} else {
		update_fast_path_limit(&subscriber->pending);
	}
}

static __attribute__((noinline)) int receive_converted(struct topicdev_subscriber *subscriber,
						       const struct topicdev_message **message,
						       int64_t timeout_ns)
{
	uint64_t deadline_ns = td_get_deadline(timeout_ns);
	const struct topicdev_message *taken;
	int ret;

	if (td_handle_is_inherited(&subscriber->handle))
		return td_fail_inherited();
	do {
		taken = subscriber->deferred_message;
		subscriber->deferred_message = NULL;
		ret = taken ? 1 :
			      wait_and_take_in_turn(subscriber, &taken, timeout_ns, deadline_ns);
		if (ret == 1 && subscriber->conversion)
			ret = td_convert_message(subscriber, taken) ?: RETRY;
	} while (ret == RETRY);
	restrict_fast_paths(subscriber);
	if (ret == 1)
		*message = taken;
	return ret;
}

static __attribute__((noinline)) int receive_slow_path(struct topicdev_subscriber *subscriber,
						       const struct topicdev_message **message,
						       int64_t timeout_ns)
{
	int ret = likely(!subscriber->needs_general_path) ?
			  wait_and_take(subscriber, message, timeout_ns, 0) :
			  RETRY;

	return likely(ret != RETRY) ? ret : receive_converted(subscriber, message, timeout_ns);
}

static __attribute__((noinline)) int receive_outside_run(struct topicdev_subscriber *subscriber,
							 const struct topicdev_message **message,
							 int64_t timeout_ns)
{
	struct td_message_slot *slot = subscriber->slot;
	int ret = load_acquire(&slot->busy) ? RETRY : take_fast_path(subscriber, slot, message);

	return likely(ret != RETRY) ? ret : receive_slow_path(subscriber, message, timeout_ns);
}

/* take_in_run() has checked the backlog and the slot. */
static __attribute__((noinline)) int receive_large_in_run(struct topicdev_subscriber *subscriber,
							  const struct topicdev_message **message,
							  int64_t timeout_ns)
{
	struct td_message_slot *slot = subscriber->slot;
	uint32_t index = subscriber->pending.run_index % TOPIC_SUBMISSION_ENTRIES;
	const void *payload = copy_entry(&subscriber->pending, index, &slot->public);
	int ret = RETRY;

	if (likely(payload && slot->public.size > TOPIC_INLINE_SIZE))
		ret = copy_large_entry(subscriber, slot, message, payload);
	return likely(ret != RETRY) ? ret : receive_slow_path(subscriber, message, timeout_ns);
}

static __attribute__((noinline)) int resolve_and_receive(struct topicdev_subscriber *subscriber,
							 const struct topicdev_message **message,
							 int64_t timeout_ns)
{
	int ret = resolve_entry_claim(subscriber, subscriber->slot, message);

	return ret != RETRY ? ret : receive_slow_path(subscriber, message, timeout_ns);
}

int topicdev_receive(struct topicdev_subscriber *subscriber,
		     const struct topicdev_message **message, int64_t timeout_ns)
{
	switch (take_in_run(subscriber, subscriber->slot, message)) {
	case RUN_TAKEN:
		return 1;
	case RUN_NOT_SMALL:
		return receive_large_in_run(subscriber, message, timeout_ns);
	case RUN_CLAIM_UNCERTAIN:
		return resolve_and_receive(subscriber, message, timeout_ns);
	default:
		return receive_outside_run(subscriber, message, timeout_ns);
	}
}

static __always_inline bool is_empty_without_credit(struct topicdev_subscriber *subscriber)
{
	return !subscriber->pending.grant.limit &&
	       load_acquire(&subscriber->ring->turn) == subscriber->turn &&
	       !has_unread_slot(subscriber);
}

/* Adds converted messages to a batch that has @count, at least 1. Returns the total number. */
static __attribute__((noinline)) int fill_converted_batch(struct topicdev_subscriber *subscriber,
							  const struct topicdev_message **messages,
							  size_t count, size_t capacity)
{
	for (; count < capacity && count < INT32_MAX; count++) {
		if (take_message(subscriber, &messages[count]) <= 0)
			break;
		wake_blocked_publisher(subscriber);
		if (subscriber->conversion &&
		    td_try_convert_message(subscriber, messages[count]) != 1) {
			subscriber->deferred_message = messages[count];
			break;
		}
	}
	restrict_fast_paths(subscriber);
	return (int)count;
}

int topicdev_receive_batch(struct topicdev_subscriber *subscriber,
			   const struct topicdev_message **messages, size_t count,
			   int64_t timeout_ns)
{
	const struct topicdev_message **next = messages + 1, **end;
	int ret;

	if (!count)
		return td_fail(EINVAL, "the batch count must be at least 1");
	ret = topicdev_receive(subscriber, messages, timeout_ns);
	if (ret <= 0)
		return ret;
	if (unlikely(subscriber->needs_general_path))
		return fill_converted_batch(subscriber, messages, 1, count);

	for (end = messages + (count < INT32_MAX ? count : INT32_MAX); next < end; next++) {
		struct td_message_slot *slot = subscriber->slot->next;
		enum run_result result = take_in_run(subscriber, slot, next);

		if (unlikely(result == RUN_ENDED) && is_empty_without_credit(subscriber))
			break;
		if (likely(result == RUN_TAKEN))
			ret = 1;
		else if (result == RUN_CLAIM_UNCERTAIN)
			ret = resolve_entry_claim(subscriber, slot, next);
		else
			ret = load_acquire(&slot->busy) ? RETRY :
							  take_fast_path(subscriber, slot, next);
		if (likely(ret == 1)) {
			subscriber->slot = slot;
			continue;
		}
		if (ret >= 0 && take_message(subscriber, next) > 0) {
			wake_blocked_publisher(subscriber);
			continue;
		}
		if (unlikely(subscriber->conversion))
			return fill_converted_batch(subscriber, messages, next - messages, count);
		break;
	}
	return (int)(next - messages);
}
