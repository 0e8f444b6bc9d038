/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_QUEUE_H
#define TOPIC_QUEUE_H

#include "ticket.h"
#include "trace.h"

/* How many messages a read takes in one hold of the entry lock. */
#define TOPIC_READ_BATCH_SIZE 16

/* Steps for one queue in one hold of the entry lock. A ticket takes two: dequeuing and freeing. */
#define TOPIC_REAP_BUDGET (2 * TOPIC_RELEASE_BATCH + 2)

/**
 * enum topic_grant_mode - how a queue handles the entries of the current grant
 * @TOPIC_GRANT_NONE: there is no grant, or the queue is offered nothing
 * @TOPIC_GRANT_ACCEPT: the credit is within the queue's free space, so it accepts all entries
 * @TOPIC_GRANT_REJECT: it is full, so it rejects them all
 * @TOPIC_GRANT_POLICY: it is passive or evicts, so the publisher's result does not depend on its
 *	room. The flush applies its policy.
 */
enum topic_grant_mode {
	TOPIC_GRANT_NONE,
	TOPIC_GRANT_ACCEPT,
	TOPIC_GRANT_REJECT,
	TOPIC_GRANT_POLICY,
};

/**
 * struct topic_queue - a subscriber's messages; entry lock
 * @head: the kernel's own copy, like @tail: nothing is read back from the cursor unchecked
 * @tail: behind the reader's until that is reaped
 * @fast_path_limit: up to this many queued, inline messages need no check and set no new @peak;
 *	0 unless delivery is enabled
 * @slot_mask: the ring's size less one
 * @ring: mapped read-only, so the kernel trusts it
 * @offered: also the next ordinal
 * @newest: the low bits of the last sequence number delivered, for wakers
 * @delivery_enabled: attached and enabled
 * @armed: always, unless it is one-shot
 * @blocked: a publisher waits for free space, or has credit that assumes a full queue
 * @grant_mode: &enum topic_grant_mode; also read without the lock
 * @peak: the greatest depth so far
 * @cursor: mapped writable
 * @claim: the cursor's tail when it was last read
 * @accepted: the last claim that was valid
 * @turn: see &struct topic_ring
 * @release_next: the index of the next release to read
 * @release_mask: the size of the release ring less one
 * @next_grant_mode: its mode in the grant that is being prepared
 * @flush_next: during a flush, the index of the next entry to offer to it
 * @max_bytes: the bound on the bytes that @tickets pin
 * @member_frame_count: of a group, the frames that its members held when the last was published
 * @payer: the pool memory that is charged to the subscriber; NULL without a pool
 * @taken: by the reader, with those in @read_batch
 * @rejected: the number of rejected messages
 * @evicted: the number of evicted messages
 * @last_taken_ns: the publish time of the last one taken
 * @last_skipper_id: the newest publisher that has called TOPIC_IOC_SKIP_STALLED since @blocked was
 *	set, or 0. A publisher that is opened later waits for the queue again.
 * @read_batch: taken by a read and not yet copied out; under the subscriber's read_lock
 * @read_batch_next: the index of the first of them
 * @read_batch_count: how many; also read without that lock
 * @owner: the subscriber
 * @tickets: its pool messages
 * @pages: hold @ring, @cursor, @read_batch and the table of @tickets, in that order
 * @config: with its defaults filled in
 */
struct topic_queue {
	u32 head;
	u32 tail;
	u32 fast_path_limit;
	u32 slot_mask;
	struct topic_ring *ring;
	u64 offered;
	unsigned long newest;
	bool delivery_enabled;
	bool armed;
	bool blocked;
	u8 grant_mode;
	u32 peak;

	struct topic_cursor *cursor;
	u32 claim;
	u32 accepted;
	u32 turn;
	u32 release_next;
	u32 release_mask;
	u16 next_grant_mode;
	u16 flush_next;
	u64 max_bytes;
	u32 member_frame_count;
	struct topic_payer *payer;

	u64 taken;
	u64 rejected;
	u64 evicted;
	u64 last_taken_ns;
	u64 last_skipper_id;

	struct topic_item *read_batch;
	u32 read_batch_next;
	u32 read_batch_count;

	struct topic_endpoint *owner;
	struct topic_tickets tickets;
	struct topic_pages pages;
	struct topic_queue_config config;
};

int topic_queue_check_config(const struct topic_queue_config *config);
u64 topic_queue_get_bytes(const struct topic_queue_config *config);
int topic_queue_init(struct topic_queue *queue, const struct topic_queue_config *config,
		     struct topic_endpoint *owner, gfp_t gfp);
void topic_queue_exit(struct topic_queue *queue);
size_t topic_queue_get_ring_size(const struct topic_queue *queue);
size_t topic_queue_get_cursor_size(const struct topic_queue *queue);

/* These need the entry lock. */
void topic_queue_set_delivery(struct topic_queue *queue, bool enabled, bool armed);
void topic_queue_raise_peak(struct topic_queue *queue, u32 peak);
bool topic_queue_reap_tickets(struct topic_queue *queue, int *budget);
void topic_queue_begin_turn(struct topic_queue *queue);
void topic_queue_end_turn(struct topic_queue *queue);
bool topic_queue_unblock(struct topic_queue *queue);
int topic_queue_fill_read_batch(struct topic_queue *queue, size_t room);
void topic_queue_get_status(struct topic_queue *queue, struct topic_status *status);

#define topic_queue_assert_locked(queue) lockdep_assert_held(&(queue)->owner->entry->lock)

static inline u32 topic_queue_get_length(const struct topic_queue *queue)
{
	return queue->head - queue->tail;
}

static inline bool topic_queue_evicts(const struct topic_queue *queue)
{
	return queue->config.policy == TOPIC_POLICY_DROP_OLDEST ||
	       queue->config.policy == TOPIC_POLICY_KEEP_LATEST;
}

/* The bytes that read() returns for @record. */
static inline size_t topic_get_record_size(const struct topic_queue *queue,
					   const struct topic_record *record)
{
	if (record->ticket && queue->config.flags & TOPIC_SUB_BY_REFERENCE)
		return sizeof(*record) + sizeof(struct topic_reference);
	return sizeof(*record) + ALIGN((size_t)record->size, TOPIC_RECORD_ALIGN);
}

static inline struct topic_slot *topic_queue_get_slot(const struct topic_queue *queue, u32 position)
{
	return &queue->ring->slots[position & queue->slot_mask];
}

/* Leaves out pending entries. Needs no lock; the caller's barrier orders it after poll_wait(). */
static inline bool topic_queue_is_empty(const struct topic_queue *queue)
{
	u32 claim = READ_ONCE(queue->cursor->tail);
	/* The copy that the reader sees, or it could spin while a publisher is preempted. */
	u32 head = READ_ONCE(queue->ring->head);

	if (READ_ONCE(queue->read_batch_count))
		return false;
	/* Pairs with topic_queue_reap_claim(): a claim that it saw is in the tail, or invalid. */
	if (claim == head && claim != smp_load_acquire(&queue->claim))
		return true;
	return READ_ONCE(queue->tail) == head;
}

/* Counts the messages before @tail as received. */
static __always_inline void topic_queue_advance(struct topic_queue *queue, u32 tail)
{
	const struct topic_record *last = &topic_queue_get_slot(queue, tail - 1)->record;

	trace_topic_receive(queue->owner, last, tail - queue->tail);
	queue->taken += tail - queue->tail;
	queue->last_taken_ns = last->publish_time_ns;
	WRITE_ONCE(queue->tail, tail);
}

static __always_inline void topic_queue_reap_claim(struct topic_queue *queue)
{
	/* Pairs with the reader's release: it has copied the slots that it claims. */
	u32 claim = smp_load_acquire(&queue->cursor->tail);

	topic_queue_assert_locked(queue);
	/* An unchanged cursor claims nothing, even when the positions wrap round to it. */
	if (claim == queue->claim)
		return;
	if (claim - queue->tail - 1 < topic_queue_get_length(queue)) {
		topic_queue_advance(queue, claim);
		queue->accepted = claim;
	}
	/* Pairs with topic_queue_is_empty(). */
	smp_store_release(&queue->claim, claim);
}

/* Reads the cursor, and subtracts the steps taken from @budget. Returns whether it is done. */
static __always_inline bool topic_queue_reap(struct topic_queue *queue, int *budget)
{
	topic_queue_reap_claim(queue);
	return !(queue->tickets.used_count | queue->tickets.first_evicted) ||
	       topic_queue_reap_tickets(queue, budget);
}

static __always_inline bool topic_queue_reap_within(struct topic_queue *queue, int budget)
{
	return topic_queue_reap(queue, &budget);
}

static __always_inline void topic_queue_set_head(struct topic_queue *queue, u32 head)
{
	WRITE_ONCE(queue->head, head);
	/* Pairs with the reader's acquire of the head. */
	smp_store_release(&queue->ring->head, head);
}

/* Fills @count slots, and shows them to the reader. A message with a @ticket comes alone. */
static __always_inline void topic_queue_push(struct topic_queue *queue,
					     const struct topic_item *items, u32 count, u32 ticket)
{
	const u32 unit = TOPIC_RECORD_ALIGN, head = queue->head;
	const u64 ordinal = queue->offered;
	u32 i;

	topic_queue_assert_locked(queue);
	for (i = 0; i < count; i++) {
		struct topic_slot *to = topic_queue_get_slot(queue, head + i);
		const struct topic_slot *from = &items[i].slot;
		u32 size = from->record.size;

		to->record.sequence = from->record.sequence;
		to->record.ordinal = ordinal + i;
		to->record.publish_time_ns = from->record.publish_time_ns;
		to->record.source_time_ns = from->record.source_time_ns;
		to->record.publisher = from->record.publisher;
		to->record.size = size;
		to->record.ticket = ticket;
		/* A reference or a tiny payload leaves the second cache line alone. */
		memcpy(to->payload, from->payload, unit);
		if (!ticket && size > unit)
			memcpy(to->payload + unit, from->payload + unit, TOPIC_INLINE_SIZE - unit);
		trace_topic_deliver(queue->owner, &from->record);
	}

	queue->offered = ordinal + count;
	WRITE_ONCE(queue->newest, items[count - 1].slot.record.sequence);
	topic_queue_set_head(queue, head + count);
}

/*
 * For messages that were rejected, or were published while the subscriber was between two topics.
 */
static inline void topic_queue_count_rejected(struct topic_queue *queue, u64 count)
{
	queue->offered += count;
	queue->rejected += count;
}

#endif
