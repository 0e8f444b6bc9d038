/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ACCOUNT_H
#define TOPIC_ACCOUNT_H

#include <linux/refcount.h>

#include "quota.h"

/**
 * struct topic_account - the memory usage of one process's queues
 * @link: in the table of accounts
 * @refs: from callers and payers, and from a submission ring
 * @key: identifies the open /dev/topic that the queues came from
 * @memcg: the cgroup that backlogs are charged to; NULL for drivers
 * @charge: holds a reference to the user
 * @quota_bytes: charged to the user's quota; accounts_lock
 * @backlog_bytes: of pool memory, charged to @memcg; accounts_lock
 */
struct topic_account {
	struct hlist_node link;
	refcount_t refs;
	unsigned long key;
	struct mem_cgroup *memcg;
	struct topic_charge charge;
	u64 quota_bytes;
	u64 backlog_bytes;
};

/* The value is how many times the remaining free memory an account may hold after the charge. */
enum topic_priority {
	TOPIC_PRIORITY_BACKLOG = 1,
	/* A queue's first few buffers. */
	TOPIC_PRIORITY_BURST = 3,
	/* Rings and reservations. */
	TOPIC_PRIORITY_BASE = 7,
};

struct topic_account *topic_account_open(unsigned long key, kuid_t uid, struct mm_struct *mm);
void topic_account_put(struct topic_account *account);

int topic_account_charge(struct topic_account *account, u64 bytes, enum topic_priority priority);
void topic_account_uncharge(struct topic_account *account, u64 bytes);
u64 topic_account_get_bytes(struct topic_account *account);

int topic_account_add_backlog(struct topic_account *account, u64 bytes,
			      enum topic_priority priority);
void topic_account_sub_backlog(struct topic_account *account, u64 bytes);
bool topic_account_has_room(struct topic_account *account, u64 quota_bytes, u64 backlog_bytes,
			    enum topic_priority priority);
bool topic_account_fits_cgroup(struct topic_account *account, u64 bytes);

static inline struct topic_account *topic_account_get(struct topic_account *account)
{
	refcount_inc(&account->refs);
	return account;
}

#endif
