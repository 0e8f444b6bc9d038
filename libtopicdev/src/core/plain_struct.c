// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "plain_struct.h"
#include "schema/unused_bytes.h"

/* Invalid messages are passed on unchanged, so that the publish reports the usual error. */
static bool is_struct_copy(const struct topicdev_outgoing *message,
			   const struct topicdev_definition *root)
{
	return !message->loan && message->data && message->size == root->size;
}

static bool is_initialized_loan(const struct topicdev_outgoing *message,
				const struct topicdev_publisher *publisher)
{
	const struct td_loan *loan = (const struct td_loan *)message->loan;

	return loan && loan->publisher == publisher && loan->has_struct;
}

static int copy_messages(const struct topicdev_definition *root,
			 const struct topicdev_outgoing **messages, size_t count,
			 struct td_struct_copies *copies)
{
	struct topicdev_outgoing *outgoing = (void *)&copies->storage;
	size_t entry_size = sizeof(*outgoing) + root->size;
	unsigned char *data;

	if (count > sizeof(copies->storage) / entry_size) {
		outgoing = copies->allocation = reallocarray(NULL, count, entry_size);
		if (!outgoing)
			return td_fail_no_memory();
	}
	data = mempcpy(outgoing, *messages, count * sizeof(*outgoing));
	for (size_t i = 0; i < count; i++, data += root->size) {
		if (!is_struct_copy(&outgoing[i], root))
			continue;
		outgoing[i].data = memcpy(data, outgoing[i].data, root->size);
		td_clear_unused_bytes(root, data);
	}
	*messages = outgoing;
	return 0;
}

int td_clear_outgoing_structs(const struct topicdev_publisher *publisher,
			      const struct topicdev_outgoing **messages, size_t count,
			      struct td_struct_copies *copies)
{
	const struct topicdev_definition *root = topicdev_schema_root(publisher->type.schema);
	bool needs_copy = false;

	copies->allocation = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct topicdev_outgoing *message = &(*messages)[i];

		if (is_initialized_loan(message, publisher))
			td_clear_unused_bytes(root, message->loan->data);
		else if (!needs_copy && is_struct_copy(message, root))
			needs_copy = td_has_nonzero_unused_bytes(root, message->data);
	}
	return needs_copy ? copy_messages(root, messages, count, copies) : 0;
}
