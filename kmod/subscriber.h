/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_SUBSCRIBER_H
#define TOPIC_SUBSCRIBER_H

#include "subscriber_state.h"

struct topic_subscriber *topic_subscriber_alloc(const struct topic_label *label,
						const struct topic_queue_config *config,
						const struct topic_caller *caller, gfp_t gfp);
struct topic_subscriber *topic_subscriber_prepare(struct topic_subscribe *args,
						  const struct topic_caller *caller);
int topic_subscriber_start(struct topic_subscriber *sub, struct topic_subscribe *args);
int topic_subscriber_reattach(struct topic_subscriber *sub);
void topic_subscriber_destroy(struct topic_subscriber *sub);

#endif
