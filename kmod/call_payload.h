/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CALL_PAYLOAD_H
#define TOPIC_CALL_PAYLOAD_H

#include <linux/uaccess.h>

#include "pool_alloc.h"

/* Copies a request or a reply to @item. @pool is the client's, and is unused for a small one. */
static __always_inline int topic_copy_payload(struct topic_item *item, struct topic_pool *pool,
					      u64 address, u32 size)
{
	const void __user *data = u64_to_user_ptr(address);
	struct topic_buffer *buffer;

	item->slot.record.size = size;
	if (likely(size <= TOPIC_INLINE_SIZE))
		return topic_copy_from_user_bounded(topic_item_set_inline(item), data, size) ?
			       -EFAULT :
			       0;

	buffer = topic_pool_lend(pool, size, false);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	if (!copy_from_user(topic_item_set_buffer(item, buffer), data, size))
		return 0;
	topic_pool_return_buffer(pool, buffer);
	return -EFAULT;
}

/* Makes @size bytes of @loan the payload of @item, which takes the loan. Needs the entry lock. */
static inline int topic_commit_payload(struct topic_item *item, struct topic_buffer *loan, u32 size)
{
	if (!loan)
		return -ENOENT;
	if (size > topic_buffer_get_bin(loan)->size)
		return -EMSGSIZE;
	item->slot.record.size = size;
	if (size > TOPIC_INLINE_SIZE) {
		topic_item_set_buffer(item, loan);
		return 0;
	}
	memcpy(topic_item_set_inline(item), topic_buffer_get_data(loan), size);
	__topic_pool_return_buffer(loan->block->pool, loan);
	return 0;
}

/* Lends a buffer of the client's @pool, and sets the outputs of @args. */
static inline struct topic_buffer *topic_borrow_payload(struct topic_pool *pool,
							struct topic_call_loan *args, u32 max_size)
{
	struct topic_buffer *buffer;

	if (args->size > max_size)
		return ERR_PTR(-EMSGSIZE);
	buffer = topic_pool_lend(pool, topic_get_loan_size(args->size), false);
	if (!IS_ERR(buffer)) {
		args->offset = topic_buffer_get_offset(buffer);
		args->size = min(topic_buffer_get_bin(buffer)->size, max_size);
	}
	return buffer;
}

#endif
