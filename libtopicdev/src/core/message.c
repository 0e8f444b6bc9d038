// SPDX-License-Identifier: MIT
/* Storage and release of received messages. */
#include <errno.h>
#include <stdlib.h>
#include <sys/single_threaded.h>

#include "base/error.h"
#include "held_frame.h"
#include "message.h"
#include "queue.h"

/* td_copy_record() copies these members with one memcpy(). */
#define HAS_SAME_OFFSET(field, record_field)                                                       \
	(offsetof(struct topicdev_message, field) - offsetof(struct topicdev_message, sequence) == \
	 offsetof(struct topic_record, record_field))
_Static_assert(HAS_SAME_OFFSET(lost, ordinal) &&
		       HAS_SAME_OFFSET(publish_time_ns, publish_time_ns) &&
		       HAS_SAME_OFFSET(source_time_ns, source_time_ns) &&
		       HAS_SAME_OFFSET(publisher, publisher),
	       "the layouts of a message and a record must match");

struct td_message_slot *td_get_free_slot(struct topicdev_subscriber *subscriber)
{
	struct td_message_slot *slot = subscriber->slot, *busy_slot;

	/* These pair with topicdev_release(). */
	if (!load_acquire(&slot->busy))
		return slot;
	slot = slot->next;
	if (load_acquire(&slot->busy)) {
		/* Insert after the busy slot, so that later searches advance through the list. */
		busy_slot = slot;
		slot = calloc(1, sizeof(*slot));
		if (!slot)
			return NULL;
		slot->subscriber = subscriber;
		slot->next = busy_slot->next;
		busy_slot->next = slot;
	}
	subscriber->slot = slot;
	return slot;
}

void td_free_slots(struct topicdev_subscriber *subscriber)
{
	struct td_message_slot *slot = subscriber->slot->next, *next;

	subscriber->slot->next = NULL;
	for (; slot; slot = next) {
		next = slot->next;
		td_close_frame(slot);
		td_free_frame_copy(slot);
		free(slot->copy);
		free(slot->converted);
		free(slot);
	}
}

void td_free_frame_copies(struct topicdev_subscriber *subscriber)
{
	struct td_message_slot *slot = subscriber->slot;

	do {
		if (!load_acquire(&slot->busy))
			td_free_frame_copy(slot);
		slot = slot->next;
	} while (slot != subscriber->slot);
}

int td_fail_max_held(void)
{
	return td_fail_const(ENOBUFS, "the subscriber holds max_held messages: release one first");
}

int td_map_payload(struct topicdev_subscriber *subscriber, struct td_message_slot *slot)
{
	uint64_t offset = slot->reference.offset;
	size_t size = slot->reference.plane_count ?
			      TOPIC_FRAME_OFFSET + sizeof(struct topic_frame) :
			      slot->public.size;
	int ret;

	if (!td_can_hold_message(subscriber))
		return td_fail_max_held();
	ret = td_pool_extend_mapping(&subscriber->pool, subscriber->handle.fd, offset + size);
	slot->public.data = td_pool_find(&subscriber->pool, offset, size);
	return ret;
}

/* A copy counts towards max_held, so that the limit is the same for both delivery paths. */
int td_prepare_copy(struct topicdev_subscriber *subscriber, struct td_message_slot *slot)
{
	if (!td_can_hold_message(subscriber))
		return td_fail_max_held();
	slot->copy = slot->copy ?: aligned_alloc(64, TOPIC_SUBMISSION_MAX_SIZE);
	return slot->copy ? 0 : td_fail_no_memory();
}

int td_receive_record(struct topicdev_subscriber *subscriber, const struct topic_record *record,
		      size_t size, const struct topicdev_message **message)
{
	struct td_message_slot *slot = td_get_free_slot(subscriber);
	int ret;

	if (!slot)
		return td_fail_no_memory();
	if (td_handle_is_inherited(&subscriber->handle))
		return td_fail_inherited();
	td_copy_record(slot, record, size - sizeof(*record));
	ret = record->ticket ? td_map_payload(subscriber, slot) : 0;
	if (!ret)
		*message = td_finish_receive(subscriber, slot, record->ticket);
	return ret;
}

static __attribute__((noinline)) void return_ticket(struct topicdev_subscriber *subscriber,
						    uint32_t ticket)
{
	uint32_t *releases = subscriber->cursor->releases, index, mask = subscriber->release_mask;

	/* The release ring has an entry for every ticket, so this entry is free. */
	index = __atomic_fetch_add(&subscriber->tickets_released, 1, __ATOMIC_ACQ_REL);
	/*
	 * Pairs with the kernel's acquire of the release, after which the buffer may be reused, and
	 * with its barrier between setting the blocked flag and checking for free space.
	 */
	store_seq_cst(&releases[index & mask], ticket);

	/*
	 * A publish processes at most TOPIC_RELEASE_BATCH releases. With more than that outstanding,
	 * it could wrongly find the queue full.
	 */
	if (load_seq_cst(&subscriber->ring->blocked) ||
	    (mask >= TOPIC_RELEASE_BATCH &&
	     load_relaxed(&releases[(index - TOPIC_RELEASE_BATCH) & mask])))
		td_queue_sync(subscriber);
}

/* Pairs with the kernel's acquire in TOPIC_IOC_STATUS. */
static void count_copy_released(struct topic_cursor *cursor)
{
	if (__libc_single_threaded)
		store_release(&cursor->copies_released, cursor->copies_released + 1);
	else
		__atomic_fetch_add(&cursor->copies_released, 1, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) void release_frame(struct td_message_slot *slot)
{
	struct topicdev_subscriber *subscriber = slot->subscriber;
	uint32_t ticket = slot->ticket;

	/* CPU access must end before the publisher can reuse the buffers. */
	td_close_frame(slot);
	store_release(&slot->busy, false);
	if (td_handle_is_inherited(&subscriber->handle))
		return;
	return_ticket(subscriber, ticket);
	/* Pairs with the kernel's barrier between setting this flag and reading the releases. */
	if (load_seq_cst(&subscriber->ring->frame_waiter))
		td_queue_sync(subscriber);
}

void topicdev_release(const struct topicdev_message *message)
{
	struct td_message_slot *slot = (struct td_message_slot *)message;
	struct topicdev_subscriber *subscriber;
	uint32_t ticket;

	if (!message)
		return;
	if (!message->in_pool) {
		store_release(&slot->busy, false);
		return;
	}
	if (unlikely(slot->busy != true)) {
		if (slot->busy)
			release_frame(slot);
		return;
	}

	subscriber = slot->subscriber;
	ticket = slot->ticket;
	store_release(&slot->busy, false);
	if (td_handle_is_inherited(&subscriber->handle))
		return;
	if (ticket)
		return_ticket(subscriber, ticket);
	else
		count_copy_released(subscriber->cursor);
}
