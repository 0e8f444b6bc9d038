// SPDX-License-Identifier: GPL-2.0
/*
 * Queue groups. A group is a subscriber without a descriptor, so its depth, policy, accounting and
 * counts are those of any queue. Its members take one message at a time, when they ask for it. A
 * message therefore never waits behind a busy member, and a member's death strands none.
 *
 * A group serves one topic, and lasts until its last member has closed or reattached.
 */
#include "group.h"
#include "policy.h"
#include "submission.h"

/* The flags on which the members of a group must agree. */
#define SHARED_FLAGS (TOPIC_SUB_WEAK | TOPIC_SUB_DMABUFS)

static bool may_publish(const struct topic_subscriber *sub)
{
	return topic_contract_permits(&sub->ep.entry->topic->contract, &sub->ep.caller, MAY_WRITE);
}

/*
 * Returns the group that @membership is to join on the live topic, NULL for a new one, or -EACCES.
 * A member takes messages from the others, so read permission is not enough to share a group with
 * another user, or to keep a user who may publish from having one.
 */
struct topic_subscriber *topic_group_find(const struct topic_membership *membership)
{
	struct topic_subscriber *member = membership->member, *sub, *found = NULL;

	lockdep_assert_held(&topic_registry_lock);
	for_each_subscriber(sub, member->ep.entry) {
		if (!sub->member_count || sub->ep.state != TOPIC_STATE_ATTACHED ||
		    strcmp(sub->ep.label.name, membership->label.name))
			continue;
		if (uid_eq(sub->ep.caller.cred->fsuid, member->ep.caller.cred->fsuid))
			return sub;
		if (!may_publish(member))
			found = ERR_PTR(-EACCES);
		else if (may_publish(sub))
			found = sub;
	}
	return found;
}

int topic_group_check_member(const struct topic_subscriber *group,
			     const struct topic_membership *membership)
{
	const struct topic_queue_config *actual = &group->queue.config;
	const struct topic_queue_config *requested = &membership->config;

	if ((requested->depth ?: TOPIC_DEFAULT_DEPTH) != actual->depth ||
	    requested->policy != actual->policy ||
	    (requested->flags ^ actual->flags) & SHARED_FLAGS)
		return -EEXIST;
	return 0;
}

/* Wakes every idle member: one that was chosen might be stopped, or never ask. */
static int wake_member(wait_queue_entry_t *relay, unsigned int mode, int flags, void *key)
{
	struct topic_membership *membership = container_of(relay, struct topic_membership, relay);

	wake_up_interruptible_all(&membership->member->ep.wait);
	return 0;
}

static void set_group(struct topic_membership *membership, struct topic_subscriber *group)
{
	struct topic_entry *entry = membership->member->ep.entry;

	lockdep_assert_held(&topic_registry_lock);
	spin_lock(&entry->lock);
	membership->group = group;
	spin_unlock(&entry->lock);
}

void topic_group_add_member(struct topic_subscriber *group, struct topic_membership *membership)
{
	group->member_count++;
	init_waitqueue_func_entry(&membership->relay, wake_member);
	add_wait_queue(&group->ep.wait, &membership->relay);
	set_group(membership, group);
}

/* For a member that is not attached. Returns its group if that is now to be destroyed, or NULL. */
struct topic_subscriber *topic_group_remove_member(struct topic_membership *membership)
{
	struct topic_subscriber *group = membership->group;

	if (!group)
		return NULL;
	set_group(membership, NULL);
	remove_wait_queue(&group->ep.wait, &membership->relay);
	return --group->member_count ? NULL : group;
}

/* A member that has stopped drains the group only if no other member is left to do so. */
static struct topic_subscriber *get_readable_group(const struct topic_subscriber *member)
{
	struct topic_subscriber *group = member->membership->group;

	lockdep_assert_held(&member->ep.entry->lock);
	if (!group || !member->ep.pool)
		return NULL;
	if (group->queue.delivery_enabled &&
	    (member->ep.state != TOPIC_STATE_ATTACHED || !member->ep.enabled))
		return NULL;
	return group;
}

/* Returns whether the group has a message for @member. If not, the next one wakes @member. */
bool topic_member_poll(struct topic_subscriber *member)
{
	struct topic_entry *entry = member->ep.entry;
	struct topic_subscriber *group;
	bool readable = false;

	spin_lock(&entry->lock);
	group = get_readable_group(member);
	if (group) {
		topic_endpoint_begin_poll(&group->ep);
		topic_flush(entry);
		readable = topic_queue_get_length(&group->queue);
	}
	spin_unlock(&entry->lock);
	return readable;
}

/*
 * Counts for @member the messages that @group lost before @ordinal, so that one reader sees each.
 */
static void pass_loss(struct topic_subscriber *group, struct topic_subscriber *member, u64 ordinal)
{
	u64 count = ordinal - group->next_ordinal;

	member->queue.offered += count;
	*(topic_queue_evicts(&group->queue) ? &member->queue.evicted : &member->queue.rejected) +=
		count;
	group->next_ordinal = ordinal;
}

/*
 * Moves the group's oldest message to @member's queue if that is empty and reaped, and if the
 * record fits in @room. Returns whether the queue then has a message, or an error. Sets @unblocked
 * if the publishers must be woken.
 */
int topic_member_take(struct topic_subscriber *member, size_t room, bool *unblocked)
{
	struct topic_subscriber *group = get_readable_group(member);
	struct topic_queue *from, *to = &member->queue;
	struct topic_item item;
	u32 ticket;

	if (topic_queue_get_length(to) || READ_ONCE(to->read_batch_count))
		return 1;
	if (!group)
		return 0;
	/* A dying member leaves the message to the others. */
	if (fatal_signal_pending(current))
		return -EINTR;
	from = &group->queue;
	if (!topic_queue_get_length(from)) {
		pass_loss(group, member, from->offered);
		return 0;
	}

	item.slot = *topic_queue_get_slot(from, from->tail);
	ticket = item.slot.record.ticket;
	item.buffer = ticket ? from->tickets.table[ticket].buffer : NULL;
	if (topic_get_record_size(to, &item.slot.record) > room)
		return -EMSGSIZE;
	if (ticket && !topic_queue_can_pin(to, topic_item_get_bin(&item), false))
		return -ENOBUFS;

	pass_loss(group, member, item.slot.record.ordinal);
	group->next_ordinal++;
	WRITE_ONCE(to->ring->frame_waiter, from->ring->frame_waiter);
	topic_queue_accept(to, &item);
	if (ticket)
		topic_tickets_free(&from->tickets, topic_tickets_dequeue(&from->tickets, false));
	topic_queue_advance(from, from->tail + 1);
	*unblocked |= topic_queue_unblock(from);
	return 1;
}
