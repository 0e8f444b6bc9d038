// SPDX-License-Identifier: GPL-2.0
/*
 * Grants a publisher credit: the right to publish a number of messages through the submission ring,
 * with a result that is known in advance. There is none while a subscriber waits for a wake-up.
 */
#include "abi.h"
#include "credit.h"
#include "fd.h"
#include "policy.h"
#include "pool_alloc.h"
#include "reap.h"
#include "submission.h"

/* The most slots that one flush may have to fill, which bounds its hold of the entry lock. */
#define MAX_FLUSH_DELIVERIES 2048

/**
 * struct request - one request for credit; entry lock
 * @pub: the requester
 * @pool: the topic's
 * @credit: the grantable credit, which each queue may lower
 * @bin: of the next message; NULL if that travels in a slot
 * @bin_count: how many size classes above 0 have credit
 * @reader_count: queues that will take the entries
 */
struct request {
	struct topic_publisher *pub;
	struct topic_pool *pool;
	struct topic_credit *credit;
	struct topic_bin *bin;
	u32 bin_count;
	u32 reader_count;
};

/* Over the size classes above 0 that still have credit. */
#define for_each_credited_class(class, request)                                   \
	for (class = find_credited_class(request, 1); class < TOPIC_SIZE_CLASSES; \
	     class = find_credited_class(request, class + 1))

static unsigned int find_credited_class(const struct request *request, unsigned int class)
{
	if (!request->bin_count)
		return TOPIC_SIZE_CLASSES;
	while (class < TOPIC_SIZE_CLASSES && !request->credit->class_counts[class])
		class++;
	return class;
}

static struct topic_bin *get_class_bin(const struct request *request, unsigned int class)
{
	return &request->pool->bins[class - 1];
}

/* An epoll stays on the wait queue, but needs no wake-up until it has polled again. */
static bool needs_wake_up(struct topic_endpoint *ep)
{
	/* Pairs with topic_endpoint_begin_poll(): a waiter that is counted is on the wait queue. */
	long poll_count = atomic_long_read_acquire(&ep->poll_count);

	/* The acquire makes this safe without the wait queue's lock. */
	return poll_count != READ_ONCE(ep->poll_count_at_wake) && waitqueue_active(&ep->wait);
}

static enum topic_grant_mode choose_mode(const struct request *request, struct topic_queue *queue)
{
	const struct topic_bin *bin = request->bin;

	if (!queue->delivery_enabled || !queue->armed)
		return TOPIC_GRANT_NONE;
	topic_queue_reap_within(queue, TOPIC_REAP_BUDGET);
	if (topic_publisher_waits_for(request->pub, queue))
		return topic_queue_check_room(queue, bin) ? TOPIC_GRANT_ACCEPT : TOPIC_GRANT_REJECT;
	if (topic_queue_evicts(queue) && (!bin || topic_queue_can_pin(queue, bin, true)))
		return TOPIC_GRANT_POLICY;
	if (!topic_queue_check_room(queue, bin))
		return TOPIC_GRANT_REJECT;
	return queue->owner->passive || topic_queue_evicts(queue) ? TOPIC_GRANT_POLICY :
								    TOPIC_GRANT_ACCEPT;
}

/* Leaves credit only for the messages that @queue would handle according to @mode. */
static void lower_credit(struct request *request, struct topic_queue *queue,
			 enum topic_grant_mode mode)
{
	u32 room = queue->config.depth - topic_queue_get_length(queue);
	struct topic_credit *credit = request->credit;
	bool evicts = topic_queue_evicts(queue);
	struct topic_bin *bin;
	unsigned int class;
	u32 *count;

	if (mode == TOPIC_GRANT_ACCEPT)
		credit->count = min(credit->count, room);
	if (mode == TOPIC_GRANT_REJECT) {
		if (!room && !evicts)
			return;
		credit->class_counts[0] = 0;
	}

	for_each_credited_class(class, request) {
		bin = get_class_bin(request, class);
		count = &credit->class_counts[class];
		if (mode == TOPIC_GRANT_ACCEPT)
			*count = min(*count,
				     topic_queue_count_pinnable(queue, bin, request->bin_count));
		else if (mode == TOPIC_GRANT_REJECT && topic_queue_can_pin(queue, bin, evicts))
			*count = 0;
		else if (mode == TOPIC_GRANT_POLICY && evicts &&
			 !topic_queue_can_pin(queue, bin, true))
			*count = 0;
	}
}

/* Chooses each queue's mode, and lowers the credit accordingly. */
static int assess_queues(struct request *request)
{
	struct topic_result *result = &request->credit->result;
	struct topic_subscriber *sub;
	enum topic_grant_mode mode;

	for_each_subscriber(sub, request->pool->entry) {
		struct topic_queue *queue = &sub->queue;

		mode = choose_mode(request, queue);
		queue->next_grant_mode = mode;
		if (mode == TOPIC_GRANT_NONE)
			continue;
		if (queue->config.flags & TOPIC_SUB_ONE_SHOT)
			return -EAGAIN;
		if (mode == TOPIC_GRANT_REJECT ? topic_publisher_waits_for(request->pub, queue) :
						 needs_wake_up(&sub->ep))
			return -EAGAIN;

		lower_credit(request, queue, mode);
		request->reader_count += mode != TOPIC_GRANT_REJECT;
		if (!sub->ep.passive)
			*(mode == TOPIC_GRANT_REJECT ? &result->rejected : &result->delivered) += 1;
	}
	return 0;
}

/* Whether a queue that takes no credit could run out of bytes before it runs out of depth. */
static bool may_run_out_of_bytes(const struct request *request, const struct topic_queue *queue)
{
	const struct topic_tickets *tickets = &queue->tickets;
	u64 bytes = tickets->pinned_bytes;
	unsigned int class;

	for_each_credited_class(class, request)
		bytes += min(request->credit->class_counts[class], queue->config.depth) *
			 get_class_bin(request, class)->size;
	if (bytes == tickets->pinned_bytes)
		return false;
	if (queue->payer->limited ||
	    tickets->used_count - tickets->queued_count > queue->config.max_held ||
	    (queue->owner->weak && topic_pool_get_overcommit(request->pool)))
		return true;
	return min(bytes, (u64)tickets->capacity * request->pool->max_bin->size) > queue->max_bytes;
}

/* Fills the ring's &struct topic_pending for the reader. Needs a turn. */
static void describe_pending(const struct request *request, struct topic_queue *queue)
{
	const struct topic_publisher *pub = request->pub;
	struct topic_pending *pending = &queue->ring->pending;
	const struct topic *topic = pub->ep.topic;
	u32 claim_base = pending->claim_base + TOPIC_SUBMISSION_ENTRIES;
	u32 depth = queue->config.depth;

	/* The claims have wrapped round to one that a stalled reader left in its cursor. */
	if (READ_ONCE(queue->cursor->pending_claim) - claim_base - 1 < TOPIC_SUBMISSION_ENTRIES)
		claim_base += TOPIC_SUBMISSION_ENTRIES;
	if (queue->grant_mode == TOPIC_GRANT_POLICY && may_run_out_of_bytes(request, queue))
		depth = 0;

	pending->sequence = topic->sequence;
	pending->ordinal = queue->offered;
	pending->publisher = pub->ep.id;
	pending->limit = request->credit->count;
	pending->depth = depth;
	pending->min_size = topic->min_size;
	pending->max_size = min_t(u32, topic->max_size, TOPIC_SUBMISSION_MAX_SIZE);
	pending->claim_base = claim_base;
}

/* Returns false if a subscriber has begun to wait since assess_queues(). */
static bool open_queues(const struct request *request)
{
	struct topic_subscriber *sub;
	bool has_waiter = false;

	for_each_subscriber(sub, request->pool->entry) {
		struct topic_queue *queue = &sub->queue;

		WRITE_ONCE(queue->grant_mode, queue->next_grant_mode);
		if (queue->grant_mode == TOPIC_GRANT_NONE ||
		    queue->grant_mode == TOPIC_GRANT_REJECT)
			continue;
		/* Its barrier pairs with topic_endpoint_begin_poll(). */
		topic_queue_begin_turn(queue);
		has_waiter |= needs_wake_up(&sub->ep);
		describe_pending(request, queue);
		topic_queue_end_turn(queue);
	}
	return !has_waiter;
}

static int open_grant(const struct request *request)
{
	struct topic_publisher *pub = request->pub;
	struct topic_grant *grant = request->pool->grant;
	struct topic_submission *submission = grant->pages.data;

	grant->owner = pub;
	grant->closed = false;
	grant->limit = request->credit->count;
	memcpy(grant->class_counts, request->credit->class_counts, sizeof(grant->class_counts));
	/* Pairs with the reader's acquire of the count: a reader that sees this sees the flush. */
	smp_store_release(&submission->head.word, 0);
	pub->ep.entry->grant = grant;

	if (open_queues(request))
		return 0;
	topic_flush(pub->ep.entry);
	return -EAGAIN;
}

/* Starts from the most that the size classes in recent use could be granted. */
static void init_credit(struct request *request, const struct topic *topic)
{
	struct topic_credit *credit = request->credit;
	unsigned int class;

	*credit = (struct topic_credit){ .size = credit->size,
					 .count = TOPIC_SUBMISSION_ENTRIES,
					 .result.sequence = topic->sequence,
					 .class_counts[0] = TOPIC_SUBMISSION_ENTRIES };
	for (class = 1; class < TOPIC_SIZE_CLASSES; class++) {
		struct topic_bin *bin = get_class_bin(request, class);

		if (bin == request->bin || bin->credit_count) {
			credit->class_counts[class] =
				min_t(u32, TOPIC_SUBMISSION_SIZE >> (class + 6), credit->count);
			request->bin_count++;
		}
	}
}

/* Lowers the credit to the free buffers. Returns a bin that should grow first, if there is one. */
static struct topic_bin *reserve_buffers(struct request *request, bool needs_copies)
{
	struct topic_bin *bin, *short_bin = NULL;
	unsigned int class;
	u32 *count;

	for_each_credited_class(class, request) {
		bin = get_class_bin(request, class);
		count = &request->credit->class_counts[class];
		bin->credit_count = max(bin->credit_count, *count);
		if (!needs_copies)
			continue;
		if (bin->free_count < *count && (!short_bin || bin == request->bin))
			short_bin = bin;
		*count = min(*count, bin->free_count);
	}
	return short_bin;
}

/* If @short_bin is not NULL, it may be set in place of granting, to have that bin grown. */
static int try_grant(struct topic_publisher *pub, struct topic_credit *credit,
		     struct topic_bin **short_bin)
{
	unsigned int class = topic_get_size_class(credit->size);
	struct request request = { .pub = pub, .pool = pub->ep.pool, .credit = credit };
	struct topic_grant *grant = request.pool->grant;
	struct topic_bin *bin;
	int ret = topic_publisher_get_error(pub);

	if (ret)
		return ret;
	if (grant && grant->owner && grant->owner != pub)
		return -EBUSY;
	/* Entries would have the real publish time. */
	if (unlikely(pub->ep.topic->blocker_count) && pub->ep.session)
		return -EAGAIN;
	topic_flush(pub->ep.entry);

	request.bin = class ? get_class_bin(&request, class) : NULL;
	init_credit(&request, pub->ep.topic);
	ret = assess_queues(&request);
	if (ret)
		return ret;
	credit->count = min(credit->count, MAX_FLUSH_DELIVERIES / (request.reader_count ?: 1));
	if (!credit->count || !credit->class_counts[class])
		return -EAGAIN;
	if (!grant)
		return -ENXIO;

	grant->renewed = true;
	bin = reserve_buffers(&request, request.reader_count || pub->history);
	/* A publisher that is real-time, or has populated the bin, expects no allocation. */
	if (bin && short_bin && !bin->populated_count && !topic_current_is_realtime()) {
		*short_bin = bin;
		return -EAGAIN;
	}
	return credit->class_counts[class] ? open_grant(&request) : -EAGAIN;
}

static int grant_credit(struct topic_publisher *pub, struct topic_credit *credit)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic_bin *short_bin = NULL;
	int ret;

	spin_lock(&entry->lock);
	ret = try_grant(pub, credit, &short_bin);
	spin_unlock(&entry->lock);
	if (!short_bin)
		return ret;

	topic_pool_fill_credit(pub->ep.pool, short_bin);
	spin_lock(&entry->lock);
	ret = try_grant(pub, credit, NULL);
	spin_unlock(&entry->lock);
	return ret;
}

/* A tracepoint should fire for each message, and publish times are on the host's clock. */
static bool needs_system_calls(void)
{
	return trace_topic_publish_enabled() || trace_topic_deliver_enabled() ||
	       trace_topic_drop_enabled() || trace_topic_receive_enabled() ||
	       topic_get_time_offset();
}

long topic_credit_ioctl(struct topic_publisher *pub, void __user *argp, size_t size)
{
	const struct topic *topic = pub->ep.topic;
	struct topic_credit credit;
	int ret = topic_copy_in(&credit, sizeof(credit), argp, size);

	if (ret || credit.reserved)
		return ret ?: -EINVAL;
	if (!topic_size_is_legal(topic, credit.size) || credit.size > TOPIC_SUBMISSION_MAX_SIZE)
		return -EMSGSIZE;
	/* A publisher checks sizes against the contract, which does not show max_size's default. */
	if (topic->contract.alignment > TOPIC_RECORD_ALIGN ||
	    (!topic->contract.max_size && topic->max_size < TOPIC_SUBMISSION_MAX_SIZE))
		return -EOPNOTSUPP;
	if (needs_system_calls())
		return -EAGAIN;
	/* If the copy to user space fails, the next flush revokes the credit. */
	return grant_credit(pub, &credit) ?: topic_copy_out(argp, size, &credit, sizeof(credit));
}

/* For a publisher that has left its topic, and that no thread can write the ring for any more. */
void topic_release_submission(struct topic_publisher *pub)
{
	struct topic_pool *pool = pub->ep.pool;

	if (!pool)
		return;
	spin_lock(&pool->entry->lock);
	if (pool->grant && pool->grant->owner == pub)
		pool->grant->owner = NULL;
	spin_unlock(&pool->entry->lock);
}
