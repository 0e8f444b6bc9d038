// SPDX-License-Identifier: GPL-2.0
/* A watch: the pollable stream of changes to a set of topics. */
#include <linux/kfifo.h>
#include <linux/poll.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "abi.h"
#include "fd.h"
#include "quota.h"
#include "registry.h"
#include "watch.h"

#define WATCH_DEPTH 256

struct topic_watch {
	struct list_head link;
	wait_queue_head_t wait;
	struct mutex read_lock; /* one reader at a time, from peeking to skipping */
	spinlock_t lock; /* guards events */
	struct topic_charge charge;
	struct topic_filter filter;
	DECLARE_KFIFO(events, struct topic_event, WATCH_DEPTH);
};

/* Under the registry lock. */
static LIST_HEAD(watches);

/* Queues @event for every watch whose filter matches its address. */
void topic_notify_watches(const struct topic_event *event)
{
	static const struct topic_event overflow = { .kind = TOPIC_EVENT_OVERFLOW };
	struct topic_watch *watch;

	lockdep_assert_held(&topic_registry_lock);
	list_for_each_entry(watch, &watches, link) {
		if (!topic_filter_matches(&watch->filter, &event->address))
			continue;
		/* The last entry is reserved for TOPIC_EVENT_OVERFLOW. */
		spin_lock(&watch->lock);
		kfifo_in(&watch->events, kfifo_avail(&watch->events) > 1 ? event : &overflow, 1);
		spin_unlock(&watch->lock);
		wake_up_interruptible_poll(&watch->wait, EPOLLIN | EPOLLRDNORM);
	}
}

static unsigned int count_events(struct topic_watch *watch)
{
	unsigned int count;

	spin_lock(&watch->lock);
	count = kfifo_len(&watch->events);
	spin_unlock(&watch->lock);
	return count;
}

static bool peek_event(struct topic_watch *watch, struct topic_event *event)
{
	bool found;

	spin_lock(&watch->lock);
	found = kfifo_out_peek(&watch->events, event, 1);
	spin_unlock(&watch->lock);
	return found;
}

static ssize_t read_events(struct topic_watch *watch, struct iov_iter *to)
{
	struct topic_event event;
	ssize_t total = 0;
	size_t copied;

	while (iov_iter_count(to) >= sizeof(event) && peek_event(watch, &event)) {
		copied = copy_to_iter(&event, sizeof(event), to);
		if (copied != sizeof(event)) {
			iov_iter_revert(to, copied);
			return total ?: -EFAULT;
		}
		spin_lock(&watch->lock);
		kfifo_skip(&watch->events);
		spin_unlock(&watch->lock);
		total += copied;
	}
	return total;
}

static ssize_t watch_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct topic_watch *watch = iocb->ki_filp->private_data;
	ssize_t ret;

	if (iov_iter_count(to) < sizeof(struct topic_event))
		return -EMSGSIZE;
	for (;;) {
		if (mutex_lock_interruptible(&watch->read_lock))
			return -ERESTARTSYS;
		ret = read_events(watch, to);
		mutex_unlock(&watch->read_lock);
		if (ret)
			return ret;
		if (topic_is_nowait(iocb))
			return -EAGAIN;
		if (wait_event_interruptible(watch->wait, count_events(watch)))
			return -ERESTARTSYS;
	}
}

static __poll_t watch_poll(struct file *file, poll_table *table)
{
	struct topic_watch *watch = file->private_data;

	poll_wait(file, &watch->wait, table);
	return count_events(watch) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void watch_fdinfo(struct seq_file *seq, struct file *file)
{
	struct topic_watch *watch = file->private_data;

	topic_show_filter(seq, "watch", &watch->filter);
	seq_printf(seq, "queued:\t%u\n", count_events(watch));
}

static void free_watch(struct topic_watch *watch)
{
	topic_uncharge(&watch->charge);
	mutex_destroy(&watch->read_lock);
	kvfree(watch);
}

static int watch_release(struct inode *inode, struct file *file)
{
	struct topic_watch *watch = file->private_data;

	mutex_lock(&topic_registry_lock);
	list_del(&watch->link);
	mutex_unlock(&topic_registry_lock);
	free_watch(watch);
	return 0;
}

static const struct file_operations watch_fops = {
	.owner = THIS_MODULE,
	.read_iter = watch_read_iter,
	.poll = watch_poll,
	.release = watch_release,
	.show_fdinfo = watch_fdinfo,
};

long topic_watch_ioctl(void __user *argp, size_t size)
{
	struct topic_filter filter;
	struct topic_watch *watch;
	struct topic_fd fd;
	int ret;

	ret = topic_copy_in(&filter, sizeof(filter), argp, size) ?: topic_check_filter(&filter);
	if (ret)
		return ret;
	watch = kvzalloc(sizeof(*watch), GFP_KERNEL_ACCOUNT);
	if (!watch)
		return -ENOMEM;
	init_waitqueue_head(&watch->wait);
	mutex_init(&watch->read_lock);
	spin_lock_init(&watch->lock);
	INIT_KFIFO(watch->events);
	watch->filter = filter;

	ret = topic_charge(&watch->charge, current_fsuid(), TOPIC_RESOURCE_WATCH,
			   roundup_pow_of_two(sizeof(*watch)));
	ret = ret ?: topic_fd_prepare(&fd, "[topic-watch]", &watch_fops, watch, NULL);
	if (ret) {
		free_watch(watch);
		return ret;
	}
	mutex_lock(&topic_registry_lock);
	list_add_tail(&watch->link, &watches);
	mutex_unlock(&topic_registry_lock);
	return topic_fd_finish(&fd, 0);
}
