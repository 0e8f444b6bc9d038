/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ENDPOINT_H
#define TOPIC_ENDPOINT_H

#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "topic.h"

/**
 * struct topic_endpoint - the common part of publishers and subscribers
 * @link: in the entry's list, once @id is set
 * @wait: woken for messages, free space, peer events and state changes
 * @poll_count: how often a waiter has checked for a message
 * @poll_count_at_wake: @poll_count before the last wake-up for a message
 * @entry: its address in the registry
 * @topic: the topic that last admitted or refused the endpoint; both locks
 * @pool: the pool of @topic, if the endpoint was admitted; both locks
 * @state: both locks
 * @enabled: both locks
 * @passive: not counted by its peers
 * @weak: never prevents the replacement of its topic; set for passive subscribers too
 * @is_group: a queue group's shared queue, for which its members are counted
 * @closed_on_exit: its descriptor was last closed by a process's exit
 * @peers_changed: since @peers was last read; entry lock
 * @role: publisher or subscriber
 * @id: 0 until it joins its entry
 * @peers: entry lock
 * @caller: the identity that opened the endpoint
 * @session: its lockstep session, or NULL; both locks and the lockstep lock
 * @rcu: wakers walk the entry's lists under RCU
 * @label: its names
 */
struct topic_endpoint {
	struct list_head link;
	wait_queue_head_t wait;
	atomic_long_t poll_count;
	long poll_count_at_wake;
	struct topic_entry *entry;
	struct topic *topic;
	struct topic_pool *pool;
	enum topic_state state;
	bool enabled;
	bool passive;
	bool weak;
	bool is_group;
	bool closed_on_exit;
	bool peers_changed;
	enum topic_role role;
	u64 id;
	struct topic_peers peers;
	struct topic_caller caller;
	struct topic_session *session;
	struct rcu_head rcu;
	struct topic_label label;
};

/* An endpoint's overhead. Any endpoint may hold the last reference to its registry entry. */
#define TOPIC_ENDPOINT_BYTES \
	(sizeof(struct topic_entry) + sizeof(struct inode) + sizeof(struct file))

#define for_each_endpoint(ep, entry, role) list_for_each_entry(ep, &(entry)->endpoints[role], link)

void topic_endpoint_init(struct topic_endpoint *ep, enum topic_role role,
			 const struct topic_label *label, const struct topic_caller *caller);
void topic_endpoint_exit(struct topic_endpoint *ep);
bool topic_entry_is_full(struct topic_entry *entry, enum topic_role role,
			 const struct topic_caller *caller);
void topic_wake_publishers(struct topic_entry *entry);

static inline bool topic_endpoint_keeps_topic(const struct topic_endpoint *ep)
{
	return ep->role == TOPIC_ROLE_PUBLISHER || (!ep->weak && !ep->is_group);
}

/* A waiter calls this once it is on the wait queue, before each check for a message. */
static inline void topic_endpoint_begin_poll(struct topic_endpoint *ep)
{
	/*
	 * A full barrier. Pairs with wake_subscribers() and open_queues(): the waiter sees the
	 * message or the grant, or else the publisher sees the waiter.
	 */
	atomic_long_inc_return(&ep->poll_count);
}

/*
 * Sleeps on @head until @is_ready, or until @deadline_ns unless that is 0. A wake-up removes the
 * waiter from the wait queue, so that the rest of a burst finds no sleeper.
 */
static __always_inline int topic_wait_on(struct topic_endpoint *ep, wait_queue_head_t *head,
					 bool exclusive, bool (*is_ready)(void *arg), void *arg,
					 u64 deadline_ns)
{
	ktime_t deadline = ns_to_ktime(deadline_ns);
	DEFINE_WAIT(wait);
	int ret = 0;

	for (;;) {
		if (exclusive)
			prepare_to_wait_exclusive(head, &wait, TASK_INTERRUPTIBLE);
		else
			prepare_to_wait(head, &wait, TASK_INTERRUPTIBLE);
		topic_endpoint_begin_poll(ep);
		if (is_ready(arg))
			break;
		if (signal_pending(current)) {
			ret = -ERESTARTSYS;
			break;
		}
		if (!deadline)
			schedule();
		else if (!schedule_hrtimeout_range(&deadline, current->timer_slack_ns,
						   HRTIMER_MODE_ABS))
			ret = -ETIMEDOUT;
		if (is_ready(arg)) {
			ret = 0;
			break;
		}
		if (ret)
			break;
	}
	/* After a wake-up, which has removed the waiter, this saves the call. */
	__set_current_state(TASK_RUNNING);
	if (!list_empty_careful(&wait.entry))
		finish_wait(head, &wait);
	return ret;
}

static __always_inline int topic_endpoint_wait(struct topic_endpoint *ep,
					       bool (*is_ready)(void *arg), void *arg,
					       u64 deadline_ns)
{
	return topic_wait_on(ep, &ep->wait, false, is_ready, arg, deadline_ns);
}

#endif
