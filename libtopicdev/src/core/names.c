// SPDX-License-Identifier: MIT
/* Names of enumerators, as they appear in options and in JSON output. */
#include <string.h>

#include <topicdev/clock.h>
#include <topicdev/discovery.h>

#include "base/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define FIND_NAME(names, value) ((size_t)(value) < ARRAY_SIZE(names) ? (names)[value] : NULL)

static const char *const policy_names[] = {
	[TOPICDEV_REJECT_NEWEST] = "reject-newest",
	[TOPICDEV_DROP_OLDEST] = "drop-oldest",
	[TOPICDEV_KEEP_LATEST] = "keep-latest",
	[TOPICDEV_BLOCK] = "block",
};

static const char *const role_names[] = {
	[TOPICDEV_PUBLISHER] = "publisher",
	[TOPICDEV_SUBSCRIBER] = "subscriber",
};

static const char *const state_names[] = {
	[TOPICDEV_WAITING] = "waiting",	  [TOPICDEV_ATTACHED] = "attached",
	[TOPICDEV_CLOSED] = "closed",	  [TOPICDEV_SHUT_DOWN] = "shut-down",
	[TOPICDEV_DETACHED] = "detached", [TOPICDEV_REFUSED] = "refused",
};

static const char *const event_kind_names[] = {
	[TOPICDEV_EVENT_OVERFLOW] = "overflow", [TOPICDEV_EVENT_CREATED] = "created",
	[TOPICDEV_EVENT_ENDED] = "ended",	[TOPICDEV_EVENT_WAITING] = "waiting",
	[TOPICDEV_EVENT_JOINED] = "joined",	[TOPICDEV_EVENT_LEFT] = "left",
	[TOPICDEV_EVENT_DIED] = "died",
};

static const char *const clock_names[] = {
	[TOPICDEV_CLOCK_UNIX] = "unix",
	[TOPICDEV_CLOCK_MONOTONIC] = "monotonic",
	[TOPICDEV_CLOCK_DEVICE] = "device",
};

/* Returns the index of @name, or -1. */
static int find_index(const char *const *names, size_t count, const char *name)
{
	for (size_t index = 0; index < count; index++)
		if (names[index] && !strcmp(name, names[index]))
			return (int)index;
	return -1;
}

const char *topicdev_policy_name(enum topicdev_policy policy)
{
	return FIND_NAME(policy_names, policy);
}

int topicdev_policy_from_name(const char *name)
{
	int policy = find_index(policy_names, ARRAY_SIZE(policy_names), name);

	if (policy >= 0)
		return policy;
	return td_fail(EINVAL,
		       "unknown policy '%s': use reject-newest, drop-oldest, keep-latest or block",
		       name);
}

const char *topicdev_role_name(enum topicdev_role role)
{
	return FIND_NAME(role_names, role);
}

const char *topicdev_state_name(enum topicdev_state state)
{
	return FIND_NAME(state_names, state);
}

const char *topicdev_event_kind_name(enum topicdev_event_kind kind)
{
	return FIND_NAME(event_kind_names, kind);
}

const char *topicdev_clock_name(enum topicdev_clock clock)
{
	return FIND_NAME(clock_names, clock);
}

int topicdev_clock_from_name(const char *name)
{
	int clock = find_index(clock_names, ARRAY_SIZE(clock_names), name);

	if (clock >= 0)
		return clock;
	return td_fail(EINVAL, "unknown clock '%s': use unix, monotonic or device", name);
}
