/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_TICKET_H
#define TOPIC_TICKET_H

#include "pool.h"

/* As &topic_ticket.next: the reader has the message, and may release it. */
#define TOPIC_TICKET_HELD U32_MAX

/**
 * struct topic_ticket - one queue's reference to a pool buffer
 * @buffer: NULL if the ticket is free, or is held from an earlier topic
 * @next: the number of the next ticket in its list, 0 for none, or TOPIC_TICKET_HELD
 * @position: of its message in the ring
 */
struct topic_ticket {
	struct topic_buffer *buffer;
	u32 next;
	u32 position;
};

/**
 * struct topic_tickets - the pool buffers that a queue pins; entry lock
 * @table: indexed by ticket number, from 1
 * @capacity: the queue's depth plus its max_held
 * @used_count: queued, held, or being copied by read()
 * @queued_count: in the queued list
 * @created_count: the highest number that was ever issued
 * @first_free: the list of free tickets up to that number
 * @first_queued: the list of tickets whose messages are not known to be taken, oldest first
 * @last_queued: its end
 * @first_evicted: the list of evicted tickets that still have their buffers
 * @pinned_bytes: by the tickets of @used_count
 * @queued_bytes: by those of @queued_count
 * @bin_counts: by bin, the buffers that are referenced, by evicted tickets too
 *
 * The lists let a claim or an eviction of any length take constant time. The work for each ticket
 * is done later, within a budget.
 */
struct topic_tickets {
	struct topic_ticket *table;
	u32 capacity;
	u32 used_count;
	u32 queued_count;
	u32 created_count;
	u32 first_free;
	u32 first_queued;
	u32 last_queued;
	u32 first_evicted;
	u64 pinned_bytes;
	u64 queued_bytes;
	u32 bin_counts[TOPIC_BIN_COUNT];
};

void topic_tickets_evict_all(struct topic_tickets *tickets);
bool topic_tickets_free_evicted(struct topic_tickets *tickets, int *budget);
void topic_tickets_leave_pool(struct topic_tickets *tickets, struct topic_entry *entry,
			      bool still_mapped);

/* The caller has checked that used_count is below the capacity. */
static __always_inline u32 topic_tickets_issue(struct topic_tickets *tickets,
					       struct topic_buffer *buffer, u32 position)
{
	const struct topic_bin *bin = topic_buffer_get_cost_bin(buffer);
	int budget = 1;
	u32 number;

	if (unlikely(tickets->first_evicted))
		topic_tickets_free_evicted(tickets, &budget);
	number = tickets->first_free;
	if (number)
		tickets->first_free = tickets->table[number].next;
	else
		number = ++tickets->created_count;
	tickets->table[number] = (struct topic_ticket){ .buffer = buffer, .position = position };

	if (tickets->queued_count++)
		tickets->table[tickets->last_queued].next = number;
	else
		tickets->first_queued = number;
	tickets->last_queued = number;
	tickets->used_count++;
	tickets->pinned_bytes += bin->size;
	tickets->queued_bytes += bin->size;
	tickets->bin_counts[bin->index]++;
	buffer->refs++;
	return number;
}

/* Whether the oldest queued ticket's message lies before @position. */
static __always_inline bool topic_tickets_start_before(const struct topic_tickets *tickets,
						       u32 position)
{
	return tickets->first_queued &&
	       (s32)(tickets->table[tickets->first_queued].position - position) < 0;
}

/* Takes the oldest ticket off the queued list. The reader may release it only if it is @held. */
static __always_inline u32 topic_tickets_dequeue(struct topic_tickets *tickets, bool held)
{
	u32 number = tickets->first_queued;
	struct topic_ticket *ticket = &tickets->table[number];

	tickets->first_queued = ticket->next;
	tickets->queued_count--;
	tickets->queued_bytes -= topic_buffer_get_cost_bin(ticket->buffer)->size;
	ticket->next = held ? TOPIC_TICKET_HELD : 0;
	return number;
}

static __always_inline void __topic_tickets_recycle(struct topic_tickets *tickets, u32 number)
{
	struct topic_ticket *ticket = &tickets->table[number];
	struct topic_buffer *buffer = ticket->buffer;

	ticket->buffer = NULL;
	ticket->next = tickets->first_free;
	tickets->first_free = number;
	if (buffer) {
		tickets->bin_counts[topic_buffer_get_cost_bin(buffer)->index]--;
		topic_buffer_put(buffer);
	}
}

/* For a ticket that has been dequeued. */
static __always_inline void topic_tickets_free(struct topic_tickets *tickets, u32 number)
{
	struct topic_buffer *buffer = tickets->table[number].buffer;

	if (buffer)
		tickets->pinned_bytes -= topic_buffer_get_cost_bin(buffer)->size;
	tickets->used_count--;
	__topic_tickets_recycle(tickets, number);
}

#endif
