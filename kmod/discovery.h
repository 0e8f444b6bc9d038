/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_DISCOVERY_H
#define TOPIC_DISCOVERY_H

#include "endpoint.h"

long topic_describe_ioctl(struct topic_endpoint *ep, void __user *argp, size_t size);
long topic_describe_required_ioctl(void __user *argp, size_t size);
long topic_list_topics_ioctl(void __user *argp, size_t size);
long topic_list_endpoints_ioctl(void __user *argp, size_t size);

#endif
