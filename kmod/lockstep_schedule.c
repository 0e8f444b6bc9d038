// SPDX-License-Identifier: GPL-2.0
/*
 * The turns of a lockstep session. At most one thread has the turn, from the moment that it takes
 * it for a ready participant until it waits again. The next participant and the session's clock are
 * chosen only between turns, so neither depends on timing.
 */
#include <linux/file.h>
#include <linux/slab.h>

#include "fd.h"
#include "lockstep_schedule.h"
#include "receive.h"

/* How long a session waits for a rate that is between two sleeps, in addition to its last sleep. */
#define RATE_CHECK_IN_NS NSEC_PER_SEC

/* See lockstep_state.h for the fields that this lock guards. */
DEFINE_MUTEX(topic_lockstep_lock);

static bool has_turn(const struct topic_session *session)
{
	return session->holder == task_pid(current);
}

/* A node takes the turns for its subscribers. */
static bool belongs_to_node(const struct topic_participant *participant)
{
	return participant->node && participant->node->session == participant->session;
}

static bool takes_turns(const struct topic_participant *participant)
{
	return !participant->inactive && !participant->ignored && !belongs_to_node(participant);
}

/* Returns the participant for which @thread sleeps, or NULL. */
static struct topic_participant *find_waiter(struct topic_session *session, struct pid *thread)
{
	struct topic_participant *participant;

	hash_for_each_possible(session->waiters, participant, waiter_link, (unsigned long)thread)
		if (participant->thread == thread)
			return participant;
	return NULL;
}

/*
 * Whether the thread of @participant sleeps for another participant, and so could not take a turn.
 */
static bool is_thread_occupied(const struct topic_participant *participant)
{
	const struct topic_participant *waiter =
		find_waiter(participant->session, participant->thread);

	return waiter && waiter != participant;
}

/* Whether the program of @participant may still be initializing. */
static bool needs_check_in(const struct topic_participant *participant)
{
	if (participant->checked_in || !takes_turns(participant))
		return false;
	if (!participant->subscriber)
		return ktime_get_ns() < participant->check_in_limit_ns;
	/* A program that polls the subscriber makes no call until there is a message. */
	return READ_ONCE(participant->subscriber->ep.enabled) &&
	       !wq_has_sleeper(participant->wait) && !is_thread_occupied(participant);
}

/* Returns the participant that keeps @session from advancing, or NULL. */
struct topic_participant *topic_session_find_awaited(struct topic_session *session)
{
	struct topic_participant *participant;

	lockdep_assert_held(&topic_lockstep_lock);
	if (session->granted)
		return session->granted;
	for_each_session_participant(participant, session)
		if (needs_check_in(participant))
			return participant;
	return NULL;
}

/* A node may leave messages queued, so only a change gives it another turn. */
static void collect_node_events(struct topic_session *session)
{
	struct topic_participant *participant;
	struct topic_subscriber *sub;
	u64 count;

	for_each_session_participant(participant, session) {
		if (!belongs_to_node(participant))
			continue;
		sub = participant->subscriber;
		spin_lock(&sub->ep.entry->lock);
		topic_flush(sub->ep.entry);
		count = sub->queue.offered + sub->ep.peers.joined + sub->ep.peers.left +
			sub->ep.peers.died;
		if (sub->membership && sub->membership->group)
			count += sub->membership->group->queue.offered;
		count = count << 8 | topic_subscriber_get_ring_state(sub);
		spin_unlock(&sub->ep.entry->lock);
		participant->node->has_events |= count != participant->event_count;
		participant->event_count = count;
	}
}

static bool is_ready(struct topic_participant *participant)
{
	if (participant->has_events ||
	    (participant->deadline_ns &&
	     participant->deadline_ns <= participant->session->clock.now_ns))
		return true;
	if (participant->is_ready)
		return participant->is_ready(participant->is_ready_arg);
	return participant->subscriber && topic_subscriber_is_readable(participant->subscriber);
}

static const char *get_topic_name(const struct topic_participant *participant)
{
	return participant->subscriber ? participant->subscriber->ep.entry->address.name : "";
}

/* The order must not depend on the order in which the programs have started. */
static int compare_participants(const struct topic_participant *a,
				const struct topic_participant *b)
{
	if (a->ready_round != b->ready_round)
		return a->ready_round < b->ready_round ? -1 : 1;
	return strcmp(a->label->node, b->label->node)		    ?:
		       strcmp(get_topic_name(a), get_topic_name(b)) ?:
		       strcmp(a->label->name, b->label->name)	    ?:
		       strcmp(a->order_key ?: "", b->order_key ?: "");
}

/* Returns the ready participant that is first in order, or NULL, and lowers @next_deadline_ns. */
static struct topic_participant *choose_participant(struct topic_session *session,
						    u64 *next_deadline_ns)
{
	struct topic_participant *participant, *chosen = NULL;

	session->round++;
	for_each_session_participant(participant, session) {
		bool ready = takes_turns(participant) && is_ready(participant);
		bool has_deadline = takes_turns(participant) && participant->deadline_ns;

		if (!(ready || has_deadline) || is_thread_occupied(participant)) {
			participant->ready_round = 0;
		} else if (ready) {
			participant->ready_round = participant->ready_round ?: session->round;
			if (!chosen || compare_participants(participant, chosen) < 0)
				chosen = participant;
		} else {
			participant->ready_round = 0;
			*next_deadline_ns = min(*next_deadline_ns, participant->deadline_ns);
		}
	}
	return chosen;
}

void topic_participant_wake(struct topic_participant *participant)
{
	wake_up_interruptible_all(participant->wait);
}

/* Grants the next turn, advancing the clock if necessary, or ends the step. */
void topic_session_schedule(struct topic_session *session)
{
	u64 next_ns;

	if (!session->running || topic_session_find_awaited(session))
		return;
	collect_node_events(session);
	for (;;) {
		next_ns = session->target_ns;
		session->granted = choose_participant(session, &next_ns);
		if (session->granted) {
			session->granted->ready_round = 0;
			WRITE_ONCE(session->granted->turn_granted, true);
			topic_participant_wake(session->granted);
			return;
		}
		if (session->clock.now_ns == session->target_ns)
			break;
		session->clock.now_ns = next_ns;
		atomic64_set(&session->now_ns, next_ns);
	}
	WRITE_ONCE(session->running, false);
	wake_up_interruptible(&session->wait);
}

void topic_session_end_turn(struct topic_session *session)
{
	lockdep_assert_held(&topic_lockstep_lock);
	if (session->granted)
		WRITE_ONCE(session->granted->turn_granted, false);
	put_pid(session->holder);
	session->holder = NULL;
	session->granted = NULL;
}

void topic_participant_add(struct topic_participant *participant, struct topic_session *session)
{
	lockdep_assert_held(&topic_lockstep_lock);
	participant->checked_in = false;
	participant->has_departed = false;
	participant->inactive = false;
	participant->has_events = false;
	participant->deadline_ns = 0;
	participant->ready_round = 0;
	participant->event_count = U64_MAX;
	WRITE_ONCE(participant->clock_changed, true);
	WRITE_ONCE(participant->session, session);
	list_add_tail(&participant->link, &session->participants);
	session->participant_count++;
}

/* Returns another participant for which the calling thread may be running, or NULL. */
static struct topic_participant *find_own_participant(struct topic_session *session)
{
	struct topic_participant *participant;

	if (current->flags & PF_EXITING)
		return NULL;
	for_each_session_participant(participant, session)
		if (participant->thread == task_pid(current) && participant->checked_in &&
		    takes_turns(participant))
			return participant;
	return NULL;
}

/* The caller then schedules the session. */
void topic_participant_remove(struct topic_participant *participant)
{
	struct topic_session *session = participant->session;

	lockdep_assert_held(&topic_lockstep_lock);
	list_del(&participant->link);
	session->participant_count--;
	hash_del(&participant->waiter_link);
	WRITE_ONCE(participant->session, NULL);
	WRITE_ONCE(participant->turn_granted, false);
	if (session->granted != participant)
		return;
	/* A callback that has closed a temporary subscriber keeps its turn. */
	session->granted = has_turn(session) ? find_own_participant(session) : NULL;
	if (!session->granted)
		topic_session_end_turn(session);
}

void topic_participant_exit(struct topic_participant *participant)
{
	put_pid(participant->thread);
	kfree(participant->order_key);
	if (participant->node_file)
		fput(participant->node_file);
}

static void declare_thread(struct topic_participant *participant, const struct topic_turn *args)
{
	struct topic_session *session = participant->session;
	struct topic_participant *other;

	if (participant->thread != task_pid(current)) {
		hash_del(&participant->waiter_link);
		put_pid(participant->thread);
		participant->thread = get_pid(task_pid(current));
	}
	participant->checked_in = true;
	participant->inactive = false;
	participant->deadline_ns = args->deadline_ns;
	if (!(args->flags & TOPIC_TURN_WAITING))
		return;
	other = find_waiter(session, participant->thread);
	if (other)
		hash_del(&other->waiter_link);
	hash_add(session->waiters, &participant->waiter_link, (unsigned long)participant->thread);
	if (session->granted && !session->holder && is_thread_occupied(session->granted))
		topic_session_end_turn(session);
}

static void try_acquire(struct topic_participant *participant, struct topic_turn *args)
{
	struct topic_session *session = participant->session;

	if (session->granted == participant && !session->holder) {
		session->holder = get_pid(task_pid(current));
		WRITE_ONCE(participant->turn_granted, false);
		session->polled = args->flags & TOPIC_TURN_POLL;
	} else if (!has_turn(session)) {
		return;
	} else if (!participant->subscriber) {
		collect_node_events(session);
	}
	args->result |= TOPIC_TURN_HELD | (participant->has_events ? TOPIC_TURN_HAS_EVENTS : 0);
	if (session->polled && session->granted == participant)
		args->result |= TOPIC_TURN_POLLED;
	participant->has_events = false;
	participant->deadline_ns = 0;
	hash_del(&participant->waiter_link);
}

static void apply_flags(struct topic_participant *participant, struct topic_turn *args)
{
	struct topic_session *session = participant->session;

	if (args->flags & TOPIC_TURN_DECLARE)
		declare_thread(participant, args);
	if (args->flags & TOPIC_TURN_REQUEST)
		participant->has_events = true;
	if (args->flags & (TOPIC_TURN_LEAVE | TOPIC_TURN_IGNORE)) {
		participant->inactive = true;
		hash_del(&participant->waiter_link);
		if (session->granted == participant && (has_turn(session) || !session->holder))
			topic_session_end_turn(session);
	}
	if (args->flags & TOPIC_TURN_RELEASE && has_turn(session))
		topic_session_end_turn(session);
	topic_session_schedule(session);
}

static bool is_shut_down(const struct topic_participant *participant)
{
	return participant->subscriber &&
	       READ_ONCE(participant->subscriber->ep.state) == TOPIC_STATE_SHUT_DOWN;
}

/* Whether a sleep of @participant, which began in @session, is over. It takes no lock. */
static bool is_woken(struct topic_participant *participant, struct topic_session *session)
{
	return READ_ONCE(participant->session) != session || READ_ONCE(participant->turn_granted) ||
	       is_shut_down(participant);
}

/* Sleeps without the lockstep lock. @deadline_ns is a real time, or 0 for none. */
static int sleep_until_woken(struct topic_participant *participant, struct topic_session *session,
			     u64 deadline_ns)
{
	ktime_t deadline = ns_to_ktime(deadline_ns);
	DEFINE_WAIT(wait);
	int ret = 0;

	while (!ret) {
		prepare_to_wait(participant->wait, &wait, TASK_INTERRUPTIBLE);
		if (is_woken(participant, session))
			break;
		if (signal_pending(current))
			ret = -ERESTARTNOHAND;
		else if (!schedule_hrtimeout_range(deadline_ns ? &deadline : NULL,
						   current->timer_slack_ns, HRTIMER_MODE_ABS))
			ret = -ETIMEDOUT;
	}
	finish_wait(participant->wait, &wait);
	return ret;
}

/*
 * Returns with the turn, after the end of the session, or with an error. Drops the lock meanwhile.
 */
static int acquire_turn(struct topic_participant *participant, struct topic_turn *args,
			u64 deadline_ns)
{
	struct topic_session *session = participant->session;
	u64 session_id = session->clock.session_id;
	int ret;

	for (;;) {
		try_acquire(participant, args);
		if (args->result & TOPIC_TURN_HELD || !(args->flags & TOPIC_TURN_SLEEP) ||
		    is_shut_down(participant))
			return 0;
		mutex_unlock(&topic_lockstep_lock);
		ret = sleep_until_woken(participant, session, deadline_ns);
		mutex_lock(&topic_lockstep_lock);
		if (ret || !participant->session ||
		    participant->session->clock.session_id != session_id)
			return ret;
	}
}

/* Rates may run in real-time threads, so this takes no lock. */
static int sleep_outside_session(struct topic_participant *participant,
				 const struct topic_turn *args)
{
	u64 deadline_ns = topic_convert_deadline(args->deadline_ns), now_ns = ktime_get_ns();
	u64 wake_ns = max(deadline_ns, now_ns);

	WRITE_ONCE(participant->check_in_limit_ns, wake_ns + (wake_ns - now_ns) + RATE_CHECK_IN_NS);
	return deadline_ns ? sleep_until_woken(participant, NULL, deadline_ns) : 0;
}

static int set_order_key(struct topic_participant *participant, u64 pointer)
{
	char *key = strndup_user(u64_to_user_ptr(pointer), TOPIC_ORDER_KEY_SIZE);

	if (IS_ERR(key))
		return PTR_ERR(key);
	if (cmpxchg(&participant->order_key, NULL, key))
		kfree(key);
	return 0;
}

/* Implements TOPIC_IOC_TURN, for checked @args. */
int topic_participant_take_turn(struct topic_participant *participant, struct topic_turn *args)
{
	u64 session_id = args->clock.session_id;
	int ret = 0;

	args->clock = (struct topic_session_clock){};
	if (args->flags & TOPIC_TURN_IGNORE)
		WRITE_ONCE(participant->ignored, true);
	if (args->flags & TOPIC_TURN_LEAVE)
		WRITE_ONCE(participant->check_in_limit_ns, 0);
	if (args->flags & TOPIC_TURN_REQUEST)
		WRITE_ONCE(participant->check_in_limit_ns, U64_MAX);
	if (args->flags & TOPIC_TURN_RATE && !session_id) {
		ret = sleep_outside_session(participant, args);
		if (ret || !READ_ONCE(participant->session))
			return ret;
	}
	if (args->order_key && !READ_ONCE(participant->order_key))
		ret = set_order_key(participant, args->order_key);
	if (ret)
		return ret;

	mutex_lock(&topic_lockstep_lock);
	/* The caller's deadline is on another clock if it has not seen this session yet. */
	if (participant->session && (participant->session->clock.session_id == session_id ||
				     !(args->flags & (TOPIC_TURN_DECLARE | TOPIC_TURN_ACQUIRE)))) {
		apply_flags(participant, args);
		if (args->flags & TOPIC_TURN_ACQUIRE)
			ret = acquire_turn(participant, args, 0);
	}
	if (args->flags & TOPIC_TURN_DECLARE)
		WRITE_ONCE(participant->clock_changed, false);
	if (participant->session)
		args->clock = participant->session->clock;
	mutex_unlock(&topic_lockstep_lock);
	return ret;
}

/* A thread that polls its empty subscriber has finished with the subscriber's messages. */
void topic_participant_end_turn_if_drained(struct topic_participant *participant)
{
	struct topic_session *session;

	mutex_lock(&topic_lockstep_lock);
	session = participant->session;
	if (session && session->granted == participant && has_turn(session)) {
		topic_session_end_turn(session);
		topic_session_schedule(session);
	}
	mutex_unlock(&topic_lockstep_lock);
}

/*
 * A publisher that waits for a full queue gives up its turn, so that the subscriber can have one.
 * Returns 0 at once if the caller does not have the turn.
 */
int topic_session_wait_for_room(struct topic_endpoint *ep, bool (*is_ready)(void *arg), void *arg,
				u64 deadline_ns)
{
	struct topic_participant participant = { .wait = &ep->wait,
						 .label = &ep->label,
						 .process = ep->caller.pid,
						 .is_ready = is_ready,
						 .is_ready_arg = arg };
	struct topic_turn args = { .flags = TOPIC_TURN_DECLARE | TOPIC_TURN_WAITING |
					    TOPIC_TURN_RELEASE | TOPIC_TURN_SLEEP };
	struct topic_session *session;
	int ret = 0;

	mutex_lock(&topic_lockstep_lock);
	if (ep->session && has_turn(ep->session)) {
		topic_participant_add(&participant, ep->session);
		apply_flags(&participant, &args);
		ret = acquire_turn(&participant, &args, deadline_ns);
	}
	session = participant.session;
	if (session) {
		topic_participant_remove(&participant);
		topic_session_schedule(session);
	}
	mutex_unlock(&topic_lockstep_lock);
	topic_participant_exit(&participant);
	return ret == -ERESTARTNOHAND ? -ERESTARTSYS : ret;
}
