// SPDX-License-Identifier: GPL-2.0
/* Lifetimes: topics begin and end, and endpoints attach, leave and notify their peers. */
#include <linux/poll.h>

#include "admission.h"
#include "attach.h"
#include "call.h"
#include "group.h"
#include "history.h"
#include "lockstep_session.h"
#include "pool_trim.h"
#include "submission.h"
#include "watch.h"

/* Notifies the watches. @ep is NULL for an event of the entry's topic itself. */
void topic_notify(struct topic_entry *entry, enum topic_event_kind kind, struct topic_endpoint *ep)
{
	struct topic *topic = ep ? ep->topic : entry->topic;
	struct topic_event event = {
		.kind = kind,
		.role = ep ? ep->role : 0,
		.topic_id = topic ? topic->id : 0,
		.endpoint_id = ep ? ep->id : 0,
		.address = entry->address,
	};

	topic_notify_watches(&event);
}

static bool is_blocker(struct topic_endpoint *ep)
{
	if (ep->role == TOPIC_ROLE_PUBLISHER)
		return to_publisher(ep)->wait_flags || ep->session;
	return to_subscriber(ep)->queue.config.policy == TOPIC_POLICY_BLOCK;
}

/* Runs before the endpoint's own fields change. Returns whether a publisher may wait for @sub. */
static bool set_subscriber_state(struct topic_subscriber *sub, enum topic_state state, bool enabled)
{
	bool was_attached = sub->ep.state == TOPIC_STATE_ATTACHED;
	bool refused = state == TOPIC_STATE_REFUSED && sub->ep.state != state;
	bool attached = state == TOPIC_STATE_ATTACHED;
	struct topic_queue *queue = &sub->queue;

	/* The queue is offered nothing more from this pool, so it needs no reservation there. */
	if (was_attached && !attached && !sub->client)
		topic_payer_set_usage(queue->payer, 0, queue->payer->funded_bytes,
				      TOPIC_PRIORITY_BASE);
	if (sub->client)
		topic_client_set_state(sub->client, state);
	topic_queue_set_delivery(queue, attached && enabled && topic_subscriber_gets_fanout(sub),
				 queue->armed);
	if (queue->delivery_enabled && !was_attached && !(queue->config.flags & TOPIC_SUB_ONE_SHOT))
		topic_history_replay(sub->ep.topic, queue, sub->follows);

	sub->refusal_pending |= refused;
	topic_subscriber_set_ring_state(sub, state);
	/* A reader that finds the next topic's messages checks the state only after a turn. */
	if (refused) {
		topic_queue_begin_turn(queue);
		topic_queue_end_turn(queue);
	}
	return was_attached && topic_queue_unblock(queue);
}

static bool is_member(struct topic_endpoint *ep)
{
	return ep->role == TOPIC_ROLE_SUBSCRIBER && to_subscriber(ep)->membership;
}

static bool is_server(struct topic_endpoint *ep)
{
	return ep->role == TOPIC_ROLE_PUBLISHER && to_publisher(ep)->server;
}

/* 1 if @ep becomes both attached and enabled, -1 if it stops being so, and otherwise 0. */
static int get_active_delta(const struct topic_endpoint *ep, enum topic_state state, bool enabled)
{
	return (state == TOPIC_STATE_ATTACHED && enabled) -
	       (ep->state == TOPIC_STATE_ATTACHED && ep->enabled);
}

/* Sets @ep's state and enabled flag, and wakes its waiters and any blocked publishers. */
static void store_state(struct topic_endpoint *ep, enum topic_state state, bool enabled)
{
	struct topic_entry *entry = ep->entry;
	bool was_attached = ep->state == TOPIC_STATE_ATTACHED;
	bool attached = state == TOPIC_STATE_ATTACHED;
	bool unblocked = false;

	lockdep_assert_held(&topic_registry_lock);
	spin_lock(&entry->lock);
	topic_flush(entry);
	if (is_blocker(ep) && attached != was_attached)
		ep->topic->blocker_count += attached ? 1 : -1;
	if (ep->role == TOPIC_ROLE_SUBSCRIBER)
		unblocked = set_subscriber_state(to_subscriber(ep), state, enabled);
	else if (is_server(ep))
		entry->calls.server_count += get_active_delta(ep, state, enabled);
	WRITE_ONCE(ep->enabled, enabled);
	WRITE_ONCE(ep->state, state);
	spin_unlock(&entry->lock);

	wake_up_interruptible_all(&ep->wait);
	if (unblocked)
		topic_wake_publishers(entry);
}

/* Also updates the service or the queue group that @ep belongs to. */
static void set_endpoint_state(struct topic_endpoint *ep, enum topic_state state, bool enabled)
{
	struct topic_call_queue *calls = &ep->entry->calls;
	int delta = get_active_delta(ep, state, enabled);
	struct topic_subscriber *group;

	/* First, so that the last member can drain the group as soon as it sees its own state. */
	if (delta && is_member(ep)) {
		group = to_subscriber(ep)->membership->group;
		group->active_member_count += delta;
		if (group->ep.enabled != !!group->active_member_count)
			store_state(&group->ep, group->ep.state, group->active_member_count);
	}
	store_state(ep, state, enabled);
	if (delta < 0 && is_server(ep)) {
		wake_up_interruptible_all(&calls->wait);
		if (!calls->server_count)
			topic_refuse_queued_calls(ep->entry);
	}
}

void topic_set_state(struct topic_endpoint *ep, enum topic_state state)
{
	set_endpoint_state(ep, state, ep->enabled);
}

static void update_peer_count(struct topic_endpoint *ep, enum topic_event_kind kind, u64 count)
{
	if (!count)
		return;
	spin_lock(&ep->entry->lock);
	if (kind == TOPIC_EVENT_JOINED)
		ep->peers.joined += count;
	else if (kind == TOPIC_EVENT_LEFT)
		ep->peers.left += count;
	else
		ep->peers.died += count;
	WRITE_ONCE(ep->peers_changed, true);
	spin_unlock(&ep->entry->lock);
	wake_up_interruptible_poll(&ep->wait, EPOLLPRI);
}

/* Notifies watches and peers that the enabled @ep has joined or left its topic. */
static void notify_peers(struct topic_endpoint *ep, enum topic_event_kind kind)
{
	struct topic_endpoint *peer;

	topic_notify(ep->entry, kind, ep);
	if (ep->passive || ep->is_group)
		return;
	ep->topic->visible_counts[ep->role] += kind == TOPIC_EVENT_JOINED ? 1 : -1;
	for_each_endpoint(peer, ep->entry, !ep->role)
		if (peer->state == TOPIC_STATE_ATTACHED)
			update_peer_count(peer, kind, 1);
}

/* Puts an endpoint on its entry's list, where it stays until topic_leave(). */
void topic_join(struct topic_endpoint *ep)
{
	struct topic_entry *entry = ep->entry;

	ep->id = topic_alloc_id();
	WRITE_ONCE(entry->endpoint_count[ep->role], entry->endpoint_count[ep->role] + 1);
	spin_lock(&entry->lock);
	list_add_tail_rcu(&ep->link, &entry->endpoints[ep->role]);
	spin_unlock(&entry->lock);
	topic_lockstep_add_endpoint(ep);
}

/* @delta is 1 when @ep attaches, and -1 when it leaves. */
static void count_endpoint(struct topic_endpoint *ep, int delta)
{
	struct topic *topic = ep->topic;

	if (topic_endpoint_keeps_topic(ep))
		topic->strong_endpoint_count += delta;
	if (ep->role == TOPIC_ROLE_PUBLISHER) {
		topic->publisher_count += delta;
		topic->weak_publisher_count += ep->weak ? delta : 0;
	}
}

static void attach_endpoint(struct topic_endpoint *ep)
{
	struct topic *topic = ep->topic;

	count_endpoint(ep, 1);
	topic_set_state(ep, TOPIC_STATE_ATTACHED);
	update_peer_count(ep, TOPIC_EVENT_JOINED, topic->visible_counts[!ep->role]);
	if (ep->enabled)
		notify_peers(ep, TOPIC_EVENT_JOINED);
}

/* Attaches the group that the admission of @member has created, if it did create one. */
static void attach_new_group(struct topic_subscriber *member)
{
	struct topic_subscriber *group = member->membership->group;

	if (group->ep.id)
		return;
	group->follows = member->follows;
	group->ep.enabled = member->ep.enabled;
	topic_join(&group->ep);
	attach_endpoint(&group->ep);
}

/* For an endpoint that has been admitted, and so has its topic and pool. */
void topic_attach(struct topic_endpoint *ep)
{
	if (is_member(ep))
		attach_new_group(to_subscriber(ep));
	attach_endpoint(ep);
}

static void detach_endpoint(struct topic_endpoint *ep, enum topic_state state)
{
	topic_set_state(ep, state);
	update_peer_count(ep, TOPIC_EVENT_LEFT, ep->topic->visible_counts[!ep->role]);
}

/* Attaches a waiting subscriber if there is a topic, and records a refusal. */
void topic_try_attach(struct topic_subscriber *sub, bool follows)
{
	sub->follows = follows;
	if (sub->ep.entry->topic) {
		if (!topic_subscriber_admit(sub)) {
			topic_attach(&sub->ep);
			return;
		}
		topic_set_state(&sub->ep, TOPIC_STATE_REFUSED);
	}
	topic_notify(sub->ep.entry, TOPIC_EVENT_WAITING, &sub->ep);
}

/* Makes a subscriber that has no pool wait again. Returns its reference to its last topic. */
struct topic *topic_reset_subscriber(struct topic_subscriber *sub)
{
	struct topic *topic = sub->ep.topic;

	topic_set_state(&sub->ep, TOPIC_STATE_WAITING);
	spin_lock(&sub->ep.entry->lock);
	sub->ep.topic = NULL;
	spin_unlock(&sub->ep.entry->lock);
	return topic;
}

/* Whether @sub would have received the messages of @topic if it had reattached in time. */
static bool has_missed_topic(struct topic_subscriber *sub, const struct topic *topic)
{
	u32 flags = sub->queue.config.flags & (TOPIC_SUB_REATTACHES | TOPIC_SUB_ONE_SHOT);
	/* A group is disabled because its members are detached. */
	bool enabled = sub->ep.enabled || sub->ep.is_group;

	return sub->ep.state == TOPIC_STATE_DETACHED && sub->ep.topic != topic && enabled &&
	       flags == TOPIC_SUB_REATTACHES && !sub->ep.weak && !sub->is_from_listener &&
	       topic_subscriber_gets_fanout(sub) && topic_subscriber_is_compatible(sub, topic);
}

/* Reattaching counts only the live topic's messages as lost, so those of @topic are counted now. */
static void count_missed_messages(struct topic_entry *entry, const struct topic *topic)
{
	struct topic_subscriber *sub;

	for_each_subscriber(sub, entry) {
		if (!has_missed_topic(sub, topic))
			continue;
		spin_lock(&entry->lock);
		topic_queue_count_rejected(&sub->queue, topic->sequence);
		spin_unlock(&entry->lock);
	}
}

/* A refusal ends with the topic that refused the subscriber. */
static void end_refusals(struct topic_entry *entry)
{
	struct topic_subscriber *sub;

	for_each_subscriber(sub, entry) {
		if (sub->ep.state != TOPIC_STATE_REFUSED)
			continue;
		if (sub->is_from_listener)
			topic_set_state(&sub->ep, TOPIC_STATE_DETACHED);
		else
			topic_put(topic_reset_subscriber(sub));
	}
}

/* The caller attaches the first publisher before it drops the registry lock. */
void topic_begin(struct topic_entry *entry, struct topic *topic)
{
	struct topic_subscriber *sub;

	topic->id = topic_alloc_id();
	entry->topic = topic_get(topic);
	topic_notify(entry, TOPIC_EVENT_CREATED, NULL);
	for_each_subscriber(sub, entry)
		if (sub->ep.state == TOPIC_STATE_WAITING)
			topic_try_attach(sub, false);
}

/*
 * Leaves every attached endpoint in @state, and frees the address. Returns the topic's reference to
 * its pool, for topic_put_ended_pool().
 */
struct topic_pool *topic_end(struct topic_entry *entry, enum topic_state state)
{
	struct topic *topic = entry->topic;
	struct topic_pool *pool = topic->pool;
	struct topic_endpoint *ep;

	/* Publishers first, so that all subscribers end on the same message. */
	for_each_endpoint(ep, entry, TOPIC_ROLE_PUBLISHER)
		if (ep->state == TOPIC_STATE_ATTACHED)
			detach_endpoint(ep, state);
	/* Groups next, so that each member which sees the end can drain its group. */
	for_each_endpoint(ep, entry, TOPIC_ROLE_SUBSCRIBER)
		if (ep->state == TOPIC_STATE_ATTACHED && ep->is_group)
			detach_endpoint(ep, state);
	for_each_endpoint(ep, entry, TOPIC_ROLE_SUBSCRIBER)
		if (ep->state == TOPIC_STATE_ATTACHED)
			detach_endpoint(ep, state);
	count_missed_messages(entry, topic);
	end_refusals(entry);
	topic_notify(entry, TOPIC_EVENT_ENDED, NULL);
	entry->topic = NULL;

	/* Endpoints may reference @topic indefinitely, so release its resources now. */
	topic_history_clear(topic);
	spin_lock(&entry->lock);
	WRITE_ONCE(pool->ended, true);
	spin_unlock(&entry->lock);
	topic->pool = NULL;
	topic_charge_end(&topic->charge);
	topic_put(topic);
	return pool;
}

/* Freeing a large pool takes long, and must not delay other users of the registry. Accepts NULL. */
void topic_put_ended_pool(struct topic_pool *pool)
{
	if (!pool)
		return;
	topic_pool_trim_ended(pool);
	topic_pool_put(pool);
}

int topic_enable(struct topic_endpoint *ep, bool enabled)
{
	int ret = 0;

	mutex_lock(&topic_registry_lock);
	if (ep->state == TOPIC_STATE_SHUT_DOWN) {
		ret = -EPIPE;
	} else if (ep->enabled != enabled) {
		set_endpoint_state(ep, ep->state, enabled);
		if (ep->state == TOPIC_STATE_ATTACHED)
			notify_peers(ep, enabled ? TOPIC_EVENT_JOINED : TOPIC_EVENT_LEFT);
	}
	mutex_unlock(&topic_registry_lock);
	return ret;
}

/* Returns the result of topic_end() if @ep was the last strong endpoint, and otherwise NULL. */
static struct topic_pool *shut_down_endpoint(struct topic_endpoint *ep, enum topic_event_kind kind)
{
	struct topic *topic = ep->topic;

	if (ep->state != TOPIC_STATE_ATTACHED) {
		if (ep->state == TOPIC_STATE_WAITING || ep->state == TOPIC_STATE_REFUSED)
			topic_notify(ep->entry, kind, ep);
		topic_set_state(ep, TOPIC_STATE_SHUT_DOWN);
		return NULL;
	}

	detach_endpoint(ep, TOPIC_STATE_SHUT_DOWN);
	if (ep->enabled)
		notify_peers(ep, kind);
	if (ep->role == TOPIC_ROLE_PUBLISHER)
		topic_history_close(topic, to_publisher(ep)->history);
	count_endpoint(ep, -1);
	return topic->strong_endpoint_count ? NULL : topic_end(ep->entry, TOPIC_STATE_DETACHED);
}

void topic_shut_down(struct topic_endpoint *ep)
{
	struct topic_pool *ended_pool;

	mutex_lock(&topic_registry_lock);
	ended_pool = shut_down_endpoint(ep, TOPIC_EVENT_LEFT);
	mutex_unlock(&topic_registry_lock);
	topic_put_ended_pool(ended_pool);
}

/* After this only wakers, under RCU, can reach the endpoint. */
void topic_leave(struct topic_endpoint *ep)
{
	enum topic_event_kind kind =
		READ_ONCE(ep->closed_on_exit) ? TOPIC_EVENT_DIED : TOPIC_EVENT_LEFT;
	struct topic_entry *entry = ep->entry;
	struct topic_pool *ended_pool;

	if (!ep->id)
		return;
	mutex_lock(&topic_registry_lock);
	ended_pool = shut_down_endpoint(ep, kind);
	topic_lockstep_remove_endpoint(ep);
	WRITE_ONCE(entry->endpoint_count[ep->role], entry->endpoint_count[ep->role] - 1);
	entry->last_listed = NULL;
	spin_lock(&entry->lock);
	list_del_rcu(&ep->link);
	spin_unlock(&entry->lock);
	mutex_unlock(&topic_registry_lock);
	topic_put_ended_pool(ended_pool);
}
