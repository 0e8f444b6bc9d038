/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LOAN_H
#define TOPIC_LOAN_H

#include "publisher_state.h"

int topic_loan_create(struct topic_publisher *pub, struct topic_publish *args);
int topic_loan_cancel(struct topic_publisher *pub, unsigned long loan);

/* A commit claims its loan, and then retires it or, if the message did not go, offers it again. */
struct topic_buffer *topic_loan_claim(struct topic_publisher *pub, unsigned long loan);
void topic_loan_offer(struct topic_publisher *pub, u32 loan, struct topic_buffer *buffer);
void topic_loan_retire(struct topic_publisher *pub, u32 loan);

#endif
