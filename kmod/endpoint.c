// SPDX-License-Identifier: GPL-2.0
/* The part that publishers and subscribers share. */
#include <linux/poll.h>

#include "endpoint.h"
#include "params.h"

/* The endpoints of all users at one address, in any state, as a multiple of max_endpoints. */
#define TOTAL_ENDPOINTS_FACTOR 4

void topic_endpoint_init(struct topic_endpoint *ep, enum topic_role role,
			 const struct topic_label *label, const struct topic_caller *caller)
{
	init_waitqueue_head(&ep->wait);
	ep->role = role;
	ep->enabled = true;
	ep->label = *label;
	topic_caller_copy(&ep->caller, caller);
}

void topic_endpoint_exit(struct topic_endpoint *ep)
{
	topic_pool_put(ep->pool);
	topic_put(ep->topic);
	if (ep->entry)
		topic_entry_put(ep->entry);
	topic_caller_put(&ep->caller);
}

/*
 * Whether @caller may not add an endpoint. Other users' endpoints count only while they are
 * attached, because waiting needs no permission.
 */
bool topic_entry_is_full(struct topic_entry *entry, enum topic_role role,
			 const struct topic_caller *caller)
{
	u32 limit = topic_get_limits().max_endpoints, count = 0;
	struct topic_endpoint *ep;

	lockdep_assert_held(&topic_registry_lock);
	if (entry->endpoint_count[role] < limit)
		return false;
	if (entry->endpoint_count[role] >= TOTAL_ENDPOINTS_FACTOR * limit &&
	    !(entry->topic ? topic_contract_is_owned_by(&entry->topic->contract, caller) :
			     caller->overrides_owner))
		return true;
	for_each_endpoint(ep, entry, role)
		count += ep->state == TOPIC_STATE_ATTACHED ||
			 uid_eq(ep->caller.cred->fsuid, caller->cred->fsuid);
	return count >= limit;
}

/* Call without the entry lock, after a blocking queue has gained free space or detached. */
void topic_wake_publishers(struct topic_entry *entry)
{
	struct topic_endpoint *ep;

	rcu_read_lock();
	list_for_each_entry_rcu(ep, &entry->endpoints[TOPIC_ROLE_PUBLISHER], link)
		wake_up_interruptible_poll(&ep->wait, EPOLLOUT | EPOLLWRNORM);
	rcu_read_unlock();
}
