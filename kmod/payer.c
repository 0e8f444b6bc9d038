// SPDX-License-Identifier: GPL-2.0
/* Charges a subscriber's account for its part of a pool. */
#include <linux/slab.h>

#include "payer.h"

/* Sets both counts, and the account's charge with them. Only raising one can fail. */
int topic_payer_set_usage(struct topic_payer *payer, u64 reserved_bytes, u64 funded_bytes,
			  enum topic_priority priority)
{
	u64 old_charge = max(payer->reserved_bytes, payer->funded_bytes);
	u64 new_charge = max(reserved_bytes, funded_bytes);

	if (new_charge < old_charge)
		topic_account_uncharge(payer->account, old_charge - new_charge);
	else if (topic_account_charge(payer->account, new_charge - old_charge, priority))
		return -EDQUOT;
	payer->reserved_bytes = reserved_bytes;
	payer->funded_bytes = funded_bytes;
	return 0;
}

/* Fails with -ENOSPC if @account's quota or cgroup has no room for @reserved_bytes. */
struct topic_payer *topic_payer_create(struct topic_account *account, u64 reserved_bytes)
{
	/* Not accounted: the current task may be the creator of the subscriber's topic. */
	struct topic_payer *payer = kzalloc(sizeof(*payer), GFP_KERNEL);

	if (!payer)
		return ERR_PTR(-ENOMEM);
	kref_init(&payer->ref);
	INIT_LIST_HEAD(&payer->blocks);
	payer->account = topic_account_get(account);
	if (!topic_account_fits_cgroup(account, reserved_bytes) ||
	    topic_payer_set_usage(payer, reserved_bytes, 0, TOPIC_PRIORITY_BASE)) {
		topic_payer_put(payer);
		return ERR_PTR(-ENOSPC);
	}
	return payer;
}

static void release_payer(struct kref *ref)
{
	struct topic_payer *payer = container_of(ref, struct topic_payer, ref);

	topic_payer_set_usage(payer, 0, 0, TOPIC_PRIORITY_BASE);
	topic_account_put(payer->account);
	kfree(payer);
}

void topic_payer_put(struct topic_payer *payer)
{
	if (payer)
		kref_put(&payer->ref, release_payer);
}
