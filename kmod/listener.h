/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LISTENER_H
#define TOPIC_LISTENER_H

#include "caller.h"
#include "registry.h"

void topic_notify_listeners(struct topic_entry *entry);
long topic_listen_ioctl(const struct topic_caller *caller, void __user *argp, size_t size);

#endif
