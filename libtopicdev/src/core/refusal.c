// SPDX-License-Identifier: MIT
/* Error messages for an endpoint that the kernel has refused. */
#include <stdlib.h>

#include <topicdev/discovery.h>

#include "contract.h"
#include "device.h"
#include "refusal.h"
#include "schema/compare.h"

static int fail_over_limit(const struct td_refusal *refusal)
{
	const struct topic_contract *required = refusal->required;
	uint32_t size = required->fixed_size ?: required->max_size;
	struct topicdev_limits limits;

	if (topicdev_get_limits(&limits))
		return td_fail_ioctl(ERANGE, refusal->action, refusal->address->name);
	if (size > limits.max_size)
		return td_fail(
			ERANGE,
			"cannot %s '%s': a size of %u bytes is over the limit of %u (module parameter max_size)",
			refusal->action, refusal->address->name, size, limits.max_size);
	if (required->history > limits.max_history)
		return td_fail(
			ERANGE,
			"cannot %s '%s': a history of %u is over the limit of %u (module parameter max_history)",
			refusal->action, refusal->address->name, required->history,
			limits.max_history);
	if (required->loans > TOPIC_MAX_LOANS)
		return td_fail(ERANGE, "cannot %s '%s': %u loans are over the limit of %d",
			       refusal->action, refusal->address->name, required->loans,
			       TOPIC_MAX_LOANS);
	return td_fail(
		ERANGE,
		"cannot %s '%s': the depth or max_held is over the limit of %u (module parameter max_depth)",
		refusal->action, refusal->address->name, limits.max_depth);
}

/* Returns false unless the refusing topic still exists, and its .msg definition differs. */
static bool find_type_difference(const struct td_refusal *refusal, char *text, size_t capacity)
{
	struct td_msg_type topic_type = {};
	struct topicdev_topic *topic;
	bool is_found;

	if (refusal->code != EPROTOTYPE || refusal->conflict == TOPIC_FIELD_TYPE ||
	    !refusal->type->schema ||
	    topicdev_describe(refusal->address->domain, refusal->address->name, &topic))
		return false;
	is_found =
		topic->type.hash == refusal->actual->type_hash &&
		!td_parse_msg_type(&topic_type, &topic->type) &&
		td_describe_difference(topicdev_schema_root(topic_type.schema),
				       topicdev_schema_root(refusal->type->schema), text, capacity);
	topicdev_schema_free(topic_type.schema);
	free(topic);
	return is_found;
}

static const char *get_kind_name(const struct topic_contract *contract)
{
	return contract->service ? "service" : "topic";
}

static int fail_conflict(const struct td_refusal *refusal)
{
	char difference[512];
	bool has_difference = find_type_difference(refusal, difference, sizeof(difference));
	int ret = td_fail(refusal->code, "cannot %s '%s': the %s's %s is %s, but %s is asked for",
			  refusal->action, refusal->address->name, get_kind_name(refusal->actual),
			  td_get_field_name(refusal->conflict),
			  td_format_field(refusal->actual, refusal->conflict).chars,
			  td_format_field(refusal->required, refusal->conflict).chars);

	if (!has_difference)
		return ret;
	return td_fail(refusal->code, "%s: %s%s", topicdev_last_error(), difference,
		       refusal->conversion_hint ?: "");
}

int td_fail_refused(const struct td_refusal *refusal)
{
	const struct topic_contract *actual = refusal->actual;
	struct topicdev_limits limits;

	if (refusal->conflict == TOPIC_FIELD_SERVICE)
		return td_fail(refusal->code, "cannot %s '%s': it is a %s, not a %s",
			       refusal->action, refusal->address->name, get_kind_name(actual),
			       get_kind_name(refusal->required));
	if (td_get_field_name(refusal->conflict))
		return fail_conflict(refusal);
	if (refusal->code == EACCES)
		return td_fail(
			EACCES,
			"cannot %s '%s': its mode %04o, with owner %u and group %u, forbids it",
			refusal->action, refusal->address->name, actual->mode, actual->owner,
			actual->group);
	if (refusal->code == ERANGE)
		return fail_over_limit(refusal);
	/* The library has validated the arguments, but an older module rejects newer flags. */
	if (refusal->code == EINVAL && topicdev_get_limits(&limits) == -ENOTTY)
		return td_fail_ioctl(ENOTTY, refusal->action, refusal->address->name);
	return td_fail_ioctl(refusal->code, refusal->action, refusal->address->name);
}
