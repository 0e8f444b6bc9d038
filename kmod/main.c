// SPDX-License-Identifier: GPL-2.0
/* /dev/topic: provides access to topics, listings, watches and listeners. */
#include <linux/compat.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "abi.h"
#include "discovery.h"
#include "listener.h"
#include "lockstep_file.h"
#include "publisher_file.h"
#include "subscriber_file.h"
#include "watch.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static long limits_ioctl(void __user *argp, size_t size)
{
	struct topic_limits limits = topic_get_limits();

	limits.quota_used = topic_get_quota_used(current_fsuid());
	limits.time_offset_ns = topic_get_time_offset();
	return topic_copy_out(argp, size, &limits,
			      TOPIC_KNOWN_SIZE(struct topic_limits, quota_used, size));
}

static long call_with_caller(long (*ioctl)(const struct topic_caller *caller, void __user *argp,
					   size_t size),
			     struct file *file, void __user *argp, size_t size)
{
	struct topic_caller caller;
	long ret = topic_caller_init_current(&caller, file);

	if (ret)
		return ret;
	ret = ioctl(&caller, argp, size);
	topic_caller_put(&caller);
	return ret;
}

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *argp = (void __user *)arg;
	size_t size = _IOC_SIZE(cmd);

	switch (TOPIC_CMD(cmd)) {
	case TOPIC_CMD(TOPIC_IOC_LIMITS):
		return limits_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_CREATE):
		return call_with_caller(topic_create_ioctl, file, argp, size);
	case TOPIC_CMD(TOPIC_IOC_SUBSCRIBE):
		return call_with_caller(topic_subscribe_ioctl, file, argp, size);
	case TOPIC_CMD(TOPIC_IOC_LIST_TOPICS):
		return topic_list_topics_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_LIST_ENDPOINTS):
		return topic_list_endpoints_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_DESCRIBE_REQUIRED):
		return topic_describe_required_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_WATCH):
		return topic_watch_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_LISTEN):
		return call_with_caller(topic_listen_ioctl, file, argp, size);
	case TOPIC_CMD(TOPIC_IOC_DESCRIBE):
		return topic_describe_ioctl(NULL, argp, size);
	case TOPIC_CMD(TOPIC_IOC_OPEN_SESSION):
		return topic_open_session_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_OPEN_PARTICIPANT):
		return topic_open_participant_ioctl(argp, size);
	case TOPIC_CMD(TOPIC_IOC_SESSION_CLOCK):
		return topic_session_clock_ioctl(argp, size);
	default:
		return -ENOTTY;
	}
}

/* The endpoints that come from one open file share an account. Key 0 is the drivers'. */
static int device_open(struct inode *inode, struct file *file)
{
	static atomic_long_t last_key;

	file->private_data = (void *)atomic_long_inc_return(&last_key);
	return nonseekable_open(inode, file);
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "topic",
	.fops = &device_fops,
	.mode = 0660,
};

static int __init topicdev_init(void)
{
	int ret;

	topic_params_init();
	ret = topic_registry_init();
	if (ret)
		return ret;
	ret = misc_register(&device);
	if (ret)
		topic_registry_exit();
	return ret;
}
module_init(topicdev_init);

static void __exit topicdev_exit(void)
{
	misc_deregister(&device);
	topic_registry_exit();
}
module_exit(topicdev_exit);

MODULE_DESCRIPTION("Publish/subscribe through /dev/topic");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.1.0");
