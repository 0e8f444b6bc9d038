/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PARAMS_H
#define TOPIC_PARAMS_H

#include <linux/topic.h>

/* No value of the max_size parameter allows a message above 1 GiB. */
#define TOPIC_MAX_SIZE_SHIFT 30

/* The module's parameters as they are now, without quota_used. */
struct topic_limits topic_get_limits(void);
u64 topic_get_quota(void);

void topic_params_init(void);

#endif
