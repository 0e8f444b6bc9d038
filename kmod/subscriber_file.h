/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SUBSCRIBER_FILE_H
#define TOPIC_SUBSCRIBER_FILE_H

#include "fd.h"
#include "subscriber_state.h"

int topic_subscriber_prepare_fd(struct topic_subscriber *sub, struct topic_fd *fd);
long topic_subscribe_ioctl(const struct topic_caller *caller, void __user *argp, size_t size);

#endif
