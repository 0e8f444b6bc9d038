/* SPDX-License-Identifier: MIT */
#ifndef TD_CALL_ERROR_H
#define TD_CALL_ERROR_H

#include "client_state.h"

/* Fails with the refusal if a service has refused @client, and otherwise returns 0. */
int td_check_client_admitted(struct topicdev_client *client);

/* Fails with the outcome in @record, which is not a reply. */
int td_fail_outcome(struct topicdev_client *client, const struct topicdev_message *record);

/* Fails with @code, an error from sending or borrowing @size bytes. */
int td_fail_call(struct topicdev_client *client, int code, size_t size);

#endif
