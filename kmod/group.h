/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_GROUP_H
#define TOPIC_GROUP_H

#include "subscriber_state.h"

/**
 * struct topic_membership - the part of a subscriber that takes its messages from a queue group
 * @member: the subscriber, whose own queue has one slot
 * @group: the shared queue on the member's topic, or NULL before it is admitted; both locks
 * @spare: an unused shared queue, in case the next topic has no such group; registry lock. It is
 *	there whenever the member waits, because admission cannot allocate one.
 * @relay: on the wait queue of @group, to wake the member's waiters
 * @label: of the group
 * @config: of the shared queue, as requested
 */
struct topic_membership {
	struct topic_subscriber *member;
	struct topic_subscriber *group;
	struct topic_subscriber *spare;
	wait_queue_entry_t relay;
	struct topic_label label;
	struct topic_queue_config config;
};

/* These need the registry lock. */
struct topic_subscriber *topic_group_find(const struct topic_membership *membership);
int topic_group_check_member(const struct topic_subscriber *group,
			     const struct topic_membership *membership);
void topic_group_add_member(struct topic_subscriber *group, struct topic_membership *membership);
struct topic_subscriber *topic_group_remove_member(struct topic_membership *membership);

/* This needs the entry lock, with no entry pending. */
int topic_member_take(struct topic_subscriber *member, size_t room, bool *unblocked);

bool topic_member_poll(struct topic_subscriber *member);

#endif
