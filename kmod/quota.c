// SPDX-License-Identifier: GPL-2.0
/* Each user's memory and object counts, against the module's limits. */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "params.h"
#include "quota.h"

/* Guards the table, and each user's charge_count and counts. */
static DEFINE_SPINLOCK(users_lock);
static DEFINE_HASHTABLE(users, 6);

static unsigned int get_max_count(enum topic_resource resource)
{
	switch (resource) {
	case TOPIC_RESOURCE_TOPIC:
		return topic_get_limits().max_topics;
	case TOPIC_RESOURCE_WATCH:
		return topic_get_limits().max_watches;
	case TOPIC_RESOURCE_PARTICIPANT:
		return TOPIC_MAX_PARTICIPANTS;
	default:
		return UINT_MAX;
	}
}

static struct topic_user *lookup_user(kuid_t uid)
{
	struct topic_user *user;

	lockdep_assert_held(&users_lock);
	hash_for_each_possible(users, user, link, __kuid_val(uid))
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

u64 topic_get_quota_used(kuid_t uid)
{
	struct topic_user *user;
	u64 bytes;

	spin_lock(&users_lock);
	user = lookup_user(uid);
	bytes = user ? atomic64_read(&user->bytes) : 0;
	spin_unlock(&users_lock);
	return bytes;
}

int topic_charge(struct topic_charge *charge, kuid_t uid, enum topic_resource resource, u64 bytes)
{
	struct topic_user *user, *new_user = kzalloc(sizeof(*new_user), GFP_KERNEL);
	bool too_many;
	int ret;

	if (!new_user)
		return -ENOMEM;

	spin_lock(&users_lock);
	user = lookup_user(uid);
	if (!user) {
		swap(user, new_user);
		user->uid = uid;
		hash_add(users, &user->link, __kuid_val(uid));
	}
	user->charge_count++;
	too_many = ++user->counts[resource] > get_max_count(resource);
	spin_unlock(&users_lock);
	kfree(new_user);

	*charge = (struct topic_charge){ .user = user, .resource = resource, .bytes = bytes };
	ret = too_many ? -EMLINK : topic_charge_more(charge, bytes);
	if (ret) {
		charge->bytes = 0;
		topic_uncharge(charge);
	}
	return ret;
}

/* The caller keeps track of @bytes, and subtracts them before topic_uncharge(). */
int topic_charge_more(struct topic_charge *charge, u64 bytes)
{
	s64 used = atomic64_read(&charge->user->bytes);

	do {
		if (bytes && used + bytes > topic_get_quota())
			return -EDQUOT;
	} while (!atomic64_try_cmpxchg(&charge->user->bytes, &used, used + bytes));
	return 0;
}

void topic_charge_less(struct topic_charge *charge, u64 bytes)
{
	atomic64_sub(bytes, &charge->user->bytes);
}

/* Stops counting the object, but not its memory. */
void topic_charge_end(struct topic_charge *charge)
{
	spin_lock(&users_lock);
	charge->user->counts[charge->resource]--;
	charge->resource = TOPIC_RESOURCE_MEMORY;
	charge->user->counts[charge->resource]++;
	spin_unlock(&users_lock);
}

void topic_uncharge(struct topic_charge *charge)
{
	struct topic_user *user = charge->user;
	bool last;

	if (!user)
		return;
	topic_charge_less(charge, charge->bytes);
	charge->user = NULL;

	spin_lock(&users_lock);
	user->counts[charge->resource]--;
	last = !--user->charge_count;
	if (last)
		hash_del(&user->link);
	spin_unlock(&users_lock);
	if (last)
		kfree(user);
}
