// SPDX-License-Identifier: GPL-2.0
/* A publisher's lifetime, from finding or creating its topic to its destruction. */
#include <linux/slab.h>

#include "admission.h"
#include "attach.h"
#include "credit.h"
#include "frame.h"
#include "history.h"
#include "listener.h"
#include "loan.h"
#include "pool_work.h"
#include "publish.h"
#include "publisher.h"
#include "server.h"

#define CREATE_FLAGS                                                              \
	(TOPIC_CREATE_REPLACE | TOPIC_CREATE_DISABLED | TOPIC_CREATE_WAIT_FLAGS | \
	 TOPIC_CREATE_AUTO_REPLACE | TOPIC_CREATE_WEAK)

/* Checks @args, and makes a publisher that is not attached yet. */
struct topic_publisher *topic_publisher_alloc(struct topic_create *args,
					      const struct topic_caller *caller)
{
	struct topic_publisher *pub;
	int ret;

	if (args->flags & ~CREATE_FLAGS || args->reserved ||
	    (args->contract.service && args->flags & TOPIC_CREATE_WAIT_FLAGS))
		return ERR_PTR(-EINVAL);
	if (args->schema_size > TOPIC_MAX_SCHEMA)
		return ERR_PTR(-ERANGE);
	ret = topic_check_request(&args->address, &args->label, &args->contract, caller);
	if (ret)
		return ERR_PTR(ret);

	pub = kzalloc(sizeof(*pub), GFP_KERNEL_ACCOUNT);
	if (!pub)
		return ERR_PTR(-ENOMEM);
	topic_endpoint_init(&pub->ep, TOPIC_ROLE_PUBLISHER, &args->label, caller);
	topic_dmabuf_table_init(&pub->dmabufs, &pub->ep.wait);
	ret = topic_charge(
		&pub->charge, caller->cred->fsuid, TOPIC_RESOURCE_MEMORY,
		sizeof(*pub) + TOPIC_ENDPOINT_BYTES +
			(args->contract.service ? sizeof(*pub->server) : TOPIC_STAGE_BYTES));
	if (!ret && args->contract.service)
		ret = topic_server_create(pub);
	if (!ret) {
		pub->wait_flags = args->flags & TOPIC_CREATE_WAIT_FLAGS;
		pub->ep.weak = args->flags & TOPIC_CREATE_WEAK;
		pub->ep.enabled = !(args->flags & TOPIC_CREATE_DISABLED);
		pub->ep.entry = topic_entry_get(&args->address);
		if (pub->ep.entry)
			return pub;
	}
	topic_publisher_destroy(pub);
	return ERR_PTR(ret ?: -ENOMEM);
}

void topic_publisher_destroy(struct topic_publisher *pub)
{
	unsigned int id;

	topic_leave(&pub->ep);
	if (pub->server)
		topic_server_destroy(pub);
	topic_release_submission(pub);
	while (pub->dmabufs.registered)
		topic_frame_unregister(pub, __ffs64(pub->dmabufs.registered));
	mutex_destroy(&pub->dmabufs.lock);
	for_each_set_bit(id, pub->loan_ids, TOPIC_MAX_LOANS)
		topic_loan_cancel(pub, id + 1);
	kfree(pub->stage);
	topic_uncharge(&pub->charge);
	topic_endpoint_exit(&pub->ep);
	kfree_rcu(pub, ep.rcu);
}

/**
 * struct attachment - the objects that a publisher allocates outside the registry lock
 * @args: the request
 * @new_topic: NULL until a new topic is needed
 * @history: NULL until a new history is needed
 * @history_topic: a reference to the topic that @history must be allocated for next, or NULL
 */
struct attachment {
	struct topic_create *args;
	struct topic *new_topic;
	struct topic_history *history;
	struct topic *history_topic;
};

/* Returns 0 if @pub may join @topic. */
static int check_admission(struct topic_publisher *pub, struct topic_create *args,
			   struct topic *topic)
{
	args->conflict = 0;
	if (!topic_contract_permits(&topic->contract, &pub->ep.caller, MAY_WRITE))
		return -EACCES;
	args->conflict = topic_contract_find_conflict(&args->contract, &topic->contract);
	if (args->conflict)
		return args->conflict & TOPIC_TYPE_FIELDS ? -EPROTOTYPE : -EEXIST;
	return topic->publisher_count && !topic->contract.multi_publisher ? -EBUSY : 0;
}

static bool may_auto_replace(const struct topic *topic, const struct topic_caller *caller)
{
	/* Not by CAP_CHOWN: the topic would pass to root, and lock its owner out. */
	if (topic_caller_is_user(caller, topic->contract.owner))
		return true;
	/* Any user could create a topic of this name if the weak publishers had never run. */
	if (topic->provisional && !topic->publisher_count)
		return true;
	return topic->created_weakly && topic_contract_permits(&topic->contract, caller, MAY_WRITE);
}

/* For a @pub that cannot join the entry's topic. Without a new topic, the result is tentative. */
static bool may_replace(struct topic_publisher *pub, const struct attachment *attachment)
{
	const struct topic_caller *caller = &pub->ep.caller;
	struct topic *topic = pub->ep.entry->topic;
	u32 flags = attachment->args->flags;

	if (topic->publisher_count > (pub->ep.weak ? 0 : topic->weak_publisher_count))
		return false;
	if (flags & TOPIC_CREATE_REPLACE && topic_contract_is_owned_by(&topic->contract, caller))
		return true;
	if (!(flags & TOPIC_CREATE_AUTO_REPLACE) || !may_auto_replace(topic, caller))
		return false;
	return !attachment->new_topic ||
	       topic_subscribers_can_follow(pub->ep.entry, attachment->new_topic);
}

/* Returns the topic that @pub is to publish on, or NULL if a new topic must be allocated. */
static struct topic *choose_topic(struct topic_publisher *pub, struct attachment *attachment)
{
	struct topic_entry *entry = pub->ep.entry;
	int ret;

	if (topic_entry_is_full(entry, TOPIC_ROLE_PUBLISHER, &pub->ep.caller))
		return ERR_PTR(-EMLINK);
	if (entry->topic) {
		ret = check_admission(pub, attachment->args, entry->topic);
		if (!ret)
			return entry->topic;
		if (!may_replace(pub, attachment))
			return ERR_PTR(ret);
	}
	attachment->args->conflict = 0;
	return attachment->new_topic;
}

/* Sets @ended_pool if @topic replaces another. */
static int attach_to(struct topic_publisher *pub, struct topic *topic,
		     struct attachment *attachment, struct topic_pool **ended_pool)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic_history *history;

	/* First, because the waiting subscribers may take all that is left of the ceiling. */
	history = topic_history_open(topic, &attachment->history);
	if (IS_ERR(history))
		return PTR_ERR(history);
	if (topic != entry->topic) {
		if (entry->topic)
			*ended_pool = topic_end(entry, TOPIC_STATE_DETACHED);
		topic_begin(entry, topic);
		topic_notify_listeners(entry);
	}
	topic->provisional &= pub->ep.weak;
	pub->history = history;
	pub->ep.topic = topic_get(topic);
	pub->ep.pool = topic_pool_get(topic->pool);
	topic_join(&pub->ep);
	topic_attach(&pub->ep);
	return 0;
}

/* Returns -EAGAIN if a topic or a history must be allocated for @attachment. */
static int try_attach(struct topic_publisher *pub, struct attachment *attachment)
{
	struct topic_entry *entry = pub->ep.entry;
	struct topic_pool *ended_pool = NULL;
	struct topic *topic;
	int ret = -EAGAIN;

	mutex_lock(&topic_registry_lock);
	topic = choose_topic(pub, attachment);
	if (IS_ERR(topic)) {
		ret = PTR_ERR(topic);
	} else if (topic) {
		if (topic_needs_new_history(topic) &&
		    !topic_history_matches(attachment->history, topic))
			attachment->history_topic = topic_get(topic);
		else
			ret = attach_to(pub, topic, attachment, &ended_pool);
	}
	if (ret != -EAGAIN && entry->topic)
		topic_contract_export(&attachment->args->contract, &entry->topic->contract);
	mutex_unlock(&topic_registry_lock);
	topic_put_ended_pool(ended_pool);
	return ret;
}

static int create_topic(struct topic_publisher *pub, struct attachment *attachment,
			struct topic_schema *schema)
{
	struct topic_pool *pool;
	struct topic *topic;

	topic = topic_alloc(&attachment->args->contract, &pub->ep.caller, schema);
	if (IS_ERR(topic))
		return PTR_ERR(topic);
	attachment->new_topic = topic;
	pool = topic_pool_create(pub->ep.entry, pub->ep.entry->inode, &topic->contract,
				 topic->max_size, topic_pool_run_work);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	topic->pool = pool;
	topic->created_weakly = pub->ep.weak;
	topic->provisional = true;
	return 0;
}

static int create_history(struct attachment *attachment)
{
	struct topic_history *history;

	topic_history_free(attachment->history);
	history = topic_history_alloc(&attachment->history_topic->contract);
	attachment->history = IS_ERR(history) ? NULL : history;
	topic_put(attachment->history_topic);
	attachment->history_topic = NULL;
	return PTR_ERR_OR_ZERO(history);
}

/* Finds or creates the topic, and sets the outputs of @args. */
int topic_publisher_attach(struct topic_publisher *pub, struct topic_create *args,
			   struct topic_schema *schema)
{
	struct attachment attachment = { .args = args };
	int ret;

	args->conflict = 0;
	/* There is a fourth attempt only if another process has replaced the topic meanwhile. */
	while ((ret = try_attach(pub, &attachment)) == -EAGAIN) {
		ret = attachment.history_topic ? create_history(&attachment) :
						 create_topic(pub, &attachment, schema);
		if (!ret && fatal_signal_pending(current))
			ret = -EINTR;
		if (ret)
			break;
	}
	topic_history_free(attachment.history);
	topic_put(attachment.new_topic);
	return ret;
}

int topic_publisher_close_topic(struct topic_publisher *pub)
{
	struct topic_pool *ended_pool = NULL;
	int ret = 0;

	mutex_lock(&topic_registry_lock);
	if (pub->ep.state == TOPIC_STATE_ATTACHED)
		ended_pool = topic_end(pub->ep.entry, TOPIC_STATE_CLOSED);
	else if (pub->ep.state != TOPIC_STATE_CLOSED)
		ret = -EPIPE;
	mutex_unlock(&topic_registry_lock);
	topic_put_ended_pool(ended_pool);
	return ret;
}
