/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LOCKSTEP_STATE_H
#define TOPIC_LOCKSTEP_STATE_H

#include <linux/hashtable.h>
#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/topic.h>
#include <linux/wait.h>

#include "quota.h"

/*
 * Guards every session and participant. Waiters read a participant's first three fields without it.
 */
extern struct mutex topic_lockstep_lock;

/**
 * struct topic_participant - what a session gives turns to: a subscriber, a node or a thread's
 * rates
 * @session: its session, or NULL
 * @clock_changed: it has joined or left a session since its last TOPIC_IOC_TURN
 * @turn_granted: it is its turn, and no thread has taken that yet
 * @checked_in: it has made a TOPIC_TURN_DECLARE in @session
 * @has_departed: the player of @session has been told that this subscriber has left
 * @inactive: it gets no turns, and the session does not wait for it
 * @ignored: as @inactive, but permanently and in every session
 * @has_events: it needs a turn, whatever @deadline_ns is
 * @link: in the list of @session
 * @waiter_link: in the waiters of @session while @thread sleeps until this participant gets a turn
 * @wait: woken for a turn and for @clock_changed
 * @subscriber: the subscriber that contains this participant, or NULL
 * @label: its names
 * @process: the process that created it
 * @thread: the last thread that has declared itself, or else the one that opened @subscriber
 * @node: for a subscriber, the node that receives from it, or NULL
 * @node_file: holds @node
 * @is_ready: for a blocked publisher, tests whether it can continue
 * @is_ready_arg: passed to @is_ready
 * @order_key: from &struct topic_turn, or NULL
 * @deadline_ns: the session time at which it needs a turn, or 0
 * @check_in_limit_ns: the real time until which a session waits for @checked_in
 * @ready_round: the session's round in which it became ready, or 0
 * @event_count: for a subscriber of a node, the changes that the node has been told about
 */
struct topic_participant {
	struct topic_session *session;
	bool clock_changed;
	bool turn_granted;
	bool checked_in;
	bool has_departed;
	bool inactive;
	bool ignored;
	bool has_events;
	struct list_head link;
	struct hlist_node waiter_link;
	wait_queue_head_t *wait;
	struct topic_subscriber *subscriber;
	const struct topic_label *label;
	struct pid *process;
	struct pid *thread;
	struct topic_participant *node;
	struct file *node_file;
	bool (*is_ready)(void *arg);
	void *is_ready_arg;
	char *order_key;
	u64 deadline_ns;
	u64 check_in_limit_ns;
	u64 ready_round;
	u64 event_count;
};

#define TOPIC_MAX_DEPARTURES 32

/**
 * struct topic_session - a clock, and the participants that run one at a time on it
 * @link: in the list of all sessions; registry lock and lockstep lock
 * @participants: in the order of joining
 * @participant_count: the length of @participants
 * @overflowed: a participant could not join, because of TOPIC_MAX_PARTICIPANTS
 * @waiters: the participant for which each thread sleeps, by thread
 * @wait: the player's
 * @granted: the participant whose turn it is, or NULL
 * @holder: the thread that has taken that turn, or NULL if none has yet
 * @polled: @holder has taken it with TOPIC_TURN_POLL
 * @running: a step is in progress, so turns are granted
 * @controls_all_users: the player has CAP_SYS_TIME
 * @uid: otherwise, the only user whose participants join
 * @player: the process that has opened it, for the namespace of reported process ids
 * @charge: to @uid
 * @target_ns: the time at which the step ends
 * @round: counts the scheduling decisions
 * @generation: counts the subscribers that have been opened in @domain
 * @clock: as user space gets it
 * @now_ns: @clock.now_ns, for publishers
 * @domain: its domain
 * @departures: closed subscribers that the player has not been told about
 */
struct topic_session {
	struct list_head link;
	struct list_head participants;
	unsigned int participant_count;
	bool overflowed;
	DECLARE_HASHTABLE(waiters, 8);
	wait_queue_head_t wait;
	struct topic_participant *granted;
	struct pid *holder;
	bool polled;
	bool running;
	bool controls_all_users;
	kuid_t uid;
	struct pid *player;
	struct topic_charge charge;
	u64 target_ns;
	u64 round;
	u32 generation;
	struct topic_session_clock clock;
	atomic64_t now_ns;
	char domain[TOPIC_DOMAIN_SIZE];
	DECLARE_KFIFO(departures, struct topic_participant_info, TOPIC_MAX_DEPARTURES);
};

#define for_each_session_participant(participant, session) \
	list_for_each_entry(participant, &(session)->participants, link)

#endif
