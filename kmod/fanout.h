/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_FANOUT_H
#define TOPIC_FANOUT_H

#include "publisher_state.h"

int topic_fanout(struct topic_publisher *pub, struct topic_item *items, unsigned int count,
		 struct topic_result *result);
int topic_fanout_one(struct topic_publisher *pub, struct topic_item *item,
		     struct topic_result *result);
int topic_fanout_history(struct topic_publisher *pub, struct topic_item *item,
			 struct topic_result *result);
bool topic_would_block(struct topic_publisher *pub, const struct topic_bin *bin);
void topic_skip_stalled(struct topic_publisher *pub);
bool topic_publisher_is_writable(struct topic_publisher *pub);

#endif
