// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "topicdev_handles.h"

#define SPIN_FOREVER_NS 3600000000000LL

static enum topicdev_policy parse_policy(const struct job *job)
{
	static const char *const names[] = {
		[TOPICDEV_REJECT_NEWEST] = "reject-newest",
		[TOPICDEV_DROP_OLDEST] = "drop-oldest",
		[TOPICDEV_KEEP_LATEST] = "keep-latest",
		[TOPICDEV_BLOCK] = "block",
	};

	for (size_t policy = 0; policy < ARRAY_SIZE(names); policy++)
		if (streq(job->policy, names[policy]))
			return policy;
	errx(2, "unknown policy '%s'", job->policy);
}

void format_topic_name(char name[NAME_SIZE], const char *prefix, unsigned int topic)
{
	snprintf(name, NAME_SIZE, "%s/%u", prefix, topic);
}

struct topicdev_publisher *open_publisher(const struct job *job, const char *prefix,
					  unsigned int topic)
{
	struct topicdev_publisher_options options = {
		.multi_publisher = job->publishers > 1,
		.allow_blocking = parse_policy(job) == TOPICDEV_BLOCK,
	};
	struct topicdev_publisher *handle;
	char name[NAME_SIZE];

	format_topic_name(name, prefix, topic);
	check(topicdev_publisher_open(&handle, name, &options));
	return handle;
}

struct topicdev_subscriber *open_subscriber(const struct job *job, const char *prefix,
					    unsigned int topic)
{
	struct topicdev_subscriber_options options = {
		.policy = parse_policy(job),
		.spin_ns = job->spin ? SPIN_FOREVER_NS : 0,
	};
	struct topicdev_subscriber *handle;
	char name[NAME_SIZE];

	format_topic_name(name, prefix, topic);
	check(topicdev_subscriber_open(&handle, name, &options));
	return handle;
}
