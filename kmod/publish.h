/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PUBLISH_H
#define TOPIC_PUBLISH_H

#include <linux/sizes.h>

#include "publisher_state.h"

/* The bytes that a publisher is charged for staging batches. */
#define TOPIC_STAGE_BYTES SZ_8K

ssize_t topic_publish_iter(struct topic_publisher *pub, struct iov_iter *from, u64 source_time_ns,
			   bool nowait, struct topic_result *result);
int topic_publish_item(struct topic_publisher *pub, struct topic_item *item, bool nowait,
		       u64 deadline_ns, struct topic_result *result);
long topic_publish_ioctl(struct file *file, struct topic_publish __user *argp, size_t size);
ssize_t topic_publish_write(struct file *file, const char __user *data, size_t size, loff_t *pos);

#endif
