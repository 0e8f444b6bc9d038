/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PUBLISHER_FILE_H
#define TOPIC_PUBLISHER_FILE_H

#include "caller.h"

long topic_create_ioctl(const struct topic_caller *caller, void __user *argp, size_t size);

#endif
