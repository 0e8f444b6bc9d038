// SPDX-License-Identifier: GPL-2.0
/* Decides whether a topic admits a subscriber, and how much of the pool the subscriber may pin. */
#include "admission.h"
#include "call.h"
#include "funding.h"
#include "group.h"
#include "reap.h"

/* TOPIC_FAIR_SHARE is this fraction of the ceiling or the quota. */
#define FAIR_SHARE_DIVISOR 8

static bool is_sized_by_depth(const struct topic_subscriber *sub, const struct topic *topic)
{
	return sub->depth_is_stated && topic->contract.max_size && !sub->queue.config.max_bytes;
}

/* Returns the bytes of @topic's pool that @sub may pin, or 0 if its request cannot be honoured. */
static u64 choose_max_bytes(const struct topic_subscriber *sub, const struct topic *topic)
{
	const struct topic_pool *pool = topic->pool;
	u64 limit = pool->ceiling ?: topic_get_quota();
	u64 bytes = (u64)sub->queue.tickets.capacity * pool->max_bin->size;
	u64 fair_share = max(limit / FAIR_SHARE_DIVISOR, 2ULL * pool->max_bin->size);
	u64 stated = sub->queue.config.max_bytes;

	if (stated == TOPIC_FAIR_SHARE || (!stated && !is_sized_by_depth(sub, topic)))
		return min(bytes, fair_share);
	/* A bridge chooses its max_bytes before it can know the topic's ceiling. */
	if (stated && pool->ceiling && sub->queue.config.flags & TOPIC_SUB_WEAK)
		stated = min(stated, fair_share);
	if (stated)
		bytes = min(bytes, stated);
	return bytes <= limit ? bytes : 0;
}

/**
 * struct share - a subscriber's share of a pool
 * @max_bytes: the limit on the subscriber's pinned bytes
 * @committed_bytes: of the pool's ceiling
 * @reserved_bytes: in its account
 */
struct share {
	u64 max_bytes;
	u64 committed_bytes;
	u64 reserved_bytes;
};

static int choose_share(const struct topic_subscriber *sub, const struct topic *topic,
			struct share *share)
{
	*share = (struct share){};
	if (!topic_uses_pool(topic) || sub->client)
		return 0;
	share->max_bytes = choose_max_bytes(sub, topic);
	/* One message fits any max_bytes. */
	share->committed_bytes = max_t(u64, share->max_bytes, topic->pool->max_bin->size);
	if (is_sized_by_depth(sub, topic) && !sub->ep.passive)
		share->reserved_bytes = share->max_bytes;
	return share->max_bytes ? 0 : -ENOSPC;
}

static int join_pool(struct topic_subscriber *sub, struct topic *topic)
{
	struct topic_pool *pool = topic->pool;
	struct topic_payer *payer;
	struct share share;
	bool committed;

	if (choose_share(sub, topic, &share))
		return -ENOSPC;
	payer = topic_payer_create(sub->ep.caller.account, share.reserved_bytes);
	if (IS_ERR(payer))
		return PTR_ERR(payer);

	spin_lock(&pool->entry->lock);
	committed = topic_pool_commit(pool, share.committed_bytes, sub->ep.weak);
	if (committed) {
		topic_inherit_limit(pool, payer);
		sub->queue.max_bytes = share.max_bytes;
		sub->queue.payer = payer;
		sub->committed_bytes = share.committed_bytes;
		sub->ep.pool = topic_pool_get(pool);
	}
	spin_unlock(&pool->entry->lock);
	if (committed)
		return 0;
	topic_payer_put(payer);
	return -ENOSPC;
}

/* Undoes join_pool() for a subscriber that nobody has seen. */
static void cancel_join(struct topic_subscriber *sub)
{
	struct topic_pool *pool = sub->ep.pool;

	spin_lock(&pool->entry->lock);
	topic_pool_uncommit(pool, sub->committed_bytes, sub->ep.weak);
	spin_unlock(&pool->entry->lock);
	topic_payer_put(sub->queue.payer);
	topic_pool_put(pool);
	sub->queue.payer = NULL;
	sub->ep.pool = NULL;
}

/* Admits a member to the group of its name. A new group is left for topic_attach() to attach. */
static int join_group(struct topic_membership *membership, struct topic *topic)
{
	struct topic_subscriber *group = topic_group_find(membership), *spare = membership->spare;
	struct topic_entry *entry = membership->member->ep.entry;
	int ret;

	if (IS_ERR(group))
		return PTR_ERR(group);
	ret = group ? topic_group_check_member(group, membership) : join_pool(spare, topic);
	if (ret)
		return ret;
	ret = join_pool(membership->member, topic);
	if (ret) {
		if (!group)
			cancel_join(spare);
		return ret;
	}
	if (!group) {
		swap(group, membership->spare);
		entry->refs++;
		group->ep.entry = entry;
		group->ep.topic = topic_get(topic);
	}
	topic_group_add_member(group, membership);
	return 0;
}

static int check_contract(struct topic_subscriber *sub, const struct topic_contract *contract,
			  u32 *conflict)
{
	if (!topic_contract_permits(contract, &sub->ep.caller, MAY_READ))
		return -EACCES;
	*conflict = topic_contract_find_conflict(&sub->required_contract, contract);
	if (!*conflict && sub->queue.config.policy == TOPIC_POLICY_BLOCK && !contract->blocking)
		*conflict = TOPIC_FIELD_BLOCKING;
	if (*conflict)
		return *conflict & TOPIC_TYPE_FIELDS ? -EPROTOTYPE : -EPERM;
	return 0;
}

bool topic_subscriber_is_compatible(struct topic_subscriber *sub, const struct topic *topic)
{
	u32 conflict;

	return !check_contract(sub, &topic->contract, &conflict);
}

/* Whether the account of the attached @sub could raise its reservation to @reserved_bytes. */
static bool can_reserve(struct topic_subscriber *sub, u64 reserved_bytes)
{
	struct topic_payer *payer;
	u64 old_bytes;

	spin_lock(&sub->ep.entry->lock);
	old_bytes = sub->queue.payer->reserved_bytes;
	spin_unlock(&sub->ep.entry->lock);
	if (reserved_bytes <= old_bytes)
		return true;
	payer = topic_payer_create(sub->ep.caller.account, reserved_bytes - old_bytes);
	if (IS_ERR(payer))
		return false;
	topic_payer_put(payer);
	return true;
}

/*
 * Returns the bytes of @successor's ceiling that are committed before any subscriber can reattach:
 * the loans, the first history, and the refused subscribers that topic_begin() will admit.
 */
static u64 get_initial_commitment(struct topic_entry *entry, const struct topic *successor)
{
	const struct topic_pool *pool = successor->pool;
	u64 bytes = pool->loan_reserve +
		    topic_pool_get_history_bytes(pool, successor->contract.history);
	struct topic_subscriber *sub;
	struct share share;

	for_each_subscriber(sub, entry) {
		if (sub->ep.state != TOPIC_STATE_REFUSED || sub->ep.weak || sub->is_from_listener)
			continue;
		if (topic_subscriber_is_compatible(sub, successor) &&
		    !choose_share(sub, successor, &share) &&
		    bytes + share.committed_bytes <= pool->ceiling)
			bytes += share.committed_bytes;
	}
	return bytes;
}

/* Whether each subscriber that keeps the entry's topic alive would reattach to @successor. */
bool topic_subscribers_can_follow(struct topic_entry *entry, struct topic *successor)
{
	const struct topic_pool *pool = successor->pool;
	u64 bytes = get_initial_commitment(entry, successor);
	struct topic_subscriber *sub;
	struct share share;

	lockdep_assert_held(&topic_registry_lock);
	for_each_subscriber(sub, entry) {
		if (sub->ep.state != TOPIC_STATE_ATTACHED || sub->ep.weak)
			continue;
		if (!(sub->queue.config.flags & TOPIC_SUB_REATTACHES) ||
		    !topic_subscriber_is_compatible(sub, successor) ||
		    choose_share(sub, successor, &share) || !can_reserve(sub, share.reserved_bytes))
			return false;
		bytes += share.committed_bytes;
	}
	return !pool->ceiling || bytes <= pool->ceiling;
}

/* A client keeps its own pool, so it only checks who else could then map that. */
static int admit_client(struct topic_client *client, const struct topic *topic, u32 *conflict)
{
	struct topic_entry *entry = client->sub->ep.entry;

	spin_lock(&entry->lock);
	if (client->trusted.fields)
		*conflict = topic_contract_find_conflict(&client->trusted, &topic->contract);
	spin_unlock(&entry->lock);
	return *conflict ? -EPERM : 0;
}

/* Admits @sub to the entry's topic, or records the refusal in @sub->refusal. */
int topic_subscriber_admit(struct topic_subscriber *sub)
{
	struct topic_entry *entry = sub->ep.entry;
	struct topic *topic = entry->topic;
	u32 conflict = 0;
	int ret;

	lockdep_assert_held(&topic_registry_lock);
	ret = check_contract(sub, &topic->contract, &conflict);
	if (!ret && sub->client)
		ret = admit_client(sub->client, topic, &conflict);
	else if (!ret)
		ret = sub->membership ? join_group(sub->membership, topic) : join_pool(sub, topic);

	spin_lock(&entry->lock);
	sub->ep.topic = topic_get(topic);
	if (ret) {
		sub->refusal.error = -ret;
		sub->refusal.conflict = conflict;
		sub->refusal.contract = topic->contract;
	}
	spin_unlock(&entry->lock);
	return ret;
}

/*
 * For a subscriber that is offered nothing more. Returns its references to its pool and, in @payer,
 * to its payer; both are NULL if it had no pool. See topic_tickets_leave_pool() for @still_mapped.
 */
struct topic_pool *topic_subscriber_leave_pool(struct topic_subscriber *sub, bool still_mapped,
					       struct topic_payer **payer)
{
	struct topic_entry *entry = sub->ep.entry;
	struct topic_pool *pool = sub->ep.pool;

	*payer = sub->queue.payer;
	if (!pool)
		return NULL;
	topic_subscriber_lock_exact(sub);
	topic_pool_uncommit(pool, sub->committed_bytes, sub->ep.weak);
	sub->ep.pool = NULL;
	sub->queue.payer = NULL;
	spin_unlock(&entry->lock);
	topic_tickets_leave_pool(&sub->queue.tickets, entry, still_mapped);
	return pool;
}
