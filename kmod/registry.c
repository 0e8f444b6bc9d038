// SPDX-License-Identifier: GPL-2.0
/* The registry: finds entries by address, and lists them. */
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/pseudo_fs.h>
#include <linux/rhashtable.h>
#include <linux/xarray.h>

#include "abi.h"
#include "registry.h"

/* See registry.h for the fields that this lock guards. */
DEFINE_MUTEX(topic_registry_lock);

static const struct rhashtable_params table_params = {
	.key_len = sizeof(struct topic_address),
	.key_offset = offsetof(struct topic_entry, address),
	.head_offset = offsetof(struct topic_entry, hash),
	.automatic_shrinking = true,
};

static struct rhashtable table;
static DEFINE_XARRAY_ALLOC(listing);
static struct vfsmount *inodes;

u64 topic_alloc_id(void)
{
	static u64 last_id;

	lockdep_assert_held(&topic_registry_lock);
	return ++last_id;
}

struct topic_entry *topic_entry_find(const struct topic_address *address)
{
	lockdep_assert_held(&topic_registry_lock);
	return rhashtable_lookup_fast(&table, address, table_params);
}

/* Returns the first entry of @filter from @cursor on, and moves @cursor past it. */
struct topic_entry *topic_entry_find_next(const struct topic_filter *filter, u64 *cursor)
{
	struct topic_entry *entry;
	unsigned long index;

	lockdep_assert_held(&topic_registry_lock);
	if (*cursor > INT_MAX)
		return NULL;
	xa_for_each_start(&listing, index, entry, *cursor) {
		if (topic_filter_matches(filter, &entry->address)) {
			*cursor = index + 1;
			return entry;
		}
	}
	return NULL;
}

/* Returns an inode that gives files an address space of their own. */
struct inode *topic_alloc_inode(void)
{
	return alloc_anon_inode(inodes->mnt_sb);
}

static struct topic_entry *alloc_entry(const struct topic_address *address)
{
	struct topic_entry *entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);

	if (!entry)
		return NULL;
	entry->inode = topic_alloc_inode();
	if (IS_ERR(entry->inode)) {
		kfree(entry);
		return NULL;
	}
	spin_lock_init(&entry->lock);
	INIT_LIST_HEAD(&entry->endpoints[TOPIC_ROLE_PUBLISHER]);
	INIT_LIST_HEAD(&entry->endpoints[TOPIC_ROLE_SUBSCRIBER]);
	INIT_LIST_HEAD(&entry->calls.list);
	init_waitqueue_head(&entry->calls.wait);
	entry->address = *address;
	return entry;
}

static void free_entry(struct topic_entry *entry)
{
	iput(entry->inode);
	kfree_rcu(entry, rcu);
}

static int insert_entry(struct topic_entry *entry)
{
	int ret = xa_alloc(&listing, &entry->index, entry, xa_limit_31b, GFP_KERNEL);

	if (ret)
		return ret;
	ret = rhashtable_insert_fast(&table, &entry->hash, table_params);
	if (ret)
		xa_erase(&listing, entry->index);
	return ret;
}

/* Finds the entry, or else inserts @new_entry if there is one. */
static struct topic_entry *acquire_entry(const struct topic_address *address,
					 struct topic_entry *new_entry)
{
	struct topic_entry *entry;

	mutex_lock(&topic_registry_lock);
	entry = topic_entry_find(address);
	if (!entry && new_entry && !insert_entry(new_entry))
		entry = new_entry;
	if (entry)
		entry->refs++;
	mutex_unlock(&topic_registry_lock);
	return entry;
}

/* Finds or creates an entry. Returns NULL if an allocation fails. */
struct topic_entry *topic_entry_get(const struct topic_address *address)
{
	struct topic_entry *new_entry, *entry = acquire_entry(address, NULL);

	if (entry)
		return entry;

	/* Not under the lock, where a cgroup at its limit would stall all users. */
	new_entry = alloc_entry(address);
	if (!new_entry)
		return NULL;
	entry = acquire_entry(address, new_entry);
	if (entry != new_entry)
		free_entry(new_entry);
	return entry;
}

void topic_entry_put(struct topic_entry *entry)
{
	bool last;

	mutex_lock(&topic_registry_lock);
	last = !--entry->refs;
	if (last) {
		rhashtable_remove_fast(&table, &entry->hash, table_params);
		xa_erase(&listing, entry->index);
	}
	mutex_unlock(&topic_registry_lock);
	if (last)
		free_entry(entry);
}

static int init_fs_context(struct fs_context *context)
{
	return init_pseudo(context, ANON_INODE_FS_MAGIC) ? 0 : -ENOMEM;
}

/* No owner: the mount would pin the module permanently, and each entry's user pins it. */
static struct file_system_type inode_fs = {
	.name = KBUILD_MODNAME,
	.init_fs_context = init_fs_context,
	.kill_sb = kill_anon_super,
};

int __init topic_registry_init(void)
{
	int ret = rhashtable_init(&table, &table_params);

	if (ret)
		return ret;
	inodes = kern_mount(&inode_fs);
	if (IS_ERR(inodes))
		rhashtable_destroy(&table);
	return PTR_ERR_OR_ZERO(inodes);
}

void topic_registry_exit(void)
{
	kern_unmount(inodes);
	rhashtable_destroy(&table);
	xa_destroy(&listing);
}
