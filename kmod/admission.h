/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ADMISSION_H
#define TOPIC_ADMISSION_H

#include "subscriber_state.h"

bool topic_subscribers_can_follow(struct topic_entry *entry, struct topic *successor);
bool topic_subscriber_is_compatible(struct topic_subscriber *sub, const struct topic *topic);
int topic_subscriber_admit(struct topic_subscriber *sub);
struct topic_pool *topic_subscriber_leave_pool(struct topic_subscriber *sub, bool still_mapped,
					       struct topic_payer **payer);

#endif
