/* SPDX-License-Identifier: MIT */
/* A node's publishers: those that it opened and owns, and those that have a task. */
#ifndef TOPICDEV_NODE_PUBLISHERS_H
#define TOPICDEV_NODE_PUBLISHERS_H

#include "node.h"

/* Shuts both kinds down, so that a blocked publish returns -EPIPE. */
void td_node_shut_down_publishers(struct topicdev_node *node);

void td_node_close_owned_publishers(struct topicdev_node *node);

#endif
