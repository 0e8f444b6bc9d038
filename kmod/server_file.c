// SPDX-License-Identifier: GPL-2.0
/* A server's descriptor, and the descriptors through which it maps its clients' pools. */
#include <linux/compat.h>

#include "abi.h"
#include "endpoint_file.h"
#include "mmap.h"
#include "publisher.h"
#include "server.h"
#include "server_file.h"

#define SERVE_FLAGS (TOPIC_CALL_LOANED | TOPIC_CALL_WAIT | TOPIC_CALL_ERROR | TOPIC_CALL_KEEP)

static int pool_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	return topic_pool_mmap(file->private_data, vma);
}

static void put_pool_and_entry(struct topic_pool *pool)
{
	struct topic_entry *entry = pool->entry;

	topic_pool_put(pool);
	topic_entry_put(entry);
}

static int pool_file_release(struct inode *inode, struct file *file)
{
	put_pool_and_entry(file->private_data);
	return 0;
}

/* A mapping holds its file, so a mapping of the server's own would delay the news of its close. */
static const struct file_operations pool_fops = {
	.owner = THIS_MODULE,
	.mmap = pool_file_mmap,
	.release = pool_file_release,
};

static long open_pool(struct topic_publisher *pub, u64 id)
{
	struct topic_pool *pool = topic_server_get_pool(pub, id);
	struct topic_fd fd;
	int ret;

	if (!pool)
		return -ENOENT;
	/* This cannot fail, because @pub keeps the entry in the registry. */
	topic_entry_get(&pool->entry->address);
	ret = topic_fd_prepare(&fd, "[topic-pool]", &pool_fops, pool, pool->inode->i_mapping);
	if (ret) {
		put_pool_and_entry(pool);
		return ret;
	}
	return topic_fd_finish(&fd, 0);
}

/* For a request that could not be copied out. The server has not seen its id, so it cannot run. */
static int refuse_unseen(struct topic_publisher *pub, const struct topic_request *request)
{
	topic_server_cancel(pub, request->id, ECONNREFUSED);
	return -EFAULT;
}

static __always_inline int take_to_user(struct topic_publisher *pub, const struct topic_serve *args)
{
	struct topic_request request __uninitialized;
	int ret = topic_server_take(pub, &request, !(args->flags & TOPIC_CALL_WAIT),
				    topic_convert_deadline(args->deadline_ns));

	if (!ret && copy_to_user(u64_to_user_ptr(args->request), &request, sizeof(request)))
		return refuse_unseen(pub, &request);
	return ret;
}

static long serve_ioctl(struct topic_publisher *pub, void __user *argp, size_t size)
{
	struct topic_serve args __uninitialized;
	int ret = topic_copy_in_fast(&args, sizeof(args), argp, size), served = 0;

	if (ret)
		return ret;
	if (args.flags & ~SERVE_FLAGS || (args.flags & TOPIC_CALL_WAIT && !args.request) ||
	    (!args.id &&
	     (!args.request || args.data || args.size || args.flags & ~TOPIC_CALL_WAIT)))
		return -EINVAL;
	if (args.id)
		served = topic_server_reply(pub, &args);
	if (served < 0 || !args.request)
		return served;

	ret = take_to_user(pub, &args);
	if (!ret)
		return served | TOPIC_SERVED_REQUEST;
	/* After a reply, an error or a restart would make the caller repeat it. */
	if (args.id)
		return served;
	return ret == -ERESTARTSYS ? -ERESTARTNOHAND : ret;
}

static long borrow_ioctl(struct topic_publisher *pub, void __user *argp, size_t size)
{
	struct topic_call_loan args;
	int ret = topic_copy_in_loan(&args, argp, size) ?: topic_server_borrow(pub, &args);

	return ret ?: topic_copy_out(argp, size, &args, sizeof(args));
}

static long server_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct topic_publisher *pub = to_publisher(file->private_data);
	void __user *argp = (void __user *)arg;
	u64 id;

	switch (TOPIC_CMD(cmd)) {
	case TOPIC_CMD(TOPIC_IOC_SERVE):
		return serve_ioctl(pub, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_BORROW):
		return borrow_ioctl(pub, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_CANCEL):
		return topic_copy_in(&id, sizeof(id), argp, _IOC_SIZE(cmd)) ?:
			       topic_server_cancel(pub, id, ECONNRESET);
	case TOPIC_CMD(TOPIC_IOC_CHECK_CALLER):
		return topic_copy_in(&id, sizeof(id), argp, _IOC_SIZE(cmd)) ?:
			       topic_server_check_caller(pub, id);
	case TOPIC_CMD(TOPIC_IOC_OPEN_POOL):
		return topic_copy_in(&id, sizeof(id), argp, _IOC_SIZE(cmd)) ?: open_pool(pub, id);
	default:
		return topic_endpoint_ioctl(&pub->ep, cmd, arg);
	}
}

static ssize_t server_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct topic_publisher *pub = to_publisher(iocb->ki_filp->private_data);
	struct topic_request request;
	size_t copied;
	int ret;

	if (iov_iter_count(to) < sizeof(request))
		return -EMSGSIZE;
	ret = topic_server_take(pub, &request, topic_is_nowait(iocb), 0);
	if (ret)
		return ret == -EPIPE ? 0 : ret;
	copied = copy_to_iter(&request, sizeof(request), to);
	if (copied == sizeof(request))
		return copied;
	iov_iter_revert(to, copied);
	return refuse_unseen(pub, &request);
}

static __poll_t server_poll(struct file *file, poll_table *table)
{
	struct topic_publisher *pub = to_publisher(file->private_data);
	struct topic_entry *entry = pub->ep.entry;
	__poll_t events = 0;

	poll_wait(file, &pub->ep.wait, table);
	poll_wait(file, &entry->calls.wait, table);
	spin_lock(&entry->lock);
	if (pub->ep.state != TOPIC_STATE_ATTACHED)
		events = EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	else if (pub->ep.enabled && entry->calls.length &&
		 pub->server->held_count < TOPIC_MAX_CALLS)
		events = EPOLLIN | EPOLLRDNORM;
	spin_unlock(&entry->lock);
	return events | topic_endpoint_poll_peers(&pub->ep, table);
}

static int server_release(struct inode *inode, struct file *file)
{
	topic_publisher_destroy(to_publisher(file->private_data));
	return 0;
}

static const struct file_operations server_fops = {
	.owner = THIS_MODULE,
	.read_iter = server_read_iter,
	.poll = server_poll,
	.unlocked_ioctl = server_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.flush = topic_endpoint_flush,
	.release = server_release,
	.show_fdinfo = topic_endpoint_fdinfo,
};

int topic_server_prepare_fd(struct topic_publisher *pub, struct topic_fd *fd)
{
	return topic_fd_prepare(fd, "[topic-server]", &server_fops, &pub->ep, NULL);
}
