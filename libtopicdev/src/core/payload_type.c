// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <linux/topic.h>

#include "base/error.h"
#include "payload_type.h"
#include "schema/msg_type.h"
#include "schema/unused_bytes.h"

int td_parse_payload_type(struct td_payload_type *parsed, const struct topicdev_type *type,
			  struct topicdev_type *carried)
{
	struct td_msg_type msg_type;
	int ret = td_parse_endpoint_type(&msg_type, type);

	*carried = type ? *type : (struct topicdev_type){};
	if (msg_type.schema) {
		const struct topicdev_definition *root = topicdev_schema_root(msg_type.schema);

		parsed->schema = msg_type.schema;
		parsed->converts = root->size && !msg_type.is_struct;
		parsed->rewrites = parsed->converts || (root->size && td_has_unused_bytes(root));
		msg_type.is_struct = root->size;
		*carried = td_describe_msg_type(&msg_type);
	}
	carried->name = carried->name ?: "";
	carried->encoding = carried->encoding ?: "";
	carried->schema_name = carried->schema_name ?: carried->name;
	parsed->fixed_size = carried->size;
	return ret;
}

static void *allocate_copy(struct td_payload *payload, size_t size)
{
	if (size <= sizeof(payload->storage))
		return payload->storage;
	payload->allocation = malloc(size);
	return payload->allocation;
}

static int convert_to_struct(const struct td_payload_type *type, struct td_payload *payload,
			     const char *description)
{
	void *copy = allocate_copy(payload, type->fixed_size);
	int ret;

	if (!copy)
		return td_fail_no_memory();
	ret = topicdev_cdr_to_struct(type->schema, payload->data, payload->size, copy,
				     type->fixed_size);
	if (ret < 0)
		return td_fail(-ret, "cannot convert the %s: %s", description,
			       topicdev_last_error());
	payload->data = copy;
	payload->size = type->fixed_size;
	return 0;
}

int td_encode_payload(const struct td_payload_type *type, struct td_payload *payload, bool is_loan,
		      const char *description)
{
	const struct topicdev_definition *root;
	void *writable;

	if (!payload->data && payload->size)
		return td_fail(EFAULT, "the data of the %s is NULL", description);
	if (type->converts)
		return convert_to_struct(type, payload, description);
	if (type->fixed_size && payload->size != type->fixed_size)
		return td_fail(EMSGSIZE, "the %s has %zu bytes, but its type has %u", description,
			       payload->size, type->fixed_size);
	if (!type->rewrites)
		return 0;

	root = topicdev_schema_root(type->schema);
	if (!td_has_nonzero_unused_bytes(root, payload->data))
		return 0;
	writable = is_loan ? (void *)payload->data : allocate_copy(payload, payload->size);
	if (!writable)
		return td_fail_no_memory();
	if (!is_loan)
		payload->data = memcpy(writable, payload->data, payload->size);
	td_clear_unused_bytes(root, writable);
	return 0;
}

int td_reserve_buffer(void **buffer, size_t *capacity, size_t size)
{
	if (*buffer && size <= *capacity)
		return 0;
	free(*buffer);
	*capacity = roundup(size, TOPIC_RECORD_ALIGN);
	*buffer = aligned_alloc(TOPIC_RECORD_ALIGN, *capacity);
	return *buffer ? 0 : td_fail_no_memory();
}

int td_decode_payload(const struct td_payload_type *type, const void **data, size_t *size,
		      void **buffer, size_t *capacity)
{
	int ret;

	if (type->fixed_size && *size != type->fixed_size)
		return td_fail(EMSGSIZE, "it has %zu bytes, but its type has %u", *size,
			       type->fixed_size);
	if (!type->converts)
		return 0;
	ret = td_reserve_buffer(buffer, capacity, topicdev_cdr_size_max(type->schema));
	ret = ret ?: topicdev_struct_to_cdr(type->schema, *data, *size, *buffer, *capacity);
	if (ret < 0)
		return ret;
	*data = *buffer;
	*size = ret;
	return 0;
}
