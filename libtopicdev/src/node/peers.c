// SPDX-License-Identifier: MIT
#include "peers.h"

const char *topicdev_peer_change_name(enum topicdev_peer_change change)
{
	switch (change) {
	case TOPICDEV_PEER_JOINED:
		return "joined";
	case TOPICDEV_PEER_LEFT:
		return "left";
	case TOPICDEV_PEER_DIED:
		return "died";
	}
	return NULL;
}

/* The counters do not record order. Report departures first, which is the order of a restart. */
void td_report_peer_changes(struct topicdev_task *task, struct topicdev_peers *reported,
			    const struct topicdev_peers *current)
{
	while (td_task_is_active(task)) {
		enum topicdev_peer_change change;

		if (reported->present && reported->died < current->died) {
			change = TOPICDEV_PEER_DIED;
			reported->died++;
		} else if (reported->present && reported->left < current->left) {
			change = TOPICDEV_PEER_LEFT;
			reported->left++;
		} else if (reported->joined < current->joined) {
			change = TOPICDEV_PEER_JOINED;
			reported->joined++;
		} else {
			break;
		}
		reported->present = reported->joined - reported->left - reported->died;
		task->callbacks.on_peer(change, reported->present, task->callbacks.user);
	}
}
