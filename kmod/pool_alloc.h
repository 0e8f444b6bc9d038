/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_POOL_ALLOC_H
#define TOPIC_POOL_ALLOC_H

#include "pool.h"

/* All of these may sleep. */
int topic_pool_add_block(struct topic_pool *pool, struct topic_bin *bin, struct topic_payer *payer,
			 gfp_t gfp, struct topic_buffer **buffer);
void topic_pool_fill_credit(struct topic_pool *pool, struct topic_bin *bin);
int topic_pool_populate(struct topic_pool *pool, u32 size, u32 count);
struct topic_buffer *topic_pool_lend_from(struct topic_pool *pool, struct topic_bin *bin,
					  bool replaces_loan);
void topic_pool_return_buffer(struct topic_pool *pool, struct topic_buffer *buffer);

/* Lends a buffer of at least @size, which the caller has checked. */
static inline struct topic_buffer *topic_pool_lend(struct topic_pool *pool, u32 size,
						   bool replaces_loan)
{
	return topic_pool_lend_from(pool, topic_pool_get_bin(pool, size), replaces_loan);
}

#endif
