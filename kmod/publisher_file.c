// SPDX-License-Identifier: GPL-2.0
/* A publisher's descriptor. */
#include <linux/compat.h>

#include "abi.h"
#include "credit.h"
#include "endpoint_file.h"
#include "fanout.h"
#include "fd.h"
#include "frame.h"
#include "loan.h"
#include "mmap.h"
#include "pool_alloc.h"
#include "publish.h"
#include "publisher.h"
#include "publisher_file.h"
#include "server_file.h"

static long populate_ioctl(struct topic_publisher *pub, void __user *argp, size_t size)
{
	const struct topic *topic = pub->ep.topic;
	struct topic_populate args;
	int ret = topic_copy_in(&args, sizeof(args), argp, size);

	if (ret)
		return ret;
	if (args.size > topic->max_size)
		return -EMSGSIZE;
	if (READ_ONCE(pub->ep.state) != TOPIC_STATE_ATTACHED)
		return -EPIPE;
	if (args.size >= PAGE_SIZE)
		return topic_pool_populate(pub->ep.pool, args.size, args.count);

	/* Such a message is queued in part of a page or in its slot, but its loan is a page. */
	ret = topic_pool_populate(pub->ep.pool, PAGE_SIZE, min(args.count, topic->contract.loans));
	if (ret || args.size < topic->inline_limit)
		return ret;
	return topic_pool_populate(pub->ep.pool, args.size, args.count);
}

static noinline long publish_frame_ioctl(struct file *file, void __user *argp, size_t size)
{
	struct topic_publish_frame args;
	int ret = topic_copy_in_writable(&args, sizeof(args), argp, size);

	ret = ret   ?:
		      topic_frame_publish(to_publisher(file->private_data), &args,
					  args.flags & TOPIC_PUBLISH_NOWAIT ||
						  file->f_flags & O_NONBLOCK);
	if (ret)
		return ret == -ERESTARTSYS ? -ERESTARTNOHAND : ret;
	/* After the message is published, an error would make the caller duplicate it. */
	topic_copy_out(argp, size, &args, sizeof(args));
	return 0;
}

static noinline long reclaim_ioctl(struct topic_publisher *pub, void __user *argp, size_t size)
{
	u64 mask = 0;
	/* A bad pointer must fail the call before a dma-buf counts as reported. */
	int ret = topic_copy_out(argp, size, &mask, sizeof(mask));

	if (ret)
		return ret;
	mask = topic_frame_reclaim(pub);
	return topic_copy_out(argp, size, &mask, sizeof(mask));
}

static long publisher_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_publisher *pub = to_publisher(file->private_data);
	void __user *argp = (void __user *)arg;

	if (likely(cmd == TOPIC_IOC_PUBLISH))
		return topic_publish_ioctl(file, argp, sizeof(struct topic_publish));

	switch (TOPIC_CMD(cmd)) {
	case TOPIC_CMD(TOPIC_IOC_PUBLISH):
		return topic_publish_ioctl(file, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_GET_CREDIT):
		return topic_credit_ioctl(pub, argp, _IOC_SIZE(cmd));
	case TOPIC_IOC_CANCEL_LOAN:
		return topic_loan_cancel(pub, arg);
	case TOPIC_CMD(TOPIC_IOC_POPULATE):
		return populate_ioctl(pub, argp, _IOC_SIZE(cmd));
	case TOPIC_IOC_REGISTER_DMABUF:
		return arg > INT_MAX ? -EBADF :
				       topic_dmabuf_register(&pub->dmabufs, pub->ep.entry, arg);
	case TOPIC_IOC_UNREGISTER_DMABUF:
		return topic_frame_unregister(pub, arg);
	case TOPIC_CMD(TOPIC_IOC_PUBLISH_FRAME):
		return publish_frame_ioctl(file, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_RECLAIM):
		return reclaim_ioctl(pub, argp, _IOC_SIZE(cmd));
	case TOPIC_IOC_CLOSE_TOPIC:
		return arg ? -EINVAL : topic_publisher_close_topic(pub);
	case TOPIC_IOC_SKIP_STALLED:
		if (arg || !(pub->wait_flags & TOPIC_CREATE_WAIT_REJECTING))
			return -EINVAL;
		topic_skip_stalled(pub);
		return 0;
	default:
		return topic_endpoint_ioctl(&pub->ep, cmd, arg);
	}
}

static ssize_t publisher_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct topic_result result = {};

	return topic_publish_iter(to_publisher(iocb->ki_filp->private_data), from, 0,
				  topic_is_nowait(iocb), &result);
}

static __poll_t publisher_poll(struct file *file, poll_table *table)
{
	struct topic_publisher *pub = to_publisher(file->private_data);
	__poll_t events = 0;

	poll_wait(file, &pub->ep.wait, table);
	/* This takes the entry lock, which orders the rest after poll_wait(). */
	if (topic_publisher_is_writable(pub))
		events |= EPOLLOUT | EPOLLWRNORM;
	if (READ_ONCE(pub->dmabufs.lent) &&
	    poll_requested_events(table) & (EPOLLIN | EPOLLRDNORM) && topic_frame_poll(pub))
		events |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(pub->ep.state) != TOPIC_STATE_ATTACHED)
		events |= EPOLLHUP;
	return events | topic_endpoint_poll_peers(&pub->ep, table);
}

static int publisher_release(struct inode *inode, struct file *file)
{
	topic_publisher_destroy(to_publisher(file->private_data));
	return 0;
}

static const struct file_operations publisher_fops = {
	.owner = THIS_MODULE,
	.write = topic_publish_write,
	.write_iter = publisher_write_iter,
	.poll = publisher_poll,
	.unlocked_ioctl = publisher_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = topic_endpoint_mmap,
	.flush = topic_endpoint_flush,
	.release = publisher_release,
	.show_fdinfo = topic_endpoint_fdinfo,
};

static int create_fd(struct topic_publisher *pub, struct topic_create *args,
		     struct topic_schema *schema, void __user *argp, size_t size)
{
	struct topic_fd fd;
	int ret;

	/* All that can fail comes first, since others see an attachment at once. */
	if (pub->server)
		ret = topic_server_prepare_fd(pub, &fd);
	else
		ret = topic_fd_prepare(&fd, "[topic-publisher]", &publisher_fops, &pub->ep,
				       pub->ep.entry->inode->i_mapping);
	if (ret) {
		topic_publisher_destroy(pub);
		return ret;
	}
	ret = topic_publisher_attach(pub, args, schema);
	return topic_fd_finish(&fd, topic_copy_out(argp, size, args, sizeof(*args)) ?: ret);
}

long topic_create_ioctl(const struct topic_caller *caller, void __user *argp, size_t size)
{
	struct topic_publisher *pub;
	struct topic_create args;
	struct topic_schema *schema;
	int ret;

	ret = topic_copy_in_writable(&args, sizeof(args), argp, size);
	if (ret)
		return ret;
	pub = topic_publisher_alloc(&args, caller);
	if (IS_ERR(pub))
		return PTR_ERR(pub);

	schema = topic_schema_create_from_user(args.schema, args.schema_size);
	if (IS_ERR(schema)) {
		topic_publisher_destroy(pub);
		return PTR_ERR(schema);
	}
	ret = create_fd(pub, &args, schema, argp, size);
	topic_schema_put(schema);
	return ret;
}
