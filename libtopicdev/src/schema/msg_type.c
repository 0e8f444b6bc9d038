// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/error.h"
#include "layout.h"
#include "msg_type.h"

bool td_is_msg_type(const struct topicdev_type *type)
{
	return type && type->schema_size && type->encoding &&
	       (!strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT) ||
		!strcmp(type->encoding, TOPICDEV_ENCODING_CDR));
}

int td_parse_msg_type(struct td_msg_type *parsed, const struct topicdev_type *type)
{
	int err;

	*parsed = (struct td_msg_type){};
	if (!td_is_msg_type(type))
		return td_fail(EINVAL,
			       "conversion requires the encoding 'struct' or 'cdr', and a schema");
	parsed->is_struct = !strcmp(type->encoding, TOPICDEV_ENCODING_STRUCT);
	err = topicdev_schema_parse(type->schema_name ?: type->name, type->schema,
				    type->schema_size, &parsed->schema);
	if (!err && parsed->is_struct)
		err = td_require_plain_struct(topicdev_schema_root(parsed->schema));
	if (err) {
		topicdev_schema_free(parsed->schema);
		parsed->schema = NULL;
	}
	return err;
}

int td_parse_endpoint_type(struct td_msg_type *parsed, const struct topicdev_type *type)
{
	int err;

	*parsed = (struct td_msg_type){};
	if (!td_is_msg_type(type))
		return 0;
	err = td_parse_msg_type(parsed, type);
	if (!err && parsed->is_struct && type->size &&
	    type->size != topicdev_schema_root(parsed->schema)->size) {
		topicdev_schema_free(parsed->schema);
		parsed->schema = NULL;
	}
	return err == -ENOMEM ? err : 0;
}

struct topicdev_type td_describe_msg_type(const struct td_msg_type *parsed)
{
	struct topicdev_type type = {};

	topicdev_schema_type(parsed->schema,
			     parsed->is_struct ? TOPICDEV_ENCODING_STRUCT : TOPICDEV_ENCODING_CDR,
			     &type);
	return type;
}

uint64_t td_get_alternate_hash(const struct td_msg_type *parsed, uint64_t declared_hash)
{
	const struct td_msg_type alternate = { parsed->schema, !parsed->is_struct };

	if (!parsed->schema || !topicdev_schema_root(parsed->schema)->size ||
	    (declared_hash && declared_hash != td_describe_msg_type(parsed).hash))
		return 0;
	return td_describe_msg_type(&alternate).hash;
}
