// SPDX-License-Identifier: GPL-2.0
/*
 * A message in the pool comes with a ticket. Only the kernel knows what each ticket refers to, so a
 * forged release can free only a buffer that the reader holds.
 */
#include "ticket.h"

/* Moves the whole queued list to the evicted list. */
void topic_tickets_evict_all(struct topic_tickets *tickets)
{
	if (!tickets->queued_count)
		return;
	tickets->table[tickets->last_queued].next = tickets->first_evicted;
	tickets->first_evicted = tickets->first_queued;
	tickets->used_count -= tickets->queued_count;
	tickets->pinned_bytes -= tickets->queued_bytes;
	tickets->first_queued = 0;
	tickets->queued_count = 0;
	tickets->queued_bytes = 0;
}

/* Frees a ticket for every two steps of @budget. Returns whether none is left. */
bool topic_tickets_free_evicted(struct topic_tickets *tickets, int *budget)
{
	u32 number;

	for (; tickets->first_evicted && *budget > 0; *budget -= 2) {
		number = tickets->first_evicted;
		tickets->first_evicted = tickets->table[number].next;
		__topic_tickets_recycle(tickets, number);
	}
	return !tickets->first_evicted;
}

/*
 * Drops the references to an ended topic's buffers, or at the queue's own end to any. If the reader
 * has them @still_mapped, they stay out of use until the pool is freed. The evicted list is empty.
 */
void topic_tickets_leave_pool(struct topic_tickets *tickets, struct topic_entry *entry,
			      bool still_mapped)
{
	struct topic_buffer *buffer;
	bool pins_more = true;
	u32 number;

	for (number = 1; pins_more && number <= tickets->created_count; number++) {
		spin_lock(&entry->lock);
		buffer = tickets->table[number].buffer;
		tickets->table[number].buffer = NULL;
		if (buffer) {
			tickets->pinned_bytes -= topic_buffer_get_cost_bin(buffer)->size;
			tickets->bin_counts[topic_buffer_get_cost_bin(buffer)->index]--;
			if (!still_mapped)
				topic_buffer_put(buffer);
		}
		pins_more = tickets->pinned_bytes;
		spin_unlock(&entry->lock);
		cond_resched();
	}
}
