// SPDX-License-Identifier: GPL-2.0
/* Decides which endpoints, nodes and rates belong to a lockstep session. */
#include "lockstep_schedule.h"
#include "lockstep_session.h"
#include "publisher_state.h"
#include "submission.h"

/* Changed under the registry lock and the lockstep lock. */
static LIST_HEAD(sessions);
/* Of struct topic_file_participant, under the registry lock. The rates are hashed by process. */
static LIST_HEAD(nodes);
static DEFINE_HASHTABLE(rates, 8);

/* One user must not be able to stop, or to change the time for, another user's programs. */
static bool may_control(const struct topic_session *session, kuid_t uid)
{
	return session->controls_all_users || uid_eq(session->uid, uid);
}

static struct topic_entry *get_next_entry(const struct topic_session *session, u64 *cursor)
{
	struct topic_filter filter = {};

	memcpy(filter.prefix.domain, session->domain, sizeof(session->domain));
	return topic_entry_find_next(&filter, cursor);
}

/* Calls @visit for each endpoint of the session's domain until it returns true. */
static bool visit_endpoints(struct topic_session *session,
			    bool (*visit)(struct topic_endpoint *ep, struct topic_session *session,
					  const void *arg),
			    const void *arg)
{
	struct topic_endpoint *ep;
	struct topic_entry *entry;
	u64 cursor = 0;
	int role;

	while ((entry = get_next_entry(session, &cursor)))
		for (role = TOPIC_ROLE_PUBLISHER; role <= TOPIC_ROLE_SUBSCRIBER; role++)
			for_each_endpoint(ep, entry, role)
				if (visit(ep, session, arg))
					return true;
	return false;
}

/*
 * Passive subscribers delay nobody, a group has no reader, and calls belong to the caller's turn.
 */
bool topic_endpoint_can_be_participant(struct topic_endpoint *ep)
{
	return ep->role == TOPIC_ROLE_SUBSCRIBER && !ep->passive && !ep->is_group &&
	       !to_subscriber(ep)->client;
}

static void set_endpoint_session(struct topic_endpoint *ep, struct topic_session *session)
{
	spin_lock(&ep->entry->lock);
	topic_flush(ep->entry);
	WRITE_ONCE(ep->session, session);
	if (ep->role == TOPIC_ROLE_PUBLISHER) {
		if (ep->state == TOPIC_STATE_ATTACHED && !to_publisher(ep)->wait_flags)
			ep->topic->blocker_count += session ? 1 : -1;
	} else if (topic_endpoint_can_be_participant(ep)) {
		struct topic_queue *queue = &to_subscriber(ep)->queue;

		topic_queue_begin_turn(queue);
		WRITE_ONCE(queue->ring->lockstep, !!session);
		topic_queue_end_turn(queue);
	}
	spin_unlock(&ep->entry->lock);
}

/* A replay that lacks a participant is not deterministic, so a full session fails. */
static bool check_capacity(struct topic_session *session)
{
	if (session->participant_count < TOPIC_MAX_PARTICIPANTS)
		return true;
	WRITE_ONCE(session->overflowed, true);
	return false;
}

static void add_file_participant(struct topic_file_participant *file_participant,
				 struct topic_session *session)
{
	if (file_participant->participant.session || !may_control(session, file_participant->uid) ||
	    !check_capacity(session))
		return;
	topic_participant_add(&file_participant->participant, session);
	topic_participant_wake(&file_participant->participant);
}

static void add_rates(struct topic_session *session, const struct pid *process)
{
	struct topic_file_participant *file_participant;

	hash_for_each_possible(rates, file_participant, rate_link, (unsigned long)process) {
		if (file_participant->participant.process != process)
			continue;
		/* The newest is first, and the older ones have joined no later than it. */
		if (file_participant->participant.session == session || session->overflowed)
			break;
		add_file_participant(file_participant, session);
	}
}

static void add_subscriber(struct topic_participant *participant, struct topic_session *session)
{
	topic_participant_add(participant, session);
	/* The thread that waits for the subscriber need not be the one that has opened it. */
	if (wq_has_sleeper(participant->wait)) {
		put_pid(participant->thread);
		participant->thread = NULL;
	}
	participant->checked_in = session->holder == task_pid(current);
	topic_participant_wake(participant);
}

static bool try_add_endpoint(struct topic_endpoint *ep, struct topic_session *session,
			     const void *unused)
{
	if (ep->session || ep->passive || !ep->caller.pid ||
	    !may_control(session, ep->caller.cred->fsuid) ||
	    (topic_endpoint_can_be_participant(ep) && !check_capacity(session)))
		return false;
	set_endpoint_session(ep, session);
	if (topic_endpoint_can_be_participant(ep))
		add_subscriber(&to_subscriber(ep)->participant, session);
	add_rates(session, ep->caller.pid);
	return false;
}

void topic_lockstep_add_endpoint(struct topic_endpoint *ep)
{
	struct topic_session *session;

	lockdep_assert_held(&topic_registry_lock);
	if (ep->role == TOPIC_ROLE_SUBSCRIBER) {
		struct topic_participant *participant = &to_subscriber(ep)->participant;

		participant->wait = &ep->wait;
		participant->subscriber = to_subscriber(ep);
		participant->label = &ep->label;
		participant->process = ep->caller.pid;
		/* A listener's subscribers are created by the publisher's thread. */
		if (ep->caller.pid == task_tgid(current))
			participant->thread = get_pid(task_pid(current));
	}
	list_for_each_entry(session, &sessions, link) {
		if (strcmp(session->domain, ep->entry->address.domain))
			continue;
		mutex_lock(&topic_lockstep_lock);
		session->generation += ep->role == TOPIC_ROLE_SUBSCRIBER;
		try_add_endpoint(ep, session, NULL);
		mutex_unlock(&topic_lockstep_lock);
	}
}

void topic_participant_describe(const struct topic_participant *participant,
				struct pid_namespace *viewer, struct topic_participant_info *info)
{
	memset(info, 0, sizeof(*info));
	info->label = *participant->label;
	info->pid = pid_nr_ns(participant->process, viewer);
	info->exit_status = -1;
	if (participant->subscriber)
		memcpy(info->topic, participant->subscriber->ep.entry->address.name,
		       TOPIC_NAME_SIZE);
}

static void report_departure(struct topic_participant *participant)
{
	struct topic_session *session = participant->session;
	struct topic_participant_info info;

	topic_participant_describe(participant, ns_of_pid(session->player), &info);
	if (READ_ONCE(participant->subscriber->ep.closed_on_exit))
		info.exit_status = current->flags & PF_EXITING ? current->exit_code : 0;
	/* A weak subscriber, such as a recorder's, is closed whenever its topic ends. */
	if (info.exit_status <= 0 &&
	    (participant->has_departed || participant->subscriber->ep.weak))
		return;
	participant->has_departed = true;
	/* A death must not be lost among subscribers that were closed on purpose. */
	if (kfifo_is_full(&session->departures) && info.exit_status >= 0)
		kfifo_skip(&session->departures);
	kfifo_in(&session->departures, &info, 1);
	wake_up_interruptible(&session->wait);
}

/* The session does not wait for a stopped node, so it may end before the subscribers are closed. */
void topic_lockstep_report_stopped_node(struct topic_participant *node)
{
	struct topic_participant *participant;

	mutex_lock(&topic_lockstep_lock);
	if (node->session)
		for_each_session_participant(participant, node->session)
			if (participant->node == node)
				report_departure(participant);
	mutex_unlock(&topic_lockstep_lock);
}

void topic_lockstep_remove_endpoint(struct topic_endpoint *ep)
{
	struct topic_session *session = ep->session;

	lockdep_assert_held(&topic_registry_lock);
	if (session) {
		mutex_lock(&topic_lockstep_lock);
		set_endpoint_session(ep, NULL);
		if (topic_endpoint_can_be_participant(ep)) {
			report_departure(&to_subscriber(ep)->participant);
			topic_participant_remove(&to_subscriber(ep)->participant);
			topic_session_schedule(session);
		}
		mutex_unlock(&topic_lockstep_lock);
	}
	if (ep->role == TOPIC_ROLE_SUBSCRIBER)
		topic_participant_exit(&to_subscriber(ep)->participant);
}

static bool is_endpoint_of_process(struct topic_endpoint *ep, struct topic_session *session,
				   const void *process)
{
	return ep->session == session && ep->caller.pid == process;
}

static bool belongs_to_session(const struct topic_file_participant *file_participant,
			       struct topic_session *session)
{
	if (!may_control(session, file_participant->uid))
		return false;
	if (file_participant->args.flags & TOPIC_PARTICIPANT_RATE)
		return visit_endpoints(session, is_endpoint_of_process,
				       file_participant->participant.process);
	return !strcmp(file_participant->args.domain, session->domain);
}

void topic_lockstep_add_participant(struct topic_file_participant *file_participant)
{
	struct topic_session *session;

	mutex_lock(&topic_registry_lock);
	if (file_participant->args.flags & TOPIC_PARTICIPANT_RATE)
		hash_add(rates, &file_participant->rate_link,
			 (unsigned long)file_participant->participant.process);
	else
		list_add_tail(&file_participant->node_link, &nodes);
	list_for_each_entry(session, &sessions, link) {
		if (!belongs_to_session(file_participant, session))
			continue;
		mutex_lock(&topic_lockstep_lock);
		add_file_participant(file_participant, session);
		mutex_unlock(&topic_lockstep_lock);
	}
	mutex_unlock(&topic_registry_lock);
}

void topic_lockstep_remove_participant(struct topic_file_participant *file_participant)
{
	struct topic_session *session;

	mutex_lock(&topic_registry_lock);
	if (file_participant->args.flags & TOPIC_PARTICIPANT_RATE)
		hash_del(&file_participant->rate_link);
	else
		list_del(&file_participant->node_link);
	session = file_participant->participant.session;
	if (session) {
		mutex_lock(&topic_lockstep_lock);
		topic_participant_remove(&file_participant->participant);
		topic_session_schedule(session);
		mutex_unlock(&topic_lockstep_lock);
	}
	mutex_unlock(&topic_registry_lock);
}

int topic_session_begin(struct topic_session *session)
{
	struct topic_file_participant *file_participant;
	struct topic_session *other;

	mutex_lock(&topic_registry_lock);
	list_for_each_entry(other, &sessions, link) {
		if (!strcmp(other->domain, session->domain) && may_control(other, session->uid)) {
			mutex_unlock(&topic_registry_lock);
			return -EBUSY;
		}
	}
	session->clock.session_id = topic_alloc_id();
	mutex_lock(&topic_lockstep_lock);
	list_add_tail(&session->link, &sessions);
	list_for_each_entry(file_participant, &nodes, node_link)
		if (belongs_to_session(file_participant, session))
			add_file_participant(file_participant, session);
	visit_endpoints(session, try_add_endpoint, NULL);
	mutex_unlock(&topic_lockstep_lock);
	mutex_unlock(&topic_registry_lock);
	return 0;
}

static bool leave_session(struct topic_endpoint *ep, struct topic_session *session,
			  const void *unused)
{
	if (ep->session == session)
		set_endpoint_session(ep, NULL);
	return false;
}

/* Every participant continues on the real clock. */
void topic_session_end(struct topic_session *session)
{
	struct topic_participant *participant, *next;

	mutex_lock(&topic_registry_lock);
	mutex_lock(&topic_lockstep_lock);
	list_del(&session->link);
	visit_endpoints(session, leave_session, NULL);
	topic_session_end_turn(session);
	list_for_each_entry_safe(participant, next, &session->participants, link) {
		topic_participant_remove(participant);
		WRITE_ONCE(participant->clock_changed, !participant->subscriber);
		topic_participant_wake(participant);
	}
	mutex_unlock(&topic_lockstep_lock);
	mutex_unlock(&topic_registry_lock);
}

/* Fills @clock for its session_id, or with zeros if that session has ended. */
void topic_session_get_clock(struct topic_session_clock *clock)
{
	u64 session_id = clock->session_id;
	struct topic_session *session;

	*clock = (struct topic_session_clock){};
	mutex_lock(&topic_lockstep_lock);
	list_for_each_entry(session, &sessions, link)
		if (session->clock.session_id == session_id)
			*clock = session->clock;
	mutex_unlock(&topic_lockstep_lock);
}
