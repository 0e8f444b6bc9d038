/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_ATTACH_H
#define TOPIC_ATTACH_H

#include "subscriber_state.h"

/* These take the registry lock. */
int topic_enable(struct topic_endpoint *ep, bool enabled);
void topic_shut_down(struct topic_endpoint *ep);
void topic_leave(struct topic_endpoint *ep);

/* These need the registry lock. */
void topic_begin(struct topic_entry *entry, struct topic *topic);
struct topic_pool *__must_check topic_end(struct topic_entry *entry, enum topic_state state);
void topic_join(struct topic_endpoint *ep);
void topic_attach(struct topic_endpoint *ep);
void topic_set_state(struct topic_endpoint *ep, enum topic_state state);
void topic_notify(struct topic_entry *entry, enum topic_event_kind kind, struct topic_endpoint *ep);
struct topic *topic_reset_subscriber(struct topic_subscriber *sub);
void topic_try_attach(struct topic_subscriber *sub, bool follows);

/* The caller must not hold the registry lock. */
void topic_put_ended_pool(struct topic_pool *pool);

#endif
