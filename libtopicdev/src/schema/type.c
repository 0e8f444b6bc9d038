// SPDX-License-Identifier: MIT
/* Filling a struct topicdev_type from a schema. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "hash.h"
#include "layout.h"

int topicdev_schema_type(const struct topicdev_schema *schema, const char *encoding,
			 struct topicdev_type *type)
{
	const struct td_definition *root = schema->root;
	bool is_struct = !strcmp(encoding, TOPICDEV_ENCODING_STRUCT);
	bool has_package = strcmp(root->package, TOPICDEV_SCHEMA_DEFAULT_PACKAGE) != 0;
	int err = is_struct ? td_require_plain_struct(&root->public) : 0;
	const char *text = schema->commented_text ?: schema->text;
	char digest[17];

	if (err)
		return err;
	if (!is_struct && strcmp(encoding, TOPICDEV_ENCODING_CDR) != 0)
		return td_fail(EINVAL,
			       "the encoding of a .msg type must be 'struct' or 'cdr', not '%s'",
			       encoding);
	snprintf(digest, sizeof(digest), "%016" PRIx64, root->public.hash);
	*type = (struct topicdev_type){
		.name = has_package ? root->public.name : root->type,
		.hash = td_compute_type_hash(encoding, digest, strlen(digest)),
		.size = is_struct ? root->public.size : 0,
		.alignment = is_struct ? root->public.alignment : 0,
		.encoding = is_struct ? TOPICDEV_ENCODING_STRUCT : TOPICDEV_ENCODING_CDR,
		.schema_name = root->public.name,
		.schema = text,
		.schema_size = strlen(text),
	};
	return 0;
}

static int complete_msg_type(struct topicdev_type *type, const char *name)
{
	struct topicdev_schema *schema;
	struct topicdev_type parsed = {};
	int err = topicdev_schema_parse(name, type->schema, type->schema_size, &schema);

	if (!err)
		err = topicdev_schema_type(schema, type->encoding, &parsed);
	topicdev_schema_free(schema);
	if (err)
		return err;
	if (parsed.size && type->size && parsed.size != type->size)
		return td_fail(EINVAL, "%s: size is %u, but the schema's struct has %u bytes", name,
			       type->size, parsed.size);
	type->hash = parsed.hash;
	type->size = parsed.size ?: type->size;
	type->alignment = parsed.alignment ?: type->alignment;
	return 0;
}

int topicdev_type_complete(struct topicdev_type *type)
{
	const char *encoding = type->encoding, *name = type->schema_name ?: type->name ?: "";

	if (!encoding || !*encoding)
		return 0;
	if (!strcmp(encoding, TOPICDEV_ENCODING_STRUCT) || !strcmp(encoding, TOPICDEV_ENCODING_CDR))
		return type->schema_size ? complete_msg_type(type, name) : 0;

	/*
	 * Protobuf and JSON types are designed to gain fields, and two compilers may produce different
	 * descriptors from one .proto file, so these hashes do not cover the schema.
	 */
	if (!strcmp(encoding, TOPICDEV_ENCODING_PROTOBUF))
		type->hash = *name ? td_compute_type_hash(encoding, name, strlen(name)) : 0;
	else if (!strcmp(encoding, TOPICDEV_ENCODING_JSON) ||
		 !strcmp(encoding, TOPICDEV_ENCODING_TEXT))
		type->hash = td_compute_type_hash(encoding, NULL, 0);
	else
		type->hash = td_compute_type_hash(encoding, type->schema, type->schema_size);
	return 0;
}
