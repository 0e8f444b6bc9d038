/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_PUBLISHER_H
#define TOPIC_PUBLISHER_H

#include "publisher_state.h"

struct topic_publisher *topic_publisher_alloc(struct topic_create *args,
					      const struct topic_caller *caller);
int topic_publisher_attach(struct topic_publisher *pub, struct topic_create *args,
			   struct topic_schema *schema);
void topic_publisher_destroy(struct topic_publisher *pub);
int topic_publisher_close_topic(struct topic_publisher *pub);

#endif
