// SPDX-License-Identifier: GPL-2.0
/* Takes messages from a queue in the kernel, for read() and for drivers. */
#include "reap.h"
#include "receive.h"

/* The result of reading an empty queue. */
static int get_empty_result(const struct topic_subscriber *sub)
{
	switch (sub->ep.state) {
	case TOPIC_STATE_CLOSED:
	case TOPIC_STATE_SHUT_DOWN:
		return 0;
	case TOPIC_STATE_DETACHED:
		return -ESTALE;
	default:
		return -EAGAIN;
	}
}

/* Drops the entry lock after @sub may have freed queue space, or has @unblocked its group. */
static void unlock_and_unblock(struct topic_subscriber *sub, bool unblocked)
	__releases(&sub->ep.entry->lock)
{
	unblocked |= topic_queue_unblock(&sub->queue);
	spin_unlock(&sub->ep.entry->lock);
	if (unblocked)
		topic_wake_publishers(sub->ep.entry);
}

/* Marks the last refusal as reported, and returns its error. */
static int acknowledge_refusal(struct topic_subscriber *sub)
{
	lockdep_assert_held(&sub->ep.entry->lock);
	sub->refusal_pending = false;
	topic_subscriber_set_ring_state(sub, sub->ep.state);
	return -(int)sub->refusal.error;
}

/* @refusal may be NULL. Its contract has the ids of the initial user namespace. */
void topic_subscriber_take_refusal(struct topic_subscriber *sub, struct topic_refusal *refusal)
{
	spin_lock(&sub->ep.entry->lock);
	if (refusal)
		*refusal = sub->refusal;
	acknowledge_refusal(sub);
	spin_unlock(&sub->ep.entry->lock);
}

/* Implements TOPIC_IOC_TAKE, without waiting. */
int topic_subscriber_take_from_group(struct topic_subscriber *sub)
{
	bool unblocked = false;
	int ret;

	topic_subscriber_lock_exact(sub);
	ret = topic_member_take(sub, SIZE_MAX, &unblocked);
	unlock_and_unblock(sub, unblocked);
	return ret;
}

static int fill_read_batch(struct topic_subscriber *sub, size_t room, bool is_first,
			   bool *unblocked)
{
	struct topic_queue *queue = &sub->queue;
	int ret;

	/* A read that has returned messages cannot also report the refusal. */
	if (unlikely(sub->refusal_pending))
		return is_first ? acknowledge_refusal(sub) : -EAGAIN;
	if (unlikely(sub->membership)) {
		ret = topic_queue_reap_within(queue, TOPIC_REAP_BUDGET) ?
			      topic_member_take(sub, room, unblocked) :
			      -EBUSY;
		if (ret < 0)
			return ret;
	}
	return topic_queue_fill_read_batch(queue, room) ?:
		       topic_queue_get_length(queue)	? -EMSGSIZE :
							  get_empty_result(sub);
}

/*
 * Returns 1 if the read batch starts with a record of at most @room bytes, or read()'s result.
 * @is_first is false if the caller would discard an error.
 */
int topic_subscriber_fill_read_batch(struct topic_subscriber *sub, size_t room, bool is_first)
{
	struct topic_queue *queue = &sub->queue;
	bool unblocked = false;
	int ret;

	lockdep_assert_held(&sub->read_lock);
	if (queue->read_batch_count) {
		const struct topic_item *item = &queue->read_batch[queue->read_batch_next];

		return topic_get_record_size(queue, &item->slot.record) <= room ? 1 : -EMSGSIZE;
	}

	do {
		spin_lock(&sub->ep.entry->lock);
		topic_flush(sub->ep.entry);
		ret = fill_read_batch(sub, room, is_first, &unblocked);
		unlock_and_unblock(sub, unblocked);
		if (ret == -EBUSY)
			cond_resched();
	} while (ret == -EBUSY);
	return min(ret, 1);
}

/* The first message of the read batch has been received. */
void topic_subscriber_advance_read_batch(struct topic_subscriber *sub)
{
	struct topic_queue *queue = &sub->queue;
	struct topic_item *item = &queue->read_batch[queue->read_batch_next++];

	if (item->buffer) {
		spin_lock(&sub->ep.entry->lock);
		if (queue->blocked)
			topic_flush(sub->ep.entry);
		topic_tickets_free(&queue->tickets, item->slot.record.ticket);
		unlock_and_unblock(sub, false);
	}
	WRITE_ONCE(queue->read_batch_count, queue->read_batch_count - 1);
}

void topic_subscriber_sync(struct topic_subscriber *sub)
{
	topic_subscriber_lock_exact(sub);
	/* The turn shows the reader which of its claims was the last to be accepted. */
	if (topic_queue_evicts(&sub->queue)) {
		topic_queue_begin_turn(&sub->queue);
		topic_queue_end_turn(&sub->queue);
	}
	unlock_and_unblock(sub, false);
}
