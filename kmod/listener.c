// SPDX-License-Identifier: GPL-2.0
/*
 * A listener subscribes to each topic of a set as it is created. It has spare subscribers made in
 * advance, so that a topic's creator seldom waits for one, and never pays for one.
 */
#include <linux/compat.h>
#include <linux/memcontrol.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "abi.h"
#include "attach.h"
#include "listener.h"
#include "subscriber.h"
#include "subscriber_file.h"

/* The largest queue that a topic's creator may have to allocate, under the registry lock. */
#define MAX_ON_DEMAND_BYTES SZ_1M

/* The lists and the counts are under the registry lock. */
struct topic_listener {
	struct list_head link;
	struct list_head spares;
	struct list_head ready;
	unsigned int spare_count;
	unsigned int spare_target;
	unsigned int ready_count;
	unsigned int initial_count; /* ready subscribers of topics older than the listener */
	u64 missed;
	bool overflowed;
	wait_queue_head_t wait;
	struct mutex accept_lock; /* one accept at a time; outside the registry lock */
	struct topic_caller caller;
	struct topic_charge charge;
	struct topic_listen args;
};

/* Under the registry lock. */
static LIST_HEAD(listeners);

static struct topic_subscriber *alloc_subscriber(struct topic_listener *listener, gfp_t gfp)
{
	struct mem_cgroup *old_memcg = set_active_memcg(listener->caller.account->memcg);
	struct topic_subscriber *sub = topic_subscriber_alloc(
		&listener->args.label, &listener->args.queue, &listener->caller, gfp);

	set_active_memcg(old_memcg);
	return sub;
}

static int add_spare(struct topic_listener *listener)
{
	struct topic_subscriber *sub = alloc_subscriber(listener, GFP_KERNEL_ACCOUNT);

	if (IS_ERR(sub))
		return PTR_ERR(sub);
	mutex_lock(&topic_registry_lock);
	list_add(&sub->listener_link, &listener->spares);
	WRITE_ONCE(listener->spare_count, listener->spare_count + 1);
	mutex_unlock(&topic_registry_lock);
	return 0;
}

/* Returns a spare subscriber, or a new one within the backlog, or NULL. */
static struct topic_subscriber *take_subscriber(struct topic_listener *listener)
{
	struct topic_account *account = listener->caller.account;
	u64 bytes = topic_queue_get_bytes(&listener->args.queue);
	struct topic_subscriber *sub;

	if (listener->spare_count) {
		sub = list_first_entry(&listener->spares, struct topic_subscriber, listener_link);
		list_del(&sub->listener_link);
		WRITE_ONCE(listener->spare_count, listener->spare_count - 1);
		return sub;
	}
	if (listener->spare_target == listener->args.backlog ||
	    listener->ready_count >= listener->args.backlog + listener->initial_count)
		return NULL;

	/* The listener's process is not running this, so its cgroup must not be filled up. */
	if (topic_account_add_backlog(account, bytes, TOPIC_PRIORITY_BASE))
		return NULL;
	sub = alloc_subscriber(listener, topic_get_best_effort_gfp());
	topic_account_sub_backlog(account, bytes);
	return IS_ERR(sub) ? NULL : sub;
}

/* Subscribes to @entry's topic, or increments @listener->missed. */
static void subscribe(struct topic_listener *listener, struct topic_entry *entry)
{
	struct topic_subscriber *sub = NULL;

	if (!topic_entry_is_full(entry, TOPIC_ROLE_SUBSCRIBER, &listener->caller))
		sub = take_subscriber(listener);
	if (sub) {
		list_add_tail(&sub->listener_link, &listener->ready);
		WRITE_ONCE(listener->ready_count, listener->ready_count + 1);
		entry->refs++;
		sub->ep.entry = entry;
		sub->is_from_listener = true;
		topic_join(&sub->ep);
		topic_try_attach(sub, false);
	} else {
		listener->missed++;
		WRITE_ONCE(listener->overflowed, true);
	}
	wake_up_interruptible_poll(&listener->wait, EPOLLIN | EPOLLRDNORM);
}

void topic_notify_listeners(struct topic_entry *entry)
{
	struct topic_listener *listener;

	lockdep_assert_held(&topic_registry_lock);
	if (entry->topic->contract.service)
		return;
	list_for_each_entry(listener, &listeners, link)
		if (topic_filter_matches(&listener->args.filter, &entry->address))
			subscribe(listener, entry);
}

/* Subscribes to the next topic that is older than @first_id, if there is one. */
static bool subscribe_to_next(struct topic_listener *listener, u64 first_id, u64 *cursor)
{
	struct topic_entry *entry;

	mutex_lock(&topic_registry_lock);
	do
		entry = topic_entry_find_next(&listener->args.filter, cursor);
	while (entry &&
	       (!entry->topic || entry->topic->id > first_id || entry->topic->contract.service));
	if (entry) {
		listener->initial_count++;
		subscribe(listener, entry);
	}
	mutex_unlock(&topic_registry_lock);
	return entry;
}

static int refill_spares(struct topic_listener *listener)
{
	int ret = 0;

	while (!ret && READ_ONCE(listener->spare_count) < listener->spare_target)
		ret = fatal_signal_pending(current) ? -EINTR : add_spare(listener);
	return ret;
}

static int start_listener(struct topic_listener *listener)
{
	u64 first_id, cursor = 0;
	int ret = refill_spares(listener);

	if (ret)
		return ret;
	mutex_lock(&topic_registry_lock);
	first_id = topic_alloc_id();
	list_add_tail(&listener->link, &listeners);
	mutex_unlock(&topic_registry_lock);

	while (!ret && subscribe_to_next(listener, first_id, &cursor))
		ret = refill_spares(listener);
	return ret;
}

static bool is_ready(struct topic_listener *listener)
{
	return READ_ONCE(listener->ready_count) || READ_ONCE(listener->overflowed);
}

static int accept_first(struct topic_listener *listener)
{
	struct topic_subscriber *sub;
	struct topic_fd fd;
	int ret;

	mutex_lock(&topic_registry_lock);
	sub = list_first_entry_or_null(&listener->ready, struct topic_subscriber, listener_link);
	ret = listener->overflowed ? -EOVERFLOW : -EAGAIN;
	if (!sub)
		WRITE_ONCE(listener->overflowed, false);
	mutex_unlock(&topic_registry_lock);
	if (!sub)
		return ret;

	/* @sub stays first in the ready list until its descriptor exists. */
	ret = topic_subscriber_prepare_fd(sub, &fd);
	if (ret)
		return ret;
	mutex_lock(&topic_registry_lock);
	list_del(&sub->listener_link);
	WRITE_ONCE(listener->ready_count, listener->ready_count - 1);
	listener->initial_count -= !!listener->initial_count;
	mutex_unlock(&topic_registry_lock);
	return topic_fd_finish(&fd, 0);
}

static long listener_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_listener *listener = file->private_data;
	int ret;

	if (cmd != TOPIC_IOC_ACCEPT)
		return -ENOTTY;
	if (arg)
		return -EINVAL;
	for (;;) {
		if (mutex_lock_interruptible(&listener->accept_lock))
			return -ERESTARTSYS;
		ret = accept_first(listener);
		/* If memory is short, that shows as a miss when a topic finds no spare. */
		refill_spares(listener);
		mutex_unlock(&listener->accept_lock);
		if (ret != -EAGAIN || file->f_flags & O_NONBLOCK)
			return ret;
		if (wait_event_interruptible(listener->wait, is_ready(listener)))
			return -ERESTARTSYS;
	}
}

static __poll_t listener_poll(struct file *file, poll_table *table)
{
	struct topic_listener *listener = file->private_data;

	poll_wait(file, &listener->wait, table);
	return is_ready(listener) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void listener_fdinfo(struct seq_file *seq, struct file *file)
{
	struct topic_listener *listener = file->private_data;

	topic_show_filter(seq, "listener", &listener->args.filter);
	mutex_lock(&topic_registry_lock);
	seq_printf(seq, "ready:\t%u\nspare:\t%u\nmissed:\t%llu\n", listener->ready_count,
		   listener->spare_count, listener->missed);
	mutex_unlock(&topic_registry_lock);
}

static void destroy_listener(struct topic_listener *listener)
{
	struct topic_subscriber *sub, *next;

	mutex_lock(&topic_registry_lock);
	list_del(&listener->link);
	mutex_unlock(&topic_registry_lock);

	list_splice(&listener->spares, &listener->ready);
	list_for_each_entry_safe(sub, next, &listener->ready, listener_link)
		topic_subscriber_destroy(sub);
	topic_uncharge(&listener->charge);
	topic_caller_put(&listener->caller);
	mutex_destroy(&listener->accept_lock);
	kfree(listener);
}

static int listener_release(struct inode *inode, struct file *file)
{
	destroy_listener(file->private_data);
	return 0;
}

static const struct file_operations listener_fops = {
	.owner = THIS_MODULE,
	.poll = listener_poll,
	.unlocked_ioctl = listener_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = listener_release,
	.show_fdinfo = listener_fdinfo,
};

static int check_args(struct topic_listen *args)
{
	int ret = topic_check_filter(&args->filter) ?: topic_check_label(&args->label);

	if (args->reserved)
		return -EINVAL;
	if (args->backlog > TOPIC_MAX_BACKLOG)
		return -ERANGE;
	return ret ?: topic_queue_check_config(&args->queue);
}

long topic_listen_ioctl(const struct topic_caller *caller, void __user *argp, size_t size)
{
	struct topic_listener *listener;
	struct topic_listen args;
	struct topic_fd fd;
	u32 spare_target;
	u64 queue_bytes;
	int ret;

	ret = topic_copy_in(&args, sizeof(args), argp, size) ?: check_args(&args);
	if (ret)
		return ret;
	args.backlog = args.backlog ?: TOPIC_DEFAULT_BACKLOG;
	queue_bytes = topic_queue_get_bytes(&args.queue);
	spare_target = args.backlog;
	if (queue_bytes <= MAX_ON_DEMAND_BYTES)
		spare_target = min_t(u32, spare_target, TOPIC_DEFAULT_BACKLOG);
	if (spare_target * queue_bytes > topic_get_quota() / 2)
		return -EDQUOT;

	listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	if (!listener)
		return -ENOMEM;
	INIT_LIST_HEAD(&listener->link);
	INIT_LIST_HEAD(&listener->spares);
	INIT_LIST_HEAD(&listener->ready);
	init_waitqueue_head(&listener->wait);
	mutex_init(&listener->accept_lock);
	topic_caller_copy(&listener->caller, caller);
	listener->spare_target = spare_target;
	listener->args = args;

	ret = topic_charge(&listener->charge, current_fsuid(), TOPIC_RESOURCE_WATCH,
			   sizeof(*listener));
	ret = ret ?: topic_fd_prepare(&fd, "[topic-listener]", &listener_fops, listener, NULL);
	if (ret) {
		destroy_listener(listener);
		return ret;
	}
	return topic_fd_finish(&fd, start_listener(listener));
}
