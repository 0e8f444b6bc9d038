/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_FUNDING_H
#define TOPIC_FUNDING_H

#include "queue.h"

/* These need the entry lock. */
void topic_update_priority(struct topic_queue *queue, const struct topic_bin *bin);
struct topic_payer *topic_choose_payer(struct topic_pool *pool, const struct topic_bin *bin);
void topic_limit_payer(struct topic_pool *pool, struct topic_payer *payer,
		       const struct topic_bin *bin);
void topic_inherit_limit(struct topic_pool *pool, struct topic_payer *payer);

#endif
