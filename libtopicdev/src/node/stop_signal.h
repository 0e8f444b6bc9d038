/* SPDX-License-Identifier: MIT */
/* SIGINT and SIGTERM handlers, which are installed while any node with stop_on_signal is open. */
#ifndef TOPICDEV_NODE_STOP_SIGNAL_H
#define TOPICDEV_NODE_STOP_SIGNAL_H

#include <stdbool.h>

/* Takes a reference. Returns a descriptor that is readable after either signal, or -errno. */
int td_stop_signal_get(void);

/* Drops a reference. Dropping the last one restores the previous handlers. */
void td_stop_signal_put(void);

bool td_stop_signal_is_received(void);

#endif
