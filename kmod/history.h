/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_HISTORY_H
#define TOPIC_HISTORY_H

#include "queue.h"

struct topic_history *topic_history_alloc(const struct topic_contract *contract);
void topic_history_free(struct topic_history *history);

/* These need the registry lock. */
bool topic_needs_new_history(const struct topic *topic);
bool topic_history_matches(const struct topic_history *history, const struct topic *topic);
struct topic_history *topic_history_open(struct topic *topic, struct topic_history **spare);
void topic_history_close(struct topic *topic, struct topic_history *history);
void topic_history_clear(struct topic *topic);

/* These need the entry lock. */
void topic_history_add(struct topic *topic, struct topic_history *history,
		       const struct topic_item *item);
void topic_history_replay(struct topic *topic, struct topic_queue *queue, bool count_rest);

#endif
