// SPDX-License-Identifier: GPL-2.0
/*
 * A subscriber's queue: a ring that the reader maps read-only, and a cursor that it writes.
 *
 * The reader copies a slot out, then claims it by moving its cursor. The kernel reads the cursor
 * only off the fast path, and never does an atomic operation on it.
 *
 * To evict, to serve read() or to flush, the kernel works at the reader's end, in a turn. It makes
 * ring->turn odd and then reads the cursor; the reader moves its cursor and then reads ring->turn.
 * At least one sees the other, and a reader that sees the turn change checks whether its claim was
 * accepted.
 */
#include <linux/nospec.h>

#include "abi.h"
#include "queue.h"

/* Positions wrap early in every queue's life, so that a reader's wraparound bugs show early. */
#define FIRST_POSITION (-100U)

#define QUEUE_FLAGS                                                                         \
	(TOPIC_SUB_PASSIVE | TOPIC_SUB_BY_REFERENCE | TOPIC_SUB_ONE_SHOT | TOPIC_SUB_WEAK | \
	 TOPIC_SUB_REATTACHES | TOPIC_SUB_DMABUFS)

int topic_queue_check_config(const struct topic_queue_config *config)
{
	u32 max_depth = topic_get_limits().max_depth;

	if (config->flags & ~QUEUE_FLAGS || config->policy > TOPIC_POLICY_BLOCK ||
	    config->min_depth > (config->depth ?: TOPIC_DEFAULT_DEPTH) ||
	    !topic_is_zero(config->reserved))
		return -EINVAL;
	if (config->flags & TOPIC_SUB_PASSIVE && config->policy == TOPIC_POLICY_BLOCK)
		return -EINVAL;
	if (config->flags & TOPIC_SUB_ONE_SHOT && config->history)
		return -EINVAL;
	if (config->flags & TOPIC_SUB_DMABUFS ? !(config->flags & TOPIC_SUB_BY_REFERENCE) :
						config->max_frames)
		return -EINVAL;
	if (config->depth > max_depth || config->max_held > max_depth ||
	    config->max_frames > TOPIC_MAX_DMABUFS)
		return -ERANGE;
	return 0;
}

static void set_geometry(struct topic_queue *queue, const struct topic_queue_config *config)
{
	queue->config = *config;
	queue->config.depth = config->depth ?: TOPIC_DEFAULT_DEPTH;
	queue->config.max_held = config->max_held ?: TOPIC_DEFAULT_MAX_HELD;
	queue->tickets.capacity = queue->config.depth + queue->config.max_held;
	queue->slot_mask = roundup_pow_of_two(queue->config.depth) - 1;
	queue->release_mask = roundup_pow_of_two(queue->tickets.capacity) - 1;
}

size_t topic_queue_get_ring_size(const struct topic_queue *queue)
{
	return PAGE_ALIGN(struct_size(queue->ring, slots, queue->slot_mask + 1));
}

size_t topic_queue_get_cursor_size(const struct topic_queue *queue)
{
	return PAGE_ALIGN(struct_size(queue->cursor, releases, queue->release_mask + 1));
}

static size_t get_total_size(const struct topic_queue *queue)
{
	return topic_queue_get_ring_size(queue) + topic_queue_get_cursor_size(queue) +
	       PAGE_ALIGN(TOPIC_READ_BATCH_SIZE * sizeof(struct topic_item) +
			  (queue->tickets.capacity + 1) * sizeof(struct topic_ticket));
}

u64 topic_queue_get_bytes(const struct topic_queue_config *config)
{
	struct topic_queue queue;

	set_geometry(&queue, config);
	return get_total_size(&queue);
}

int topic_queue_init(struct topic_queue *queue, const struct topic_queue_config *config,
		     struct topic_endpoint *owner, gfp_t gfp)
{
	int ret;

	set_geometry(queue, config);
	ret = topic_pages_alloc(&queue->pages, get_total_size(queue), gfp);
	if (ret)
		return ret;

	queue->ring = queue->pages.data;
	queue->cursor = (void *)queue->ring + topic_queue_get_ring_size(queue);
	queue->read_batch = (void *)queue->cursor + topic_queue_get_cursor_size(queue);
	queue->tickets.table = (struct topic_ticket *)(queue->read_batch + TOPIC_READ_BATCH_SIZE);
	queue->owner = owner;
	queue->armed = !(config->flags & TOPIC_SUB_ONE_SHOT);
	queue->head = FIRST_POSITION;
	queue->tail = FIRST_POSITION;
	queue->claim = FIRST_POSITION;
	queue->accepted = FIRST_POSITION;
	queue->ring->head = FIRST_POSITION;
	queue->ring->tail = FIRST_POSITION;
	queue->ring->accepted = FIRST_POSITION;
	queue->cursor->tail = FIRST_POSITION;
	return 0;
}

/* Accepts a zeroed @queue. */
void topic_queue_exit(struct topic_queue *queue)
{
	topic_pages_free(&queue->pages);
}

static void update_fast_path_limit(struct topic_queue *queue)
{
	bool allowed = queue->delivery_enabled && !(queue->config.flags & TOPIC_SUB_ONE_SHOT);

	topic_queue_assert_locked(queue);
	queue->fast_path_limit = allowed ? queue->peak : 0;
}

void topic_queue_set_delivery(struct topic_queue *queue, bool enabled, bool armed)
{
	queue->delivery_enabled = enabled;
	queue->armed = armed;
	update_fast_path_limit(queue);
}

/* @peak is at most the queue's depth. */
void topic_queue_raise_peak(struct topic_queue *queue, u32 peak)
{
	queue->peak = max(queue->peak, peak);
	update_fast_path_limit(queue);
}

/* Marks the oldest queued ticket as held if its message is claimed. Returns whether it was. */
static __always_inline bool hold_next_ticket(struct topic_queue *queue)
{
	if (!topic_tickets_start_before(&queue->tickets, queue->tail))
		return false;
	topic_tickets_dequeue(&queue->tickets, true);
	return true;
}

/* Returns whether it is done. It also stops at an invalid release, which it discards. */
static __always_inline bool reap_releases(struct topic_queue *queue, int *budget)
{
	struct topic_tickets *tickets = &queue->tickets;
	u32 *release, number;

	for (; *budget > 0; --*budget) {
		release = &queue->cursor->releases[queue->release_next & queue->release_mask];
		/* Pairs with the reader's release: it has claimed and read the message. */
		number = smp_load_acquire(release);
		if (!number)
			return true;
		/* Entry 0 of the table is never held. */
		number = number > tickets->created_count ? 0 : number;
		number = array_index_nospec(number, tickets->created_count + 1);

		if (tickets->table[number].next != TOPIC_TICKET_HELD) {
			if (hold_next_ticket(queue))
				continue;
			/* The claim may be newer than the one that was read. */
			topic_queue_reap_claim(queue);
			if (hold_next_ticket(queue))
				continue;
			number = 0;
		}
		WRITE_ONCE(*release, 0);
		queue->release_next++;
		if (!number)
			return true;
		topic_tickets_free(tickets, number);
	}
	return false;
}

/* The part of topic_queue_reap() that takes a step for each ticket. */
bool topic_queue_reap_tickets(struct topic_queue *queue, int *budget)
{
	int steps = *budget;
	bool done;

	topic_queue_assert_locked(queue);
	/* Usually the next release is of this ticket. */
	steps -= hold_next_ticket(queue);
	done = reap_releases(queue, &steps);
	while (steps > 0 && hold_next_ticket(queue))
		steps--;
	*budget = steps;
	if (queue->tickets.first_evicted)
		topic_tickets_free_evicted(&queue->tickets, budget);
	return done && *budget > 0;
}

void topic_queue_begin_turn(struct topic_queue *queue)
{
	WRITE_ONCE(queue->ring->turn, ++queue->turn);
	/* Pairs with the reader's barrier between writing its cursor and reading the turn. */
	smp_mb();
	topic_queue_reap_within(queue, TOPIC_REAP_BUDGET);
}

void topic_queue_end_turn(struct topic_queue *queue)
{
	topic_queue_assert_locked(queue);
	WRITE_ONCE(queue->ring->tail, queue->tail);
	WRITE_ONCE(queue->ring->accepted, queue->accepted);
	/* Pairs with the reader's acquire of the turn. */
	smp_store_release(&queue->ring->turn, ++queue->turn);
}

/* For a queue that may have gained free space. Returns whether to wake the publishers. */
bool topic_queue_unblock(struct topic_queue *queue)
{
	topic_queue_assert_locked(queue);
	if (!queue->blocked)
		return false;
	queue->blocked = false;
	queue->last_skipper_id = 0;
	WRITE_ONCE(queue->ring->blocked, 0);
	return true;
}

static u32 take_messages(struct topic_queue *queue, size_t room)
{
	u32 count, limit = min_t(u32, topic_queue_get_length(queue), TOPIC_READ_BATCH_SIZE);
	bool by_reference = queue->config.flags & TOPIC_SUB_BY_REFERENCE;

	for (count = 0; count < limit; count++) {
		const struct topic_slot *slot = topic_queue_get_slot(queue, queue->tail + count);
		struct topic_item *item = &queue->read_batch[count];

		if (check_sub_overflow(room, topic_get_record_size(queue, &slot->record), &room))
			break;
		item->slot = *slot;
		item->buffer = NULL;
		if (!slot->record.ticket)
			continue;

		/* The reader must not be able to free a buffer that the kernel copies from. */
		topic_tickets_dequeue(&queue->tickets, by_reference);
		if (!by_reference)
			item->buffer = queue->tickets.table[slot->record.ticket].buffer;
	}
	if (count)
		topic_queue_advance(queue, queue->tail + count);
	return count;
}

/*
 * Fills the empty read batch with the oldest messages whose records fit in @room bytes. Returns how
 * many, or -EBUSY if claims are left to reap first.
 */
int topic_queue_fill_read_batch(struct topic_queue *queue, size_t room)
{
	int ret = -EBUSY;

	topic_queue_begin_turn(queue);
	if (!topic_tickets_start_before(&queue->tickets, queue->tail)) {
		ret = take_messages(queue, room);
		queue->read_batch_next = 0;
		WRITE_ONCE(queue->read_batch_count, ret);
	}
	topic_queue_end_turn(queue);
	return ret;
}

/* Untrusted counters from the cursor, which are used only in the status. */
static u32 count_held_copies(const struct topic_queue *queue)
{
	/* Pairs with the reader's release, so that no more are released than taken. */
	u32 released = smp_load_acquire(&queue->cursor->copies_released);
	u32 count = READ_ONCE(queue->cursor->copies_taken) - released;

	return count <= queue->config.max_held ? count : 0;
}

void topic_queue_get_status(struct topic_queue *queue, struct topic_status *status)
{
	u32 batch_count = READ_ONCE(queue->read_batch_count);

	topic_queue_assert_locked(queue);
	status->offered = queue->offered;
	status->received = queue->taken - batch_count;
	status->queued = topic_queue_get_length(queue) + batch_count;
	status->rejected = queue->rejected;
	if (queue->config.policy == TOPIC_POLICY_KEEP_LATEST)
		status->overwritten = queue->evicted;
	else
		status->dropped = queue->evicted;
	status->last_activity_ns = queue->last_taken_ns;
	if (topic_queue_get_length(queue))
		status->oldest_queued_ns =
			topic_queue_get_slot(queue, queue->tail)->record.publish_time_ns;
	else if (batch_count)
		status->oldest_queued_ns = queue->last_taken_ns;
	status->held =
		queue->tickets.used_count - queue->tickets.queued_count + count_held_copies(queue);
	status->pinned_bytes = queue->tickets.pinned_bytes;
	status->peak = queue->peak;
	status->slot_count = queue->slot_mask + 1;
	status->release_count = queue->release_mask + 1;
	status->full = queue->blocked && (status->queued || queue->tickets.used_count);
	status->queue = queue->config;
	if (queue->payer && queue->payer->limited && status->pinned_bytes)
		status->queue.max_bytes = status->pinned_bytes;
	else if (!queue->config.max_bytes || queue->config.max_bytes == TOPIC_FAIR_SHARE ||
		 (queue->payer && queue->config.flags & TOPIC_SUB_WEAK))
		status->queue.max_bytes = queue->max_bytes;
}
