// SPDX-License-Identifier: MIT
/* Reads snapshots from the kernel, and converts them to the public structs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "contract.h"
#include "device.h"
#include "status.h"

ASSERT_SAME_VALUE(TOPICDEV_CLOCK_DEVICE, TOPIC_CLOCK_DEVICE);
ASSERT_SAME_VALUE(TOPICDEV_BLOCK, TOPIC_POLICY_BLOCK);
ASSERT_SAME_VALUE(TOPICDEV_SUBSCRIBER, TOPIC_ROLE_SUBSCRIBER);
ASSERT_SAME_VALUE(TOPICDEV_REFUSED, TOPIC_STATE_REFUSED);

void td_convert_status(struct topicdev_status *to, const struct topic_status *from)
{
	*to = (struct topicdev_status){
		.id = from->id,
		.topic_id = from->topic_id,
		.role = from->role,
		.state = from->state,
		.error = (int)from->error,
		.conflict = td_get_field_name(from->conflict),
		.pid = (int32_t)from->pid,
		.uid = from->uid,
		.held = from->held,
		.enabled = from->enabled,
		.last_activity_ns = from->last_activity_ns,
		.published = from->published,
		.overflowed = from->overflowed,
		.offered = from->offered,
		.received = from->received,
		.queued = from->queued,
		.rejected = from->rejected,
		.dropped = from->dropped,
		.overwritten = from->overwritten,
		.pinned_bytes = from->pinned_bytes,
		.max_bytes = from->queue.max_bytes,
		.policy = from->queue.policy,
		.depth = from->queue.depth,
		.peak = from->peak,
		.max_held = from->queue.max_held,
		.passive = from->queue.flags & TOPIC_SUB_PASSIVE,
		.full = from->full,
		.weak = from->queue.flags & TOPIC_SUB_WEAK,
		.oldest_queued_ns = from->oldest_queued_ns,
		.group_id = from->group_id,
		.group = from->queue.flags & TOPIC_SUB_GROUP,
		.client = from->queue.flags & TOPIC_SUB_CLIENT,
	};
	memcpy(to->name, from->label.name, sizeof(to->name));
	memcpy(to->node, from->label.node, sizeof(to->node));
}

size_t td_get_topic_strings_size(const struct topic_info *info)
{
	return strlen(info->address.domain) + strlen(info->address.name) +
	       strlen(info->contract.type) + strlen(info->contract.encoding) + 4;
}

static const char *append_string(char **strings, const char *string)
{
	char *copy = *strings;

	*strings = mempcpy(copy, string, strlen(string) + 1);
	return copy;
}

char *td_convert_topic(struct topicdev_topic *to, const struct topic_info *from, char *strings)
{
	const struct topic_contract *contract = &from->contract;

	*to = (struct topicdev_topic){
		.id = from->id,
		.type = { .hash = contract->type_hash,
			  .size = contract->fixed_size,
			  .alignment = contract->alignment },
		.ceiling = contract->ceiling,
		.max_size = contract->max_size,
		.history = contract->history,
		.loans = contract->loans,
		.owner = contract->owner,
		.group = contract->group,
		.mode = contract->mode,
		.multi_publisher = contract->multi_publisher,
		.allow_blocking = contract->blocking,
		.publishers = from->publishers,
		.subscribers = from->subscribers,
		.passive = from->passive,
		.waiting = from->waiting,
		.messages = from->messages,
		.bytes = from->bytes,
		.last_publish_ns = from->last_publish_ns,
		.pool_bytes = from->pool_bytes,
		.clock = contract->clock,
		.service = contract->service,
	};
	to->domain = append_string(&strings, from->address.domain);
	to->name = append_string(&strings, from->address.name);
	to->type.name = append_string(&strings, contract->type);
	to->type.encoding = append_string(&strings, contract->encoding);
	to->type.schema_name = to->type.name;
	return strings;
}

int td_get_status(int fd, const char *topic, struct topicdev_status *status)
{
	struct topic_status kernel_status;
	int ret = td_ioctl(fd, TOPIC_IOC_STATUS, (uintptr_t)&kernel_status, "read the status for",
			   topic);

	if (!ret)
		td_convert_status(status, &kernel_status);
	return ret;
}

int td_get_peers(int fd, const char *topic, struct topicdev_peers *peers)
{
	struct topic_peers counts;
	int ret = td_ioctl(fd, TOPIC_IOC_PEERS, (uintptr_t)&counts, "count the peers on", topic);

	if (!ret)
		*peers = (struct topicdev_peers){ .present =
							  counts.joined - counts.left - counts.died,
						  .joined = counts.joined,
						  .left = counts.left,
						  .died = counts.died };
	return ret;
}

/* @stored contains the schema's name, a NUL and the schema. */
static void split_schema(struct topicdev_type *type, char *stored, size_t size)
{
	size_t name_length = strnlen(stored, size);

	/* Terminate the schema, so that a text schema is a C string. */
	stored[size] = '\0';
	if (name_length == size)
		return;
	if (name_length)
		type->schema_name = stored;
	type->schema_size = size - name_length - 1;
	if (type->schema_size)
		type->schema = stored + name_length + 1;
}

int td_read_description(int fd, unsigned long command, const struct topic_address *address,
			struct topicdev_topic **topic)
{
	struct topic_describe args = { .info.address = *address };
	char *schema;

	/* Repeat until the buffer fits the schema: the topic can be replaced between two calls. */
	for (;;) {
		args.schema_size = args.info.schema_size;
		*topic = malloc(sizeof(**topic) + args.schema_size + 1 + sizeof(args.info));
		if (!*topic)
			return td_fail_no_memory();
		schema = (char *)(*topic + 1);
		args.schema = (uintptr_t)schema;
		if (ioctl(fd, command, &args)) {
			int code = errno;

			free(*topic);
			*topic = NULL;
			if (code == ENOENT && command == TOPIC_IOC_DESCRIBE_REQUIRED)
				return td_fail(code, "no subscriber with a schema waits for '%s'",
					       address->name);
			if (code == ENOENT)
				return td_fail(code, "there is no topic '%s'", address->name);
			return td_fail_ioctl(code, "describe", address->name);
		}
		if (args.info.schema_size <= args.schema_size)
			break;
		free(*topic);
	}
	td_convert_topic(*topic, &args.info, schema + args.schema_size + 1);
	split_schema(&(*topic)->type, schema, args.info.schema_size);
	return 0;
}

int td_describe_topic(int fd, const struct topic_address *address, struct topicdev_topic **topic)
{
	return td_read_description(fd, TOPIC_IOC_DESCRIBE, address, topic);
}
