/* SPDX-License-Identifier: MIT */
#ifndef TD_CONTRACT_H
#define TD_CONTRACT_H

#include <linux/topic.h>
#include <topicdev/publisher.h>
#include <topicdev/subscriber.h>

#include "schema/msg_type.h"

/* These fill @contract, which is zero except for service and max_size, with the fields that @options set. */
int td_set_publisher_contract(struct topic_contract *contract,
			      const struct topicdev_publisher_options *options);
int td_set_subscriber_contract(struct topic_contract *contract,
			       const struct topicdev_subscriber_options *options);

/* Makes @contract also accept the other encoding of @type, if there is one. */
void td_set_alternate_hash(struct topic_contract *contract, const struct td_msg_type *type);

/*
 * Allocates the schema of @type in the kernel's form: its name, a NUL and its bytes. Returns the size
 * of *@joined, which the caller frees, or 0 if @type has no schema.
 */
int td_join_schema(const struct topicdev_type *type, char **joined);

/* @bit is one TOPIC_FIELD_*. Returns NULL for any other value. */
const char *td_get_field_name(uint32_t bit);

struct td_field_text {
	char chars[TOPIC_NAME_SIZE + 2];
};

/* Formats the value of a field for an error message. td_get_field_name(@bit) must not be NULL. */
struct td_field_text td_format_field(const struct topic_contract *contract, uint32_t bit);

#endif
