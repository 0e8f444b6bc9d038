/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LOCKSTEP_SESSION_H
#define TOPIC_LOCKSTEP_SESSION_H

#include "subscriber_state.h"

/**
 * struct topic_file_participant - a participant that has a descriptor of its own
 * @participant: the participant
 * @node_link: for a node, in the list of all nodes; registry lock
 * @rate_link: for rates, in the table of all rates; registry lock
 * @wait: for @participant
 * @uid: of its creator
 * @charge: to @uid
 * @args: from its creator
 */
struct topic_file_participant {
	struct topic_participant participant;
	struct list_head node_link;
	struct hlist_node rate_link;
	wait_queue_head_t wait;
	kuid_t uid;
	struct topic_charge charge;
	struct topic_open_participant args;
};

bool topic_endpoint_can_be_participant(struct topic_endpoint *ep);

int topic_session_begin(struct topic_session *session);
void topic_session_end(struct topic_session *session);
void topic_session_get_clock(struct topic_session_clock *clock);

void topic_lockstep_add_participant(struct topic_file_participant *file_participant);
void topic_lockstep_remove_participant(struct topic_file_participant *file_participant);
void topic_lockstep_report_stopped_node(struct topic_participant *node);
void topic_participant_describe(const struct topic_participant *participant,
				struct pid_namespace *viewer, struct topic_participant_info *info);

/* These need the registry lock, and an endpoint that is not attached. */
void topic_lockstep_add_endpoint(struct topic_endpoint *ep);
void topic_lockstep_remove_endpoint(struct topic_endpoint *ep);

#endif
