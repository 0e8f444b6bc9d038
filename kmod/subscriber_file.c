// SPDX-License-Identifier: GPL-2.0
/* A subscriber's descriptor: reading, waiting and polling. */
#include <linux/compat.h>
#include <linux/poll.h>

#include "abi.h"
#include "client.h"
#include "endpoint_file.h"
#include "frame.h"
#include "lockstep_file.h"
#include "lockstep_schedule.h"
#include "mmap.h"
#include "receive.h"
#include "status.h"
#include "subscriber.h"
#include "subscriber_file.h"

static __always_inline bool is_readable(void *sub)
{
	return topic_subscriber_is_readable(sub);
}

/* The reader of a new participant of a lockstep session must wait with TOPIC_IOC_TURN instead. */
static __always_inline bool is_readable_or_in_session(void *arg)
{
	struct topic_subscriber *sub = arg;

	return is_readable(sub) || unlikely(READ_ONCE(sub->participant.clock_changed));
}

static size_t copy_pooled(const struct topic_item *item, size_t size, struct iov_iter *to)
{
	struct topic_record record = item->slot.record;
	size_t copied;

	record.ticket = 0;
	copied = copy_to_iter(&record, sizeof(record), to);
	if (copied == sizeof(record))
		copied += copy_to_iter(topic_buffer_get_data(item->buffer), record.size, to);
	if (copied == sizeof(record) + record.size)
		copied += iov_iter_zero(size - copied, to);
	return copied;
}

/* Copies out as many whole records as fit. After a fault the message stays in the read batch. */
static ssize_t read_records(struct topic_subscriber *sub, struct iov_iter *to)
{
	struct topic_queue *queue = &sub->queue;
	struct topic_item *item;
	size_t size, copied;
	ssize_t total = 0;
	int ret;

	do {
		ret = topic_subscriber_fill_read_batch(sub, iov_iter_count(to), !total);
		if (ret <= 0)
			return total ?: ret;

		item = &queue->read_batch[queue->read_batch_next];
		size = topic_get_record_size(queue, &item->slot.record);
		copied = item->buffer ? copy_pooled(item, size, to) :
					copy_to_iter(&item->slot, size, to);
		if (copied != size) {
			iov_iter_revert(to, copied);
			return total ?: -EFAULT;
		}
		topic_subscriber_advance_read_batch(sub);
		total += size;
	} while (iov_iter_count(to) && !topic_queue_is_empty(queue));
	return total;
}

static ssize_t subscriber_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct topic_subscriber *sub = to_subscriber(iocb->ki_filp->private_data);
	ssize_t ret;

	for (;;) {
		if (is_readable(sub)) {
			/* Even with nowait: -EAGAIN now would send io_uring to a worker. */
			if (mutex_lock_interruptible(&sub->read_lock))
				return -ERESTARTSYS;
			ret = read_records(sub, to);
			mutex_unlock(&sub->read_lock);
			if (ret != -EAGAIN)
				return ret;
		}
		if (topic_is_nowait(iocb))
			return -EAGAIN;
		ret = topic_endpoint_wait(&sub->ep, is_readable, sub, 0);
		if (ret)
			return ret;
	}
}

static __poll_t subscriber_poll(struct file *file, poll_table *table)
{
	struct topic_subscriber *sub = to_subscriber(file->private_data);
	enum topic_state state;
	__poll_t events = 0;

	poll_wait(file, &sub->ep.wait, table);
	topic_endpoint_begin_poll(&sub->ep);
	/* Even if messages are queued: an edge-triggered waiter sleeps without polling again. */
	if (topic_subscriber_poll(sub))
		events |= EPOLLIN | EPOLLRDNORM;
	else if (unlikely(READ_ONCE(sub->participant.session)))
		topic_participant_end_turn_if_drained(&sub->participant);
	state = topic_subscriber_get_ring_state(sub);
	if (state > TOPIC_STATE_ATTACHED)
		events |= EPOLLIN | EPOLLRDNORM |
			  (state == TOPIC_STATE_REFUSED ? EPOLLERR : EPOLLHUP);
	return events | topic_endpoint_poll_peers(&sub->ep, table);
}

static __always_inline long wait_ioctl(struct topic_subscriber *sub, u64 __user *argp)
{
	u64 deadline_ns = 0;
	int ret;

	if (argp) {
		if (copy_from_user(&deadline_ns, argp, sizeof(deadline_ns)))
			return -EFAULT;
		deadline_ns = topic_convert_deadline(deadline_ns);
	}
	ret = topic_endpoint_wait(&sub->ep, is_readable_or_in_session, sub, deadline_ns);
	/* Like poll(), it returns to a caller whose handler has run. */
	return ret == -ERESTARTSYS ? -ERESTARTNOHAND : ret;
}

static long take_ioctl(struct topic_subscriber *sub, u64 __user *argp)
{
	bool has_ended;
	long ret;

	do {
		/* Read first, so that the group's last message is seen before the end. */
		has_ended = topic_subscriber_get_ring_state(sub) > TOPIC_STATE_ATTACHED;
		ret = topic_subscriber_take_from_group(sub);
		/* wait_ioctl() does not sleep for a new participant of a lockstep session. */
		if (ret || has_ended || !argp || READ_ONCE(sub->participant.clock_changed))
			return ret;
		ret = wait_ioctl(sub, argp);
	} while (!ret);
	return ret;
}

static long member_ioctl(struct topic_subscriber *sub, unsigned int cmd, void __user *argp)
{
	struct topic_status status;

	if (cmd == TOPIC_IOC_TAKE)
		return take_ioctl(sub, argp);
	if (TOPIC_CMD(cmd) == TOPIC_CMD(TOPIC_IOC_GROUP_STATUS))
		return topic_group_get_status(sub->membership, &status) ?:
			       topic_copy_out(argp, _IOC_SIZE(cmd), &status, sizeof(status));
	return topic_endpoint_ioctl(&sub->ep, cmd, (unsigned long)argp);
}

static long call_ioctl(struct topic_subscriber *sub, void __user *argp, size_t size)
{
	struct topic_call args __uninitialized;
	int ret = topic_copy_in_fast(&args, sizeof(args), argp, size) ?:
			  topic_client_call(sub->client, &args);

	/* A signal is not an error: the call has been made, and must not be repeated. */
	if (!ret && args.flags & TOPIC_CALL_WAIT)
		topic_endpoint_wait(&sub->ep, is_readable, sub, 0);
	return ret;
}

static long client_ioctl(struct topic_subscriber *sub, unsigned int cmd, void __user *argp)
{
	size_t size = _IOC_SIZE(cmd);
	struct topic_call_loan loan;
	u64 id;

	switch (TOPIC_CMD(cmd)) {
	case TOPIC_CMD(TOPIC_IOC_CALL):
		return call_ioctl(sub, argp, size);
	case TOPIC_CMD(TOPIC_IOC_BORROW):
		return topic_copy_in_loan(&loan, argp, size)	       ?:
			       topic_client_borrow(sub->client, &loan) ?:
			       topic_copy_out(argp, size, &loan, sizeof(loan));
	case TOPIC_CMD(TOPIC_IOC_CANCEL):
		return topic_copy_in(&id, sizeof(id), argp, size) ?:
			       topic_client_cancel(sub->client, id);
	default:
		return topic_endpoint_ioctl(&sub->ep, cmd, (unsigned long)argp);
	}
}

static long open_plane_ioctl(struct topic_subscriber *sub, void __user *argp, size_t size)
{
	struct topic_open_plane args;

	return topic_copy_in(&args, sizeof(args), argp, size) ?: topic_frame_open_plane(sub, &args);
}

static long arm_ioctl(struct topic_subscriber *sub, unsigned long armed)
{
	struct topic_entry *entry = sub->ep.entry;

	if (armed > 1 || !(sub->queue.config.flags & TOPIC_SUB_ONE_SHOT))
		return -EINVAL;
	spin_lock(&entry->lock);
	topic_flush(entry);
	topic_queue_set_delivery(&sub->queue, sub->queue.delivery_enabled, armed);
	spin_unlock(&entry->lock);
	topic_wake_publishers(entry);
	return 0;
}

static long get_refusal_ioctl(struct topic_subscriber *sub, void __user *argp, size_t size)
{
	struct topic_refusal refusal = {};
	/* A bad pointer must fail the call before the refusal counts as reported. */
	int ret = topic_copy_out(argp, size, &refusal, sizeof(refusal));

	if (ret)
		return ret;
	topic_subscriber_take_refusal(sub, &refusal);
	if (refusal.error)
		topic_contract_export(&refusal.contract, &refusal.contract);
	return topic_copy_out(argp, size, &refusal, sizeof(refusal));
}

/* The commands whose arguments may grow, and those of only some kinds of subscriber. */
static noinline long other_ioctl(struct topic_subscriber *sub, unsigned int cmd, void __user *argp)
{
	if (TOPIC_CMD(cmd) == TOPIC_CMD(TOPIC_IOC_GET_REFUSAL))
		return get_refusal_ioctl(sub, argp, _IOC_SIZE(cmd));
	if (TOPIC_CMD(cmd) == TOPIC_CMD(TOPIC_IOC_OPEN_PLANE))
		return open_plane_ioctl(sub, argp, _IOC_SIZE(cmd));
	if (TOPIC_CMD(cmd) == TOPIC_CMD(TOPIC_IOC_TURN) || cmd == TOPIC_IOC_SET_NODE)
		return topic_participant_ioctl(&sub->participant, cmd, (unsigned long)argp);
	if (sub->client)
		return client_ioctl(sub, cmd, argp);
	if (sub->membership)
		return member_ioctl(sub, cmd, argp);
	return topic_endpoint_ioctl(&sub->ep, cmd, (unsigned long)argp);
}

static long subscriber_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_subscriber *sub = to_subscriber(file->private_data);

	switch (cmd) {
	case TOPIC_IOC_WAIT:
		return wait_ioctl(sub, (u64 __user *)arg);
	case TOPIC_IOC_CALL:
		return sub->client ? call_ioctl(sub, (void __user *)arg, _IOC_SIZE(cmd)) : -ENOTTY;
	case TOPIC_IOC_SYNC:
		if (arg)
			return -EINVAL;
		topic_subscriber_sync(sub);
		return 0;
	case TOPIC_IOC_REATTACH:
		return arg ? -EINVAL : topic_subscriber_reattach(sub);
	case TOPIC_IOC_ARM:
		return arm_ioctl(sub, arg);
	default:
		return other_ioctl(sub, cmd, (void __user *)arg);
	}
}

static int subscriber_release(struct inode *inode, struct file *file)
{
	topic_subscriber_destroy(to_subscriber(file->private_data));
	return 0;
}

static const struct file_operations subscriber_fops = {
	.owner = THIS_MODULE,
	.read_iter = subscriber_read_iter,
	.poll = subscriber_poll,
	.unlocked_ioctl = subscriber_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = topic_endpoint_mmap,
	.flush = topic_endpoint_flush,
	.release = subscriber_release,
	.show_fdinfo = topic_endpoint_fdinfo,
};

int topic_subscriber_prepare_fd(struct topic_subscriber *sub, struct topic_fd *fd)
{
	struct inode *inode = sub->client ? sub->ep.pool->inode : sub->ep.entry->inode;

	return topic_fd_prepare(fd, "[topic-subscriber]", &subscriber_fops, &sub->ep,
				inode->i_mapping);
}

long topic_subscribe_ioctl(const struct topic_caller *caller, void __user *argp, size_t size)
{
	size_t known_size = TOPIC_KNOWN_SIZE(struct topic_subscribe, schema_size, size);
	struct topic_subscribe args = {};
	struct topic_subscriber *sub;
	struct topic_fd fd;
	int ret;

	ret = topic_copy_in_writable(&args, known_size, argp, size);
	if (ret)
		return ret;
	sub = topic_subscriber_prepare(&args, caller);
	if (IS_ERR(sub))
		return PTR_ERR(sub);

	ret = topic_subscriber_prepare_fd(sub, &fd);
	if (ret) {
		topic_subscriber_destroy(sub);
		return ret;
	}
	ret = topic_subscriber_start(sub, &args);
	if (ret)
		ret = topic_copy_out(argp, size, &args, known_size) ?: ret;
	return topic_fd_finish(&fd, ret);
}
