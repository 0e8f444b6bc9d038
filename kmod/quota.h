/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_QUOTA_H
#define TOPIC_QUOTA_H

#include <linux/atomic.h>
#include <linux/uidgid.h>

/* The objects whose number is limited for each user. */
enum topic_resource {
	TOPIC_RESOURCE_MEMORY,
	TOPIC_RESOURCE_TOPIC,
	TOPIC_RESOURCE_WATCH,
	TOPIC_RESOURCE_PARTICIPANT,
	TOPIC_RESOURCE_COUNT,
};

/**
 * struct topic_user - one user's usage
 * @link: in the table of users; users_lock, like the next two
 * @charge_count: the reference count
 * @counts: of charges, by &enum topic_resource
 * @uid: the key
 * @bytes: charged against the quota
 * @account_bytes: the part of @bytes that the user's accounts hold; accounts_lock
 */
struct topic_user {
	struct hlist_node link;
	unsigned int charge_count;
	unsigned int counts[TOPIC_RESOURCE_COUNT];
	kuid_t uid;
	atomic64_t bytes;
	u64 account_bytes;
};

/* The charge of one object to its user. A zeroed charge costs nothing. */
struct topic_charge {
	struct topic_user *user;
	enum topic_resource resource;
	u64 bytes;
};

u64 topic_get_quota_used(kuid_t uid);

int topic_charge(struct topic_charge *charge, kuid_t uid, enum topic_resource resource, u64 bytes);
int topic_charge_more(struct topic_charge *charge, u64 bytes);
void topic_charge_less(struct topic_charge *charge, u64 bytes);
void topic_charge_end(struct topic_charge *charge);
void topic_uncharge(struct topic_charge *charge);

#endif
