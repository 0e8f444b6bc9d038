/* SPDX-License-Identifier: MIT */
/* The request type and the reply type of a service, and the one type that its contract has. */
#ifndef TD_SERVICE_TYPE_H
#define TD_SERVICE_TYPE_H

#include <linux/topic.h>

#include "payload_type.h"

struct td_service_type {
	struct td_payload_type request;
	struct td_payload_type reply;
};

/* The type of a service's contract. It is all zeros for an untyped endpoint. */
struct td_joined_type {
	struct topicdev_type type;
	char name[TOPIC_NAME_SIZE];
	char *schema; /* the caller frees it, also after a failure */
};

/* Fills the zeroed @parsed and @joined. Either type may be NULL. */
int td_join_service_type(struct td_service_type *parsed, struct td_joined_type *joined,
			 const struct topicdev_type *request_type,
			 const struct topicdev_type *reply_type);

void td_free_service_type(struct td_service_type *type);

/*
 * Returns @result. If that is -EPROTOTYPE, and a .msg definition of the service differs from the one
 * in @type, first appends the difference to the error message.
 */
int td_explain_service_refusal(int result, const struct td_service_type *type, const char *domain,
			       const char *service);

#endif
