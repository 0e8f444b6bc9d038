/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_REAP_H
#define TOPIC_REAP_H

#include "subscriber_state.h"

void topic_subscriber_lock_exact(struct topic_subscriber *sub) __acquires(&sub->ep.entry->lock);
void topic_pool_reap_for(struct topic_pool *pool, const struct topic_bin *bin, u32 count);
void topic_pool_reap_all(struct topic_pool *pool);

#endif
