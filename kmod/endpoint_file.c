// SPDX-License-Identifier: GPL-2.0
/* The file operations that publishers and subscribers share. */
#include "abi.h"
#include "attach.h"
#include "discovery.h"
#include "endpoint_file.h"
#include "status.h"

static long status_ioctl(struct topic_endpoint *ep, void __user *argp, size_t size)
{
	struct topic_status status;

	topic_endpoint_get_status(ep, &status);
	return topic_copy_out(argp, size, &status,
			      TOPIC_KNOWN_SIZE(struct topic_status, label, size));
}

static long peers_ioctl(struct topic_endpoint *ep, void __user *argp, size_t size)
{
	struct topic_peers peers;
	int ret;

	spin_lock(&ep->entry->lock);
	peers = ep->peers;
	spin_unlock(&ep->entry->lock);

	ret = topic_copy_out(argp, size, &peers, sizeof(peers));
	if (ret)
		return ret;

	spin_lock(&ep->entry->lock);
	if (!memcmp(&peers, &ep->peers, sizeof(peers)))
		WRITE_ONCE(ep->peers_changed, false);
	spin_unlock(&ep->entry->lock);
	return 0;
}

long topic_endpoint_ioctl(struct topic_endpoint *ep, unsigned int cmd, unsigned long arg)
{
	void __user *argp = (void __user *)arg;

	switch (TOPIC_CMD(cmd)) {
	case TOPIC_CMD(TOPIC_IOC_DESCRIBE):
		return topic_describe_ioctl(ep, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_STATUS):
		return status_ioctl(ep, argp, _IOC_SIZE(cmd));
	case TOPIC_CMD(TOPIC_IOC_PEERS):
		return peers_ioctl(ep, argp, _IOC_SIZE(cmd));
	case TOPIC_IOC_ENABLE:
		return arg > 1 ? -EINVAL : topic_enable(ep, arg);
	case TOPIC_IOC_SHUTDOWN:
		if (arg)
			return -EINVAL;
		topic_shut_down(ep);
		return 0;
	default:
		return -ENOTTY;
	}
}

/*
 * Only distinguishes TOPIC_EVENT_LEFT from TOPIC_EVENT_DIED. Release may run later and elsewhere,
 * as after io_uring.
 */
int topic_endpoint_flush(struct file *file, fl_owner_t owner)
{
	struct topic_endpoint *ep = file->private_data;

	WRITE_ONCE(ep->closed_on_exit, current->flags & PF_EXITING);
	return 0;
}

void topic_endpoint_fdinfo(struct seq_file *seq, struct file *file)
{
	topic_endpoint_show(seq, file->private_data);
}
