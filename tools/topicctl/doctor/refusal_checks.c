// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include "findings.h"
#include "listing/format.h"
#include "refusal_checks.h"
#include "type_checks.h"

static bool has_read_access(const struct topicdev_topic *topic, uid_t uid, bool is_in_group)
{
	return !uid || topic->mode & (uid == topic->owner ? 0400 : is_in_group ? 0040 : 0004);
}

static void add_mode_fix(const struct topicdev_topic *topic)
{
	const struct role_names *names = get_role_names(topic->service);

	add_fix("The %s is %s:%s with mode %04o. Run the %s as a user with read access, or change the %s's group or mode option.",
		names->topic, format_user(topic->owner).text, format_group(topic->group).text,
		topic->mode, names->subscriber, names->publisher);
}

void check_read_access(const struct topicdev_topic *topic)
{
	if (has_read_access(topic, geteuid(),
			    getegid() == topic->group || group_member(topic->group)))
		return;
	add_finding(VERDICT_PROBLEM, "mode", "User %s has no permission to %s.",
		    format_user(geteuid()).text,
		    topic->service ? "call the service" : "subscribe to the topic");
	add_mode_fix(topic);
}

/* The status does not say which group a refused subscriber has named, if any. */
static bool has_group_of_another_user(const struct endpoint_list *endpoints, uid_t uid)
{
	for_each_endpoint(endpoint, endpoints)
		if (endpoint->group && endpoint->uid != uid)
			return true;
	return false;
}

static void add_refusal_fix(const struct topicdev_topic *topic,
			    const struct topicdev_status *subscriber,
			    const struct endpoint_list *endpoints)
{
	const struct role_names *names = get_role_names(topic->service);

	if (subscriber_has_conflict(subscriber, "service"))
		add_fix("A name is either a topic or a service. Rename one of them.");
	else if (subscriber->error == EACCES &&
		 has_group_of_another_user(endpoints, subscriber->uid))
		add_fix("The topic is %s:%s with mode %04o. The subscriber's user needs read access, and also write access to join another user's queue group.",
			format_user(topic->owner).text, format_group(topic->group).text,
			topic->mode);
	else if (subscriber->error == EACCES)
		add_mode_fix(topic);
	else if (subscriber_has_owner_conflict(subscriber))
		add_fix("The %s belongs to %s. Run the %s as the user that the %s requires.",
			names->topic, format_user(topic->owner).text, names->publisher,
			names->subscriber);
	else if (subscriber->error == EPERM)
		add_fix("Set allow_blocking in the publisher, or choose another policy.");
	else if (subscriber->error == EEXIST && subscriber->conflict)
		add_fix("Give the %s and the %s the same %s.", names->publisher, names->subscriber,
			subscriber->conflict);
	else if (subscriber->error == EEXIST)
		add_fix("Give every member of the queue group the same depth, policy and flags; 'topicctl info TOPIC' shows the group's.");
	else
		add_fix("Reduce the subscriber's depth, or raise the publisher's ceiling. If the subscriber sets max_bytes, reduce that instead of its depth.");
}

void report_refusal(const struct topicdev_topic *topic, const struct topicdev_status *subscriber,
		    const struct endpoint_list *endpoints)
{
	const struct role_names *names = get_role_names(topic->service);
	const char *title = get_role_names(subscriber->client)->subscriber_title;

	/* The contract is that of a publisher that has left, so the subscriber is not at fault. */
	if (!topic->publishers) {
		add_finding(
			VERDICT_NOTE, "waiting",
			"%s %s is not compatible with the previous %s's %s, and is waiting for a compatible %s.",
			title, endpoint_format_label(subscriber).text, names->publisher,
			names->topic, get_role_names(subscriber->client)->publisher);
	} else if (subscriber->error == EPROTOTYPE &&
		   !subscriber_has_conflict(subscriber, "service")) {
		report_type_mismatch(topic, subscriber, endpoints);
	} else {
		add_finding(VERDICT_PROBLEM, "refused", "%s %s was refused: %s.", title,
			    endpoint_format_label(subscriber).text,
			    subscriber_describe_refusal(subscriber));
		add_refusal_fix(topic, subscriber, endpoints);
	}
}
