// SPDX-License-Identifier: GPL-2.0
/* A subscriber's lifetime: creation, its first topic, the next ones, and destruction. */
#include <linux/slab.h>

#include "abi.h"
#include "admission.h"
#include "attach.h"
#include "client.h"
#include "pool_trim.h"
#include "receive.h"
#include "status.h"
#include "subscriber.h"

/* An account that holds this fraction of the quota gets a queue's min_depth. */
#define MIN_DEPTH_DIVISOR 8

static int init_queue(struct topic_subscriber *sub, const struct topic_queue_config *requested,
		      gfp_t gfp)
{
	struct topic_account *account = sub->ep.caller.account;
	struct topic_queue_config config = *requested;
	int ret;

	if (config.min_depth &&
	    topic_account_get_bytes(account) > topic_get_quota() / MIN_DEPTH_DIVISOR)
		config.depth = config.min_depth;
	ret = topic_subscriber_charge(sub, sizeof(*sub) + TOPIC_ENDPOINT_BYTES +
						   topic_queue_get_bytes(&config));
	return ret ?: topic_queue_init(&sub->queue, &config, &sub->ep, gfp);
}

/* Makes a subscriber that has no registry entry yet, from checked arguments. */
struct topic_subscriber *topic_subscriber_alloc(const struct topic_label *label,
						const struct topic_queue_config *config,
						const struct topic_caller *caller, gfp_t gfp)
{
	struct topic_subscriber *sub = kzalloc(sizeof(*sub), gfp);
	int ret;

	if (!sub)
		return ERR_PTR(-ENOMEM);
	mutex_init(&sub->read_lock);
	topic_endpoint_init(&sub->ep, TOPIC_ROLE_SUBSCRIBER, label, caller);
	sub->ep.passive = config->flags & TOPIC_SUB_PASSIVE;
	sub->ep.weak = config->flags & (TOPIC_SUB_PASSIVE | TOPIC_SUB_WEAK);
	sub->depth_is_stated = config->depth;
	ret = init_queue(sub, config, gfp);
	if (ret) {
		topic_subscriber_destroy(sub);
		return ERR_PTR(ret);
	}
	return sub;
}

static int set_schema(struct topic_subscriber *sub, const struct topic_subscribe *args)
{
	int ret = topic_subscriber_charge(sub, args->schema_size);
	struct topic_schema *schema;

	if (ret)
		return ret;
	schema = topic_schema_create_from_user(args->schema, args->schema_size);
	if (IS_ERR(schema))
		return PTR_ERR(schema);
	sub->schema = schema;
	return 0;
}

static struct topic_subscriber *alloc_group(const struct topic_membership *membership)
{
	struct topic_subscriber *group =
		topic_subscriber_alloc(&membership->label, &membership->config,
				       &membership->member->ep.caller, GFP_KERNEL_ACCOUNT);

	if (!IS_ERR(group)) {
		group->ep.is_group = true;
		/* For a lock class of its own, since it is held while the members are woken. */
		init_waitqueue_head(&group->ep.wait);
	}
	return group;
}

static int create_membership(struct topic_subscriber *sub, const struct topic_subscribe *args)
{
	int ret = topic_subscriber_charge(sub, sizeof(*sub->membership));
	struct topic_membership *membership;
	struct topic_subscriber *spare;

	if (ret)
		return ret;
	membership = kzalloc(sizeof(*membership), GFP_KERNEL_ACCOUNT);
	if (!membership)
		return -ENOMEM;
	membership->member = sub;
	membership->config = args->queue;
	memcpy(membership->label.name, args->group, sizeof(args->group));
	sub->membership = membership;
	sub->depth_is_stated = false;

	spare = alloc_group(membership);
	if (!IS_ERR(spare))
		membership->spare = spare;
	return PTR_ERR_OR_ZERO(spare);
}

static int check_args(struct topic_subscribe *args, const struct topic_caller *caller)
{
	const struct topic_queue_config *config = &args->queue;
	int ret = args->schema_size > TOPIC_MAX_SCHEMA ? -ERANGE : topic_queue_check_config(config);

	ret = ret ?: topic_check_request(&args->address, &args->label, &args->contract, caller);
	ret = ret ?: topic_check_string(args->group, sizeof(args->group));
	if (ret)
		return ret;
	if (args->group[0] && (args->contract.service || config->min_depth ||
			       config->flags & (TOPIC_SUB_PASSIVE | TOPIC_SUB_ONE_SHOT)))
		return -EINVAL;
	return args->contract.service ? topic_client_check_config(config) : 0;
}

/* Checks @args, and makes a subscriber that nobody can see before topic_subscriber_start(). */
struct topic_subscriber *topic_subscriber_prepare(struct topic_subscribe *args,
						  const struct topic_caller *caller)
{
	struct topic_queue_config config = args->queue;
	struct topic_subscriber *sub;
	int ret = check_args(args, caller);

	if (ret)
		return ERR_PTR(ret);
	/* A member's own queue only passes on the message that it has taken. */
	if (args->group[0]) {
		config.depth = 1;
		config.history = 0;
		config.max_frames = config.flags & TOPIC_SUB_DMABUFS ? TOPIC_MAX_DMABUFS : 0;
	}

	sub = topic_subscriber_alloc(&args->label, &config, caller, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(sub))
		return sub;
	sub->required_contract = args->contract;
	sub->ep.entry = topic_entry_get(&args->address);
	ret = sub->ep.entry ? set_schema(sub, args) : -ENOMEM;
	if (!ret && args->group[0])
		ret = create_membership(sub, args);
	if (!ret && args->contract.service)
		ret = topic_client_create(sub);
	if (ret) {
		topic_subscriber_destroy(sub);
		return ERR_PTR(ret);
	}
	return sub;
}

/* Drops the references from topic_subscriber_leave_pool(). Freeing memory can take long. */
static void put_pool_and_payer(struct topic_pool *pool, struct topic_payer *payer)
{
	if (!pool)
		return;
	topic_pool_detach_payer(pool, payer);
	topic_payer_put(payer);
	if (READ_ONCE(pool->ended))
		topic_pool_trim_ended(pool);
	topic_pool_put(pool);
}

/* Frees a subscriber that has left its entry, and has no group. */
static void free_subscriber(struct topic_subscriber *sub)
{
	struct topic_payer *payer;
	struct topic_pool *pool;

	pool = topic_subscriber_leave_pool(sub, false, &payer);
	put_pool_and_payer(pool, payer);
	topic_queue_exit(&sub->queue);
	topic_schema_put(sub->schema);
	topic_account_uncharge(sub->ep.caller.account, sub->charged_bytes);
	topic_endpoint_exit(&sub->ep);
	mutex_destroy(&sub->read_lock);
	kfree_rcu(sub, ep.rcu);
}

/* Accepts NULL. */
static void destroy_group(struct topic_subscriber *group)
{
	if (!group)
		return;
	topic_leave(&group->ep);
	free_subscriber(group);
}

static void destroy_membership(struct topic_membership *membership)
{
	struct topic_subscriber *unused_group;

	mutex_lock(&topic_registry_lock);
	unused_group = topic_group_remove_member(membership);
	mutex_unlock(&topic_registry_lock);
	destroy_group(unused_group);
	destroy_group(membership->spare);
	kfree(membership);
}

/* Takes the registry lock only if @sub has an entry. */
void topic_subscriber_destroy(struct topic_subscriber *sub)
{
	topic_leave(&sub->ep);
	if (sub->membership)
		destroy_membership(sub->membership);
	if (sub->client)
		topic_client_destroy(sub->client);
	free_subscriber(sub);
}

/* Unlike a later refusal, one here fails the call. Sets the outputs of @args. */
int topic_subscriber_start(struct topic_subscriber *sub, struct topic_subscribe *args)
{
	struct topic_entry *entry = sub->ep.entry;
	int ret = 0;

	mutex_lock(&topic_registry_lock);
	if (topic_entry_is_full(entry, TOPIC_ROLE_SUBSCRIBER, &sub->ep.caller))
		ret = -EMLINK;
	else if (entry->topic)
		ret = topic_subscriber_admit(sub);

	if (!ret) {
		topic_join(&sub->ep);
		if (entry->topic)
			topic_attach(&sub->ep);
		else
			topic_notify(entry, TOPIC_EVENT_WAITING, &sub->ep);
	} else if (entry->topic) {
		topic_contract_export(&args->contract, &entry->topic->contract);
	}
	args->conflict = sub->refusal.conflict;
	mutex_unlock(&topic_registry_lock);
	return ret;
}

int topic_subscriber_reattach(struct topic_subscriber *sub)
{
	struct topic_membership *membership = sub->membership;
	struct topic_subscriber *spare = membership ? alloc_group(membership) : NULL;
	struct topic_subscriber *unused_group = NULL;
	struct topic_payer *old_payer = NULL;
	struct topic_pool *old_pool = NULL;
	struct topic *old_topic = NULL;
	struct topic_status status;
	int ret = 0;

	if (IS_ERR(spare))
		return PTR_ERR(spare);
	mutex_lock(&topic_registry_lock);
	/* This also processes the reader's claims and releases. */
	topic_endpoint_get_status(&sub->ep, &status);
	if (sub->ep.state == TOPIC_STATE_SHUT_DOWN) {
		ret = -EPIPE;
	} else if (sub->ep.state <= TOPIC_STATE_ATTACHED) {
		ret = -EISCONN;
	} else if (membership ? topic_subscriber_take_from_group(sub) : status.queued) {
		ret = -EBUSY;
	} else {
		if (membership) {
			unused_group = topic_group_remove_member(membership);
			swap(spare, membership->spare);
		}
		if (!sub->client)
			old_pool = topic_subscriber_leave_pool(sub, true, &old_payer);
		/* The caller has seen a refusal, if it is retrying after one. */
		if (sub->ep.state == TOPIC_STATE_REFUSED)
			topic_subscriber_take_refusal(sub, NULL);
		sub->is_from_listener = false;
		old_topic = topic_reset_subscriber(sub);
		topic_try_attach(sub, status.state != TOPIC_STATE_REFUSED);
	}
	mutex_unlock(&topic_registry_lock);
	put_pool_and_payer(old_pool, old_payer);
	topic_put(old_topic);
	destroy_group(unused_group);
	destroy_group(spare);
	return ret;
}
