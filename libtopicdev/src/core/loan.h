/* SPDX-License-Identifier: MIT */
#ifndef TD_LOAN_H
#define TD_LOAN_H

#include "publisher_state.h"

/* The kernel rejects UINT32_MAX like any other size over the limit. */
static inline uint32_t td_clamp_size(size_t size)
{
	return size < UINT32_MAX ? size : UINT32_MAX;
}

/* Stores @loan, which may be NULL, as the spare loan. Returns the previous one. */
static inline struct td_loan *td_swap_spare_loan(struct topicdev_publisher *publisher,
						 struct td_loan *loan)
{
	return __atomic_exchange_n(&publisher->spare_loan, loan, __ATOMIC_ACQ_REL);
}

void td_cancel_spare_loan(struct topicdev_publisher *publisher);

/* Maps the loan that the kernel returned in @args. Cancels the loan on failure. */
int td_map_loan(struct topicdev_publisher *publisher, const struct topic_publish *args,
		struct td_loan **loan);

#endif
