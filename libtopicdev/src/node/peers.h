/* SPDX-License-Identifier: MIT */
/* Converts changes in an endpoint's peer counters into on_peer calls. */
#ifndef TOPICDEV_NODE_PEERS_H
#define TOPICDEV_NODE_PEERS_H

#include "task.h"

/* Calls on_peer once for each change from @reported to @current, and updates @reported. */
void td_report_peer_changes(struct topicdev_task *task, struct topicdev_peers *reported,
			    const struct topicdev_peers *current);

#endif
