// SPDX-License-Identifier: GPL-2.0
/* Snapshots of publishers and subscribers. */
#include "call.h"
#include "fd.h"
#include "group.h"
#include "reap.h"
#include "status.h"
#include "submission.h"

static void get_common_status(struct topic_endpoint *ep, struct topic_status *status)
{
	lockdep_assert_held(&ep->entry->lock);
	status->topic_id = ep->topic ? ep->topic->id : 0;
	status->state = ep->state;
	status->enabled = ep->enabled;
}

static void get_server_status(struct topic_publisher *pub, struct topic_status *status)
{
	struct topic_call_queue *calls = &pub->ep.entry->calls;
	struct topic_transaction *oldest =
		list_first_entry_or_null(&calls->list, struct topic_transaction, queue_link);

	status->held = pub->server->held_count;
	if (!oldest || pub->ep.state != TOPIC_STATE_ATTACHED)
		return;
	status->offered = calls->length;
	status->queued = calls->length;
	status->oldest_queued_ns = oldest->request.slot.record.publish_time_ns;
}

static void get_publisher_status(struct topic_publisher *pub, struct topic_status *status)
{
	spin_lock(&pub->ep.entry->lock);
	topic_flush(pub->ep.entry);
	get_common_status(&pub->ep, status);
	status->published = pub->published;
	status->overflowed = atomic64_read(&pub->overflowed);
	status->last_activity_ns = pub->last_publish_ns;
	status->held = bitmap_weight(pub->loan_ids, TOPIC_MAX_LOANS);
	if (pub->server)
		get_server_status(pub, status);
	spin_unlock(&pub->ep.entry->lock);
}

static void get_member_status(const struct topic_membership *membership,
			      struct topic_status *status)
{
	status->group_id = membership->group ? membership->group->ep.id : 0;
	status->queue.depth = membership->config.depth ?: TOPIC_DEFAULT_DEPTH;
	status->queue.history = membership->config.history;
	status->queue.max_frames = membership->config.max_frames;
}

static void get_subscriber_status(struct topic_subscriber *sub, struct topic_status *status)
{
	topic_subscriber_lock_exact(sub);
	get_common_status(&sub->ep, status);
	topic_queue_get_status(&sub->queue, status);
	if (sub->ep.state == TOPIC_STATE_REFUSED) {
		status->error = sub->refusal.error;
		status->conflict = sub->refusal.conflict;
	}
	if (sub->membership)
		get_member_status(sub->membership, status);
	if (sub->ep.is_group)
		status->queue.flags |= TOPIC_SUB_GROUP;
	if (sub->client) {
		status->queue.flags |= TOPIC_SUB_CLIENT;
		status->published = sub->client->call_count;
	}
	spin_unlock(&sub->ep.entry->lock);
}

void topic_endpoint_get_status(struct topic_endpoint *ep, struct topic_status *status)
{
	memset(status, 0, sizeof(*status));
	status->id = ep->id;
	status->role = ep->role;
	/* A group can outlive the process that created it. */
	status->pid = ep->is_group ? 0 : pid_vnr(ep->caller.pid);
	status->uid = from_kuid_munged(current_user_ns(), ep->caller.cred->fsuid);
	status->label = ep->label;
	if (ep->role == TOPIC_ROLE_PUBLISHER)
		get_publisher_status(to_publisher(ep), status);
	else
		get_subscriber_status(to_subscriber(ep), status);
}

/* Fails with -ENOTCONN while @membership has no group. */
int topic_group_get_status(struct topic_membership *membership, struct topic_status *status)
{
	int ret = -ENOTCONN;

	mutex_lock(&topic_registry_lock);
	if (membership->group) {
		topic_endpoint_get_status(&membership->group->ep, status);
		ret = 0;
	}
	mutex_unlock(&topic_registry_lock);
	return ret;
}

void topic_endpoint_show(struct seq_file *seq, struct topic_endpoint *ep)
{
	static const char *const states[] = { "waiting",   "attached", "closed",
					      "shut-down", "detached", "refused" };
	static const char *const policies[] = { "reject-newest", "drop-oldest", "keep-latest",
						"block" };
	struct topic_status status;

	topic_endpoint_get_status(ep, &status);
	topic_show_name(seq, "domain", ep->entry->address.domain);
	topic_show_name(seq, "topic", ep->entry->address.name);
	topic_show_name(seq, "name", ep->label.name);
	topic_show_name(seq, "node", ep->label.node);
	seq_printf(seq, "id:\t%llu\ntopic-id:\t%llu\nstate:\t%s\nenabled:\t%u\nheld:\t%u\n",
		   status.id, status.topic_id, states[status.state], status.enabled, status.held);
	if (ep->role == TOPIC_ROLE_PUBLISHER) {
		seq_printf(seq, "role:\tpublisher\npublished:\t%llu\n", status.published);
		return;
	}
	seq_printf(seq,
		   "role:\tsubscriber\npolicy:\t%s\ndepth:\t%u\npeak:\t%u\npinned-bytes:\t%llu\n",
		   policies[status.queue.policy], status.queue.depth, status.peak,
		   status.pinned_bytes);
	seq_printf(seq, "offered:\t%llu\nreceived:\t%llu\nqueued:\t%llu\n", status.offered,
		   status.received, status.queued);
	seq_printf(seq, "rejected:\t%llu\ndropped:\t%llu\noverwritten:\t%llu\n", status.rejected,
		   status.dropped, status.overwritten);
}
