/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TOPIC_LOCKSTEP_SCHEDULE_H
#define TOPIC_LOCKSTEP_SCHEDULE_H

#include "subscriber_state.h"

/* These need the lockstep lock. */
void topic_session_schedule(struct topic_session *session);
void topic_session_end_turn(struct topic_session *session);
struct topic_participant *topic_session_find_awaited(struct topic_session *session);
void topic_participant_add(struct topic_participant *participant, struct topic_session *session);
void topic_participant_remove(struct topic_participant *participant);
void topic_participant_wake(struct topic_participant *participant);

/* These take it. */
int topic_participant_take_turn(struct topic_participant *participant, struct topic_turn *args);
void topic_participant_end_turn_if_drained(struct topic_participant *participant);
int topic_session_wait_for_room(struct topic_endpoint *ep, bool (*is_ready)(void *arg), void *arg,
				u64 deadline_ns);

void topic_participant_exit(struct topic_participant *participant);

#endif
