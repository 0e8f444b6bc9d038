/* SPDX-License-Identifier: MIT */
/* Waits on a node's descriptors. A negative @timeout_ms waits indefinitely. */
#ifndef TOPICDEV_NODE_DISPATCH_H
#define TOPICDEV_NODE_DISPATCH_H

#include "node.h"

#define TD_MAX_EVENTS_PER_WAIT 64

/* Waits for up to @max_events events and runs their tasks. Returns the run count, or -errno. */
int td_dispatch_events(struct topicdev_node *node, int max_events, int timeout_ms);

/* Waits for the node to stop, and runs no tasks. Returns 0, also after a timeout, or -errno. */
int td_wait_for_stop(struct topicdev_node *node, int timeout_ms);

#endif
