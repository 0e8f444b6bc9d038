// SPDX-License-Identifier: GPL-2.0
/*
 * The messages that a topic keeps for late subscribers. Each publisher writes a history of its own,
 * which outlives the publisher. A single-publisher topic has one, which its publishers take over.
 */
#include <linux/list_sort.h>
#include <linux/slab.h>

#include "history.h"
#include "params.h"
#include "policy.h"

/* The histories of departed publishers take at most this fraction of the ceiling or the quota. */
#define DEPARTED_BYTES_DIVISOR 16

struct history_item {
	struct topic_item item;
	struct list_head replay_link;
};

/**
 * struct topic_history - a ring of one publisher's last messages; entry lock
 * @link: in the topic's list, which starts with the history that was written last
 * @replay_link: in the list of histories that can add a message to the current replay
 * @replay_count: messages selected for the current replay
 * @length: of @items
 * @count: of @items that are in use
 * @next: the index of the next item to write
 * @departed: its publisher has left; both locks
 * @departed_bytes: the history's memory when @departed was set; registry lock
 * @charge: to the topic's owner
 * @items: the ring
 */
struct topic_history {
	struct list_head link;
	struct list_head replay_link;
	u32 replay_count;
	u32 length;
	u32 count;
	u32 next;
	bool departed;
	u64 departed_bytes;
	struct topic_charge charge;
	struct history_item items[];
};

/* @contract is complete, and has a history. */
struct topic_history *topic_history_alloc(const struct topic_contract *contract)
{
	struct topic_history *history;
	size_t size = struct_size(history, items, contract->history);
	int ret;

	history = kvzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!history)
		return ERR_PTR(-ENOMEM);
	history->length = contract->history;
	ret = topic_charge(&history->charge, KUIDT_INIT(contract->owner), TOPIC_RESOURCE_MEMORY,
			   size);
	if (ret) {
		kvfree(history);
		return ERR_PTR(ret);
	}
	return history;
}

/* For a history that is in no topic. Accepts NULL. */
void topic_history_free(struct topic_history *history)
{
	if (history)
		topic_uncharge(&history->charge);
	kvfree(history);
}

/* Whether the next publisher of @topic must supply a history from topic_history_alloc(). */
bool topic_needs_new_history(const struct topic *topic)
{
	return topic->contract.history &&
	       (topic->contract.multi_publisher || !topic->history_count);
}

/* Whether @history, which may be NULL, was allocated for a contract like that of @topic. */
bool topic_history_matches(const struct topic_history *history, const struct topic *topic)
{
	return history && history->length == topic->contract.history &&
	       uid_eq(history->charge.user->uid, KUIDT_INIT(topic->contract.owner));
}

/* The bytes of the pool's ceiling that are committed to each history. */
static u64 get_committed_bytes(const struct topic *topic)
{
	return topic_pool_get_history_bytes(topic->pool, topic->contract.history);
}

static void put_history_buffer(struct topic_buffer *buffer)
{
	topic_buffer_get_bin(buffer)->working_count--;
	topic_buffer_put(buffer);
}

/* For a @history that no publisher writes. */
static void remove_history(struct topic *topic, struct topic_history *history)
{
	struct topic_entry *entry = topic->pool->entry;
	u32 i;

	spin_lock(&entry->lock);
	list_del(&history->link);
	topic_pool_uncommit(topic->pool, get_committed_bytes(topic), false);
	spin_unlock(&entry->lock);
	topic->history_count--;

	for (i = 0; i < history->count; i++) {
		if (!history->items[i].item.buffer)
			continue;
		spin_lock(&entry->lock);
		put_history_buffer(history->items[i].item.buffer);
		spin_unlock(&entry->lock);
	}
	topic_history_free(history);
	cond_resched();
}

/* Returns the least recently written history of a departed publisher, or NULL, and their totals. */
static struct topic_history *find_oldest_departed(struct topic *topic, u32 *count, u64 *bytes)
{
	struct topic_history *history, *oldest = NULL;

	*count = 0;
	*bytes = 0;
	spin_lock(&topic->pool->entry->lock);
	list_for_each_entry(history, &topic->histories, link) {
		if (!history->departed)
			continue;
		oldest = history;
		*count += 1;
		*bytes += history->departed_bytes;
	}
	spin_unlock(&topic->pool->entry->lock);
	return oldest;
}

/* Removes the oldest departed histories while they exceed @max_count or, beyond one, the bytes. */
static void trim_departed(struct topic *topic, u32 max_count)
{
	u64 bytes, max_bytes = (topic->pool->ceiling ?: topic_get_quota()) / DEPARTED_BYTES_DIVISOR;
	struct topic_history *oldest;
	u32 count;

	while ((oldest = find_oldest_departed(topic, &count, &bytes)) &&
	       (count > max_count || (count > 1 && bytes > max_bytes))) {
		remove_history(topic, oldest);
		topic_pool_schedule_work(topic->pool);
	}
}

static bool try_insert(struct topic *topic, struct topic_history *history)
{
	bool committed;

	spin_lock(&topic->pool->entry->lock);
	committed = topic_pool_commit(topic->pool, get_committed_bytes(topic), false);
	if (committed)
		list_add_tail(&history->link, &topic->histories);
	spin_unlock(&topic->pool->entry->lock);
	topic->history_count += committed;
	return committed;
}

/*
 * Returns the history for a new publisher of @topic, NULL if the topic keeps none, or -ENOSPC if it
 * does not fit under the ceiling. Takes *@spare if topic_needs_new_history().
 */
struct topic_history *topic_history_open(struct topic *topic, struct topic_history **spare)
{
	struct topic_history *history = *spare;
	u32 departed_count;
	u64 bytes;

	lockdep_assert_held(&topic_registry_lock);
	if (!topic_needs_new_history(topic))
		return list_first_entry_or_null(&topic->histories, struct topic_history, link);

	/* A publisher that is running has precedence over those that have left. */
	while (!try_insert(topic, history)) {
		if (!find_oldest_departed(topic, &departed_count, &bytes))
			return ERR_PTR(-ENOSPC);
		trim_departed(topic, departed_count - 1);
	}
	*spare = NULL;
	return history;
}

/* For the @history, or NULL, of a publisher that has been detached from the live @topic. */
void topic_history_close(struct topic *topic, struct topic_history *history)
{
	u64 bytes = 0;
	u32 i;

	lockdep_assert_held(&topic_registry_lock);
	if (!history || !topic->contract.multi_publisher)
		return;
	for (i = 0; i < history->count; i++)
		if (history->items[i].item.buffer)
			bytes += topic_buffer_get_bin(history->items[i].item.buffer)->size;
	history->departed_bytes =
		topic->pool->ceiling ? get_committed_bytes(topic) : bytes + history->charge.bytes;

	spin_lock(&topic->pool->entry->lock);
	history->departed = true;
	spin_unlock(&topic->pool->entry->lock);
	trim_departed(topic, TOPIC_MAX_DEPARTED_HISTORIES);
}

/* For a topic that has no publisher left. */
void topic_history_clear(struct topic *topic)
{
	struct topic_history *history, *next;

	lockdep_assert_held(&topic_registry_lock);
	list_for_each_entry_safe(history, next, &topic->histories, link)
		remove_history(topic, history);
}

void topic_history_add(struct topic *topic, struct topic_history *history,
		       const struct topic_item *item)
{
	struct topic_item *oldest = &history->items[history->next].item;

	lockdep_assert_held(&topic->pool->entry->lock);
	if (oldest->buffer)
		put_history_buffer(oldest->buffer);
	*oldest = *item;
	if (item->buffer) {
		topic_buffer_get_bin(item->buffer)->working_count++;
		item->buffer->refs++;
	}
	history->count += history->count < history->length;
	if (++history->next == history->length)
		history->next = 0;
	if (!list_is_first(&history->link, &topic->histories))
		list_move(&history->link, &topic->histories);
}

/**
 * struct replay - the selection of messages for one queue
 * @queue: the queue, which is empty
 * @items: the selected &struct history_item
 * @count: their number
 * @max_count: bounds @count, and so the hold of the entry lock
 * @ticket_count: the tickets that the queue has in use with them
 * @bytes: their cost in the queue
 */
struct replay {
	struct topic_queue *queue;
	struct list_head items;
	u32 count;
	u32 max_count;
	u32 ticket_count;
	u64 bytes;
};

/* Selects the newest message of @history that is not selected yet. Returns whether it fitted. */
static bool select_next(struct replay *replay, struct topic_history *history)
{
	u32 index = (history->next + history->length - history->replay_count - 1) % history->length;
	struct history_item *candidate = &history->items[index];
	const struct topic_bin *bin = topic_item_get_bin(&candidate->item);
	const struct topic_queue *queue = replay->queue;

	if (replay->count == replay->max_count)
		return false;
	if (bin) {
		/* One message fits any max_bytes. */
		if ((replay->bytes && replay->bytes + bin->size > queue->max_bytes) ||
		    replay->ticket_count == queue->tickets.capacity)
			return false;
		replay->ticket_count++;
		replay->bytes += bin->size;
	}
	list_add(&candidate->replay_link, &replay->items);
	replay->count++;
	history->replay_count++;
	return true;
}

/* In order of precedence: the newest message's history, running publishers', departed ones'. */
static void list_sources(struct topic *topic, struct list_head *sources)
{
	struct topic_history *history;
	LIST_HEAD(departed);

	list_for_each_entry(history, &topic->histories, link) {
		if (!history->count)
			break;
		history->replay_count = 0;
		list_add_tail(&history->replay_link,
			      history->departed && !list_empty(sources) ? &departed : sources);
	}
	list_splice_tail(&departed, sources);
}

/*
 * Selects one message of each history in turn, so that no publisher displaces another's newest
 * message. Returns how many histories were left out altogether.
 */
static u32 select_messages(struct topic *topic, struct replay *replay)
{
	u32 max_per_history = replay->queue->config.history, omitted_count = 0;
	struct topic_history *history, *next;
	LIST_HEAD(sources);

	if (max_per_history)
		list_sources(topic, &sources);
	while (!list_empty(&sources)) {
		list_for_each_entry_safe(history, next, &sources, replay_link) {
			if (select_next(replay, history) &&
			    history->replay_count < min(history->count, max_per_history))
				continue;
			omitted_count += !history->replay_count;
			list_del(&history->replay_link);
		}
	}
	return omitted_count;
}

static int compare_sequences(void *unused, const struct list_head *a, const struct list_head *b)
{
	return list_entry(a, struct history_item, replay_link)->item.slot.record.sequence >
	       list_entry(b, struct history_item, replay_link)->item.slot.record.sequence;
}

/*
 * Fills the empty @queue with each publisher's newest run that fits, in publication order. With
 * @count_rest, all other messages of the topic count as rejected; otherwise one does for each
 * publisher that is left out. The caller enabled delivery within this hold of the entry lock, so
 * the live stream follows with no gap.
 */
void topic_history_replay(struct topic *topic, struct topic_queue *queue, bool count_rest)
{
	struct replay replay = {
		.queue = queue,
		.items = LIST_HEAD_INIT(replay.items),
		.max_count = min(queue->config.depth,
				 max(topic->contract.history, topic_get_limits().max_history)),
		.ticket_count = queue->tickets.used_count,
	};
	struct history_item *selected;
	u32 omitted_count;

	topic_queue_assert_locked(queue);
	/* A process that cannot pay must not pin one history after another. */
	if (queue->payer->limited)
		replay.max_count = min_t(u32, replay.max_count, queue->payer->grace_count);
	omitted_count = select_messages(topic, &replay);
	if (!list_is_singular(&topic->histories))
		list_sort(NULL, &replay.items, compare_sequences);

	topic_queue_count_rejected(queue,
				   count_rest ? topic->sequence - replay.count : omitted_count);
	list_for_each_entry(selected, &replay.items, replay_link)
		topic_queue_accept(queue, &selected->item);
}
