/* SPDX-License-Identifier: MIT */
#ifndef TD_MESSAGE_H
#define TD_MESSAGE_H

#include <string.h>

#include "atomic.h"
#include "subscriber_state.h"

/* Returns the slot for the next message, or NULL if out of memory. */
struct td_message_slot *td_get_free_slot(struct topicdev_subscriber *subscriber);
void td_free_slots(struct topicdev_subscriber *subscriber);

/* Frees the copies of planes in the slots that have no message. */
void td_free_frame_copies(struct topicdev_subscriber *subscriber);

int td_fail_max_held(void);

/* Both check max_held. The first maps a payload in the pool, and the second allocates slot->copy. */
int td_map_payload(struct topicdev_subscriber *subscriber, struct td_message_slot *slot);
int td_prepare_copy(struct topicdev_subscriber *subscriber, struct td_message_slot *slot);

/* Converts a record from read() to a message. After a failure, retry with the same record. */
int td_receive_record(struct topicdev_subscriber *subscriber, const struct topic_record *record,
		      size_t size, const struct topicdev_message **message);

static __always_inline bool td_can_hold_message(const struct topicdev_subscriber *subscriber)
{
	const struct topic_cursor *cursor = subscriber->cursor;
	uint32_t taken = subscriber->tickets_taken + cursor->copies_taken;

	return taken - load_relaxed(&subscriber->tickets_released) -
		       load_relaxed(&cursor->copies_released) <
	       subscriber->max_held;
}

/* Leaves the record's ordinal in slot->public.lost, for td_finish_receive() to convert. */
static __always_inline void td_copy_record(struct td_message_slot *slot,
					   const struct topic_record *record, size_t payload_size)
{
	memcpy((char *)slot + offsetof(struct topicdev_message, sequence), record,
	       offsetof(struct topic_record, size));
	slot->public.size = record->size;
	memcpy(slot->payload, record + 1, payload_size);
}

static __always_inline const struct topicdev_message *
td_finish_receive(struct topicdev_subscriber *subscriber, struct td_message_slot *slot,
		  uint32_t ticket)
{
	struct topicdev_message *message = &slot->public;
	uint64_t ordinal = message->lost;

	message->lost = ordinal - subscriber->next_ordinal;
	subscriber->next_ordinal = ordinal + 1;
	message->in_pool = ticket;
	if (ticket) {
		slot->ticket = ticket;
		subscriber->tickets_taken++;
	} else {
		message->data = slot->payload;
	}
	slot->busy = true;
	return message;
}

#endif
