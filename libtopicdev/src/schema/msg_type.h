/* SPDX-License-Identifier: MIT */
/* A struct topicdev_type whose schema is .msg text, in parsed form. */
#ifndef TOPICDEV_SRC_SCHEMA_MSG_TYPE_H
#define TOPICDEV_SRC_SCHEMA_MSG_TYPE_H

#include <topicdev/schema.h>

struct td_msg_type {
	struct topicdev_schema *schema; /* NULL if the type is not a .msg type */
	bool is_struct; /* the encoding is a plain struct, not CDR */
};

/* Whether @type, which may be NULL, is a plain struct or CDR, and has a schema. */
bool td_is_msg_type(const struct topicdev_type *type);

/* Fails with -EINVAL unless td_is_msg_type(@type). The caller frees @parsed->schema. */
int td_parse_msg_type(struct td_msg_type *parsed, const struct topicdev_type *type);

/*
 * Like td_parse_msg_type(), for an endpoint's type. Opening an endpoint does not require a valid
 * schema, so this leaves @parsed->schema NULL instead of failing, unless memory is exhausted.
 */
int td_parse_endpoint_type(struct td_msg_type *parsed, const struct topicdev_type *type);

/* Describes @parsed in its own encoding. The result points into @parsed->schema. */
struct topicdev_type td_describe_msg_type(const struct td_msg_type *parsed);

/*
 * Returns the type hash of the same definition in the other encoding. Returns 0 if there is no such
 * encoding, or if the caller's @declared_hash is neither 0 nor the hash of @parsed.
 */
uint64_t td_get_alternate_hash(const struct td_msg_type *parsed, uint64_t declared_hash);

#endif
