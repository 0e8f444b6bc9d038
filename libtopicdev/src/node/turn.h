/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_NODE_TURN_H
#define TOPICDEV_NODE_TURN_H

#include "node.h"

/*
 * Runs the node's tasks if it is the node's turn in its lockstep session, and follows the beginning
 * and the end of a session. A nonzero @timeout_ms means that the caller would wait. *@deadline_ns is
 * 0 at first, and keeps the end of that wait between calls. Returns the run count, or -EAGAIN.
 */
int td_node_try_turn(struct topicdev_node *node, int timeout_ms, uint64_t *deadline_ns);

#endif
