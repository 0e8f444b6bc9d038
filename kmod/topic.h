/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_TOPIC_H
#define TOPIC_TOPIC_H

#include "contract.h"
#include "pool.h"
#include "schema.h"

/**
 * struct topic - one contract's stream of messages
 * @min_size: of a message
 * @max_size: of a message
 * @inline_limit: smaller messages are stored in the slot
 * @blocker_count: attached endpoints that can make a publish wait: subscribers with the block
 *	policy, and publishers with wait flags or in a lockstep session; both locks
 * @sequence: the next message's; entry lock, like the next three
 * @bytes: published
 * @last_publish_ns: the newest message's time
 * @histories: its &struct topic_history; one is added or removed only under both locks
 * @history_count: their number; registry lock, like the next five
 * @strong_endpoint_count: attached endpoints that keep it alive
 * @publisher_count: attached, enabled or not
 * @weak_publisher_count: attached publishers that have TOPIC_CREATE_WEAK
 * @visible_counts: by role, the endpoints that their peers count
 * @pool: NULL once the topic has ended
 * @created_weakly: a weak publisher has created it
 * @provisional: only weak publishers have ever attached; registry lock
 * @id: 0 until it begins
 * @ref: from its registry entry while it lives, and from endpoints
 * @charge: to its owner
 * @schema: NULL if it has none
 * @contract: complete
 */
struct topic {
	u32 min_size;
	u32 max_size;
	u32 inline_limit;
	unsigned int blocker_count;
	u64 sequence;
	u64 bytes;
	u64 last_publish_ns;
	struct list_head histories;

	unsigned int history_count;
	unsigned int strong_endpoint_count;
	unsigned int publisher_count;
	unsigned int weak_publisher_count;
	unsigned int visible_counts[2];
	struct topic_pool *pool;

	bool created_weakly;
	bool provisional;
	u64 id;
	struct kref ref;
	struct topic_charge charge;
	struct topic_schema *schema;
	struct topic_contract contract;
};

struct topic *topic_alloc(const struct topic_contract *required, const struct topic_caller *caller,
			  struct topic_schema *schema);
void topic_put(struct topic *topic);

static inline struct topic *topic_get(struct topic *topic)
{
	kref_get(&topic->ref);
	return topic;
}

static inline bool topic_size_is_legal(const struct topic *topic, size_t size)
{
	return size >= topic->min_size && size <= topic->max_size;
}

/* Whether any of its messages can lie in the pool. */
static inline bool topic_uses_pool(const struct topic *topic)
{
	return topic->max_size >= topic->inline_limit;
}

#endif
