/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PAYER_H
#define TOPIC_PAYER_H

#include <linux/kref.h>

#include "account.h"
#include "params.h"

/* Buffer sizes are powers of two from 128 bytes, and each size has a bin. So have frames. */
#define TOPIC_MIN_BUFFER_SHIFT 7
#define TOPIC_BIN_COUNT (TOPIC_MAX_SIZE_SHIFT - TOPIC_MIN_BUFFER_SHIFT + 2)

/**
 * struct topic_payer - the memory that one subscriber has added to one pool; entry lock
 * @ref: from the subscriber and from each block
 * @account: the subscriber's, which is charged max(@reserved_bytes, @funded_bytes)
 * @blocks: the blocks that are charged to the subscriber and are not retired
 * @reserved_bytes: charged in advance, for a stated depth
 * @funded_bytes: in its blocks, retired ones included
 * @priority: of the block that it is about to pay for
 * @detached: the subscriber has left the pool
 * @limited: the subscriber could not pay, and may pin only what @grace_count or @limits allow
 * @failed_bin: the index of the bin that it could not pay for
 * @grace_count: how many buffers of any size it may pin while @limited
 * @funded_counts: by bin, the buffers in @blocks
 * @limits: by bin, how many buffers it may pin while @limited
 *
 * Buffers of one bin are interchangeable, so a subscriber need not pin those that it paid for.
 */
struct topic_payer {
	struct kref ref;
	struct topic_account *account;
	struct list_head blocks;
	u64 reserved_bytes;
	u64 funded_bytes;
	enum topic_priority priority;
	bool detached;
	bool limited;
	u8 failed_bin;
	u8 grace_count;
	u32 funded_counts[TOPIC_BIN_COUNT];
	u32 limits[TOPIC_BIN_COUNT];
};

struct topic_payer *topic_payer_create(struct topic_account *account, u64 reserved_bytes);
void topic_payer_put(struct topic_payer *payer);
int topic_payer_set_usage(struct topic_payer *payer, u64 reserved_bytes, u64 funded_bytes,
			  enum topic_priority priority);

static inline struct topic_payer *topic_payer_get(struct topic_payer *payer)
{
	kref_get(&payer->ref);
	return payer;
}

#endif
