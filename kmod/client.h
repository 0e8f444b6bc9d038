/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_CLIENT_H
#define TOPIC_CLIENT_H

#include "call.h"

int topic_client_check_config(const struct topic_queue_config *config);
int topic_client_create(struct topic_subscriber *sub);
void topic_client_destroy(struct topic_client *client);

int topic_client_call(struct topic_client *client, const struct topic_call *args);
int topic_client_borrow(struct topic_client *client, struct topic_call_loan *args);
int topic_client_cancel(struct topic_client *client, u64 id);

#endif
