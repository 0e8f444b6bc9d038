/* SPDX-License-Identifier: MIT */
#ifndef TD_REFUSAL_H
#define TD_REFUSAL_H

#include <stdint.h>

#include <linux/topic.h>

#include "schema/msg_type.h"

/**
 * struct td_refusal - why the kernel refused to open or attach an endpoint
 * @code: the positive errno value
 * @action: the verb of the error message, such as "publish on"
 * @address: the topic
 * @conflict: the TOPIC_FIELD_* that differs, or 0
 * @required: the contract that the endpoint requires
 * @actual: the topic's contract
 * @type: the endpoint's type
 * @conversion_hint: appended to the message if the definitions differ
 */
struct td_refusal {
	int code;
	const char *action;
	const struct topic_address *address;
	uint32_t conflict;
	const struct topic_contract *required;
	const struct topic_contract *actual;
	const struct td_msg_type *type;
	const char *conversion_hint;
};

/* Sets the error message, and returns a negative errno value. */
int td_fail_refused(const struct td_refusal *refusal);

#endif
