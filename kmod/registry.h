/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_REGISTRY_H
#define TOPIC_REGISTRY_H

#include <linux/mutex.h>
#include <linux/rhashtable-types.h>
#include <linux/spinlock.h>
#include <linux/topic.h>
#include <linux/wait.h>

/*
 * Lock order:
 *
 *	topic_subscriber.read_lock	one read() at a time; held across user copies
 *	mmap_lock
 *	topic_listener.accept_lock
 *	topic_registry_lock		entries and attachments; never held across a user copy
 *	topic_dmabuf_table.lock		a publisher's registrations; held while it polls a dma-buf
 *	topic_lockstep_lock		sessions and participants; never held across a user copy
 *	topic_pool.populate_lock	one populate at a time
 *	i_mmap_rwsem			unmapping idle blocks
 *	topic_entry.lock		queues, pool, history; no allocation or user copy
 *	a dma-buf's or a group's wait queue	each passes its wake-ups on to an endpoint's
 *	accounts_lock, users_lock, topic_watch.lock, topic_source.lock	leaves
 *
 * The last reference to a pool waits for the pool's work, which takes only i_mmap_rwsem and below.
 *
 * Fields marked "both locks" determine a message's recipients. They are written under the
 * registry lock and the entry lock, and may be read under either.
 */
extern struct mutex topic_registry_lock;

/**
 * struct topic_call_queue - the calls at one address that no server has taken; entry lock
 * @list: of &struct topic_transaction, oldest first
 * @length: of @list; also read without the lock
 * @server_count: of attached and enabled servers
 * @wait: servers that sleep here are exclusive waiters, so that a call wakes one
 */
struct topic_call_queue {
	struct list_head list;
	unsigned int length;
	unsigned int server_count;
	wait_queue_head_t wait;
};

/**
 * struct topic_entry - the registry's entry for an address that is in use
 * @lock: guards the data path of every topic that has been at @address
 * @grant: the credit whose entries are not flushed yet, or NULL; @lock
 * @endpoints: by role, all that are open here in any state, in order of id; both locks, or RCU
 * @endpoint_count: their lengths; registry lock, but also read without it to size a lock hold
 * @calls: if the address has a service, or clients that wait for one
 * @last_listed: where the next call of a listing continues; registry lock
 * @topic: the live topic, or NULL; registry lock
 * @refs: from endpoints; registry lock
 * @index: orders listings
 * @inode: gives the endpoints' files an address space of their own, to unmap from
 * @hash: in the table of entries
 * @rcu: the table is read under RCU while it is resized
 * @address: the key
 *
 * Topics begin and end at an entry. An endpoint stays at one for life, so its lock never changes.
 */
struct topic_entry {
	spinlock_t lock; /* see above */
	struct topic_grant *grant;
	struct list_head endpoints[2];
	unsigned int endpoint_count[2];
	struct topic_call_queue calls;
	struct topic_endpoint *last_listed;
	struct topic *topic;
	unsigned int refs;
	u32 index;
	struct inode *inode;
	struct rhash_head hash;
	struct rcu_head rcu;
	struct topic_address address;
};

struct inode *topic_alloc_inode(void);
struct topic_entry *topic_entry_get(const struct topic_address *address);
void topic_entry_put(struct topic_entry *entry);

/* These need the registry lock. */
struct topic_entry *topic_entry_find(const struct topic_address *address);
struct topic_entry *topic_entry_find_next(const struct topic_filter *filter, u64 *cursor);
u64 topic_alloc_id(void);

int topic_registry_init(void);
void topic_registry_exit(void);

#endif
