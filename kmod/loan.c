// SPDX-License-Identifier: GPL-2.0
/* The buffers that a publisher has borrowed, by number. */
#include <linux/nospec.h>

#include "loan.h"
#include "pool_alloc.h"

struct topic_buffer *topic_loan_claim(struct topic_publisher *pub, unsigned long loan)
{
	if (loan - 1 >= TOPIC_MAX_LOANS)
		return NULL;
	return xchg(&pub->loans[array_index_nospec(loan - 1, TOPIC_MAX_LOANS)], NULL);
}

void topic_loan_offer(struct topic_publisher *pub, u32 loan, struct topic_buffer *buffer)
{
	/* Pairs with the xchg() in topic_loan_claim(). */
	smp_store_release(&pub->loans[loan - 1], buffer);
}

void topic_loan_retire(struct topic_publisher *pub, u32 loan)
{
	clear_bit_unlock(loan - 1, pub->loan_ids);
}

int topic_loan_cancel(struct topic_publisher *pub, unsigned long loan)
{
	struct topic_buffer *buffer = topic_loan_claim(pub, loan);

	if (!buffer)
		return -ENOENT;
	topic_pool_return_buffer(pub->ep.pool, buffer);
	topic_loan_retire(pub, loan);
	return 0;
}

int topic_loan_create(struct topic_publisher *pub, struct topic_publish *args)
{
	struct topic_buffer *buffer;
	unsigned int bit;

	if (READ_ONCE(pub->ep.state) != TOPIC_STATE_ATTACHED)
		return -EPIPE;
	do {
		bit = find_first_zero_bit(pub->loan_ids, TOPIC_MAX_LOANS);
		if (bit >= TOPIC_MAX_LOANS)
			return -ENOBUFS;
	} while (test_and_set_bit_lock(bit, pub->loan_ids));

	buffer = topic_pool_lend(pub->ep.pool, topic_get_loan_size(args->loan_size), false);
	if (IS_ERR(buffer)) {
		topic_loan_retire(pub, bit + 1);
		return PTR_ERR(buffer);
	}
	args->loan = bit + 1;
	args->loan_size = min(topic_buffer_get_bin(buffer)->size, pub->ep.topic->max_size);
	args->loan_offset = topic_buffer_get_offset(buffer);
	topic_loan_offer(pub, args->loan, buffer);
	return 0;
}
