// SPDX-License-Identifier: GPL-2.0
/*
 * Prevents one process's queues from exhausting the memory of other processes.
 *
 * Accounts draw on two resources: half of their user's quota, and their cgroup's memory. Both
 * follow one rule: an account grows only while it holds no more than a multiple of what remains
 * free. So each process that stalls leaves some memory to the rest.
 */
#include <linux/hashtable.h>
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "account.h"
#include "params.h"

/* Guards the table, the accounts' byte counts and topic_user.account_bytes. */
static DEFINE_SPINLOCK(accounts_lock);
static DEFINE_HASHTABLE(accounts, 8);

static void free_account(struct topic_account *account)
{
	topic_uncharge(&account->charge);
	mem_cgroup_put(account->memcg);
	kfree(account);
}

static struct topic_account *find_or_insert(struct topic_account *new_account)
{
	struct topic_account *account;

	lockdep_assert_held(&accounts_lock);
	hash_for_each_possible(accounts, account, link, new_account->key)
		if (account->key == new_account->key && account->memcg == new_account->memcg &&
		    account->charge.user == new_account->charge.user)
			return topic_account_get(account);
	hash_add(accounts, &new_account->link, new_account->key);
	return new_account;
}

/* Returns the account of @key, @uid and the cgroup of @mm, which may be NULL; or NULL. */
struct topic_account *topic_account_open(unsigned long key, kuid_t uid, struct mm_struct *mm)
{
	struct topic_account *account, *new_account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);

	if (!new_account)
		return NULL;
	if (topic_charge(&new_account->charge, uid, TOPIC_RESOURCE_MEMORY, 0)) {
		kfree(new_account);
		return NULL;
	}
	refcount_set(&new_account->refs, 1);
	new_account->key = key;
	new_account->memcg = mm ? get_mem_cgroup_from_mm(mm) : NULL;

	spin_lock(&accounts_lock);
	account = find_or_insert(new_account);
	spin_unlock(&accounts_lock);
	if (account != new_account)
		free_account(new_account);
	return account;
}

void topic_account_put(struct topic_account *account)
{
	bool last;

	if (!account)
		return;
	spin_lock(&accounts_lock);
	last = refcount_dec_and_test(&account->refs);
	if (last)
		hash_del(&account->link);
	spin_unlock(&accounts_lock);
	if (last)
		free_account(account);
}

static bool may_grow(u64 held_bytes, u64 bytes, s64 free_bytes, enum topic_priority priority)
{
	/* A cgroup without a limit has nearly S64_MAX free, so free_bytes is not multiplied. */
	return (s64)div_u64(held_bytes + bytes, priority) <= free_bytes - (s64)bytes;
}

static bool may_grow_in_quota(struct topic_account *account, u64 bytes,
			      enum topic_priority priority)
{
	s64 free_bytes = topic_get_quota() / 2 - account->charge.user->account_bytes;

	return may_grow(account->quota_bytes, bytes, free_bytes, priority);
}

/* Charges @bytes to the half of the user's quota that its accounts share. */
int topic_account_charge(struct topic_account *account, u64 bytes, enum topic_priority priority)
{
	struct topic_user *user = account->charge.user;
	int ret = -EDQUOT;

	if (!bytes)
		return 0;
	spin_lock(&accounts_lock);
	if (may_grow_in_quota(account, bytes, priority))
		ret = topic_charge_more(&account->charge, bytes);
	if (!ret) {
		account->quota_bytes += bytes;
		user->account_bytes += bytes;
	}
	spin_unlock(&accounts_lock);
	return ret;
}

void topic_account_uncharge(struct topic_account *account, u64 bytes)
{
	spin_lock(&accounts_lock);
	account->quota_bytes -= bytes;
	account->charge.user->account_bytes -= bytes;
	topic_charge_less(&account->charge, bytes);
	spin_unlock(&accounts_lock);
}

u64 topic_account_get_bytes(struct topic_account *account)
{
	u64 bytes;

	spin_lock(&accounts_lock);
	bytes = account->quota_bytes;
	spin_unlock(&accounts_lock);
	return bytes;
}

#ifdef CONFIG_MEMCG
static s64 get_cgroup_limit(struct mem_cgroup *memcg)
{
	u64 pages = min(READ_ONCE(memcg->memory.max), READ_ONCE(memcg->memory.high));

	return pages << PAGE_SHIFT;
}

/* The usage up to which backlogs may grow. The rest is for the cgroup's own page faults. */
static s64 get_backlog_limit(struct mem_cgroup *memcg)
{
	return get_cgroup_limit(memcg) / 4 * 3;
}

static u64 sum_backlogs(struct mem_cgroup *root)
{
	struct topic_account *account;
	unsigned int bucket;
	u64 bytes = 0;

	lockdep_assert_held(&accounts_lock);
	hash_for_each(accounts, bucket, account,
		      link) if (account->memcg && mem_cgroup_is_descendant(account->memcg, root))
		bytes += account->backlog_bytes;
	return bytes;
}

static bool may_grow_in(struct mem_cgroup *memcg, struct topic_account *account, u64 bytes,
			enum topic_priority priority)
{
	s64 usage = (u64)page_counter_read(&memcg->memory) << PAGE_SHIFT;
	s64 limit = get_backlog_limit(memcg);
	s64 allowance = limit / 4;

	if (may_grow(account->backlog_bytes, bytes, limit - usage, priority))
		return true;
	/*
	 * The usage may be page cache, and no exported function reports how much. So the
	 * cgroup's backlogs still share a small allowance. Until the cgroup has had to reclaim,
	 * which shows that it can, that is at most half of its unused memory.
	 */
	if (!atomic_long_read(&memcg->memory_events[MEMCG_MAX]) &&
	    !atomic_long_read(&memcg->memory_events[MEMCG_HIGH]))
		allowance = min(allowance, (get_cgroup_limit(memcg) - usage) / 2);
	return may_grow(account->backlog_bytes, bytes, allowance - sum_backlogs(memcg), priority);
}

static bool may_grow_in_cgroups(struct topic_account *account, u64 bytes,
				enum topic_priority priority)
{
	struct mem_cgroup *memcg;

	/* The root has no limit. */
	for (memcg = account->memcg; memcg && parent_mem_cgroup(memcg);
	     memcg = parent_mem_cgroup(memcg))
		if (!may_grow_in(memcg, account, bytes, priority))
			return false;
	return true;
}

/* Whether the cgroups would allow a backlog of @bytes if they held nothing else. */
bool topic_account_fits_cgroup(struct topic_account *account, u64 bytes)
{
	struct mem_cgroup *memcg;

	for (memcg = account->memcg; memcg && parent_mem_cgroup(memcg);
	     memcg = parent_mem_cgroup(memcg))
		if (!may_grow(0, bytes, get_backlog_limit(memcg), TOPIC_PRIORITY_BASE))
			return false;
	return true;
}
#else
static bool may_grow_in_cgroups(struct topic_account *account, u64 bytes,
				enum topic_priority priority)
{
	return true;
}

bool topic_account_fits_cgroup(struct topic_account *account, u64 bytes)
{
	return true;
}
#endif

/* Whether both charges would succeed now. */
bool topic_account_has_room(struct topic_account *account, u64 quota_bytes, u64 backlog_bytes,
			    enum topic_priority priority)
{
	bool has_space;

	spin_lock(&accounts_lock);
	has_space = (!quota_bytes || may_grow_in_quota(account, quota_bytes, priority)) &&
		    may_grow_in_cgroups(account, backlog_bytes, priority);
	spin_unlock(&accounts_lock);
	return has_space;
}

/* Counts @bytes that the caller is about to allocate in the account's cgroup. */
int topic_account_add_backlog(struct topic_account *account, u64 bytes,
			      enum topic_priority priority)
{
	bool allowed;

	spin_lock(&accounts_lock);
	allowed = may_grow_in_cgroups(account, bytes, priority);
	if (allowed)
		account->backlog_bytes += bytes;
	spin_unlock(&accounts_lock);
	return allowed ? 0 : -ENOMEM;
}

void topic_account_sub_backlog(struct topic_account *account, u64 bytes)
{
	spin_lock(&accounts_lock);
	account->backlog_bytes -= bytes;
	spin_unlock(&accounts_lock);
}
