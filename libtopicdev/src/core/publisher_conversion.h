/* SPDX-License-Identifier: MIT */
/*
 * Support for a publisher that has joined a topic with the other encoding of its definition. Its
 * loans are private buffers, which a commit converts and publishes as copies.
 */
#ifndef TD_PUBLISHER_CONVERSION_H
#define TD_PUBLISHER_CONVERSION_H

#include "publisher_state.h"

/* The capacity that td_convert_outgoing() needs. */
size_t td_get_converted_capacity(const struct topicdev_publisher *publisher);

/* Converts @message, whose loan, if any, is one of @publisher. Returns the size of the result. */
int td_convert_outgoing(const struct topicdev_publisher *publisher,
			const struct topicdev_outgoing *message, void *buffer);

int td_borrow_private_loan(struct topicdev_publisher *publisher, size_t size,
			   struct topicdev_loan **loan);
void td_return_private_loan(struct td_loan *loan);
void td_free_private_loans(struct topicdev_publisher *publisher);

#endif
