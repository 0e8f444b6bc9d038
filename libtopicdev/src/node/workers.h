/* SPDX-License-Identifier: MIT */
/* The threads that dispatch a node after topicdev_node_start(). */
#ifndef TOPICDEV_NODE_WORKERS_H
#define TOPICDEV_NODE_WORKERS_H

#include "node.h"

/* Waits for the workers of a stopped node to exit. */
void td_node_join_workers(struct topicdev_node *node);

#endif
