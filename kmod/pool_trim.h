/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_POOL_TRIM_H
#define TOPIC_POOL_TRIM_H

#include "pool.h"

/* All of these may sleep. */
void topic_pool_free_retired(struct topic_pool *pool);
bool topic_pool_retire_any(struct topic_pool *pool, const struct topic_bin *except);
void topic_pool_retire_idle(struct topic_pool *pool, struct topic_bin *bin,
			    unsigned long min_idle_time);
void topic_pool_detach_payer(struct topic_pool *pool, struct topic_payer *payer);
void topic_pool_trim_ended(struct topic_pool *pool);

#endif
