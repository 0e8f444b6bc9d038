/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SERVER_H
#define TOPIC_SERVER_H

#include "call.h"

int topic_server_create(struct topic_publisher *pub);
void topic_server_destroy(struct topic_publisher *pub);

int topic_server_take(struct topic_publisher *pub, struct topic_request *request, bool nowait,
		      u64 deadline_ns);
int topic_server_reply(struct topic_publisher *pub, const struct topic_serve *args);
int topic_server_borrow(struct topic_publisher *pub, struct topic_call_loan *args);
int topic_server_cancel(struct topic_publisher *pub, u64 id, int outcome);
int topic_server_check_caller(struct topic_publisher *pub, u64 id);
struct topic_pool *topic_server_get_pool(struct topic_publisher *pub, u64 id);

#endif
