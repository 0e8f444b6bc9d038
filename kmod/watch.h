/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_WATCH_H
#define TOPIC_WATCH_H

#include <linux/topic.h>

void topic_notify_watches(const struct topic_event *event);
long topic_watch_ioctl(void __user *argp, size_t size);

#endif
