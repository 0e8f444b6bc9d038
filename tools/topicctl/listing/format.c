// SPDX-License-Identifier: MIT
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <topicdev.h>

#include "format.h"

struct short_text format_age(uint64_t publish_time_ns)
{
	if (!publish_time_ns)
		return (struct short_text){ "-" };
	return format_duration((double)(int64_t)(topicdev_now_ns() - publish_time_ns));
}

static struct short_text format_name_or_id(const char *name, uint32_t id)
{
	struct short_text result;

	if (name)
		snprintf(result.text, sizeof(result.text), "%s", name);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu32, id);
	return result;
}

/* getpwuid() reads a file or queries a server, and most rows of a table have the same user. */
struct short_text format_user(uint32_t uid)
{
	static struct short_text cached_name;
	static uint32_t cached_uid;

	if (!*cached_name.text || uid != cached_uid) {
		const struct passwd *user = getpwuid(uid);

		cached_name = format_name_or_id(user ? user->pw_name : NULL, uid);
		cached_uid = uid;
	}
	return cached_name;
}

struct short_text format_group(uint32_t gid)
{
	const struct group *group = getgrgid(gid);

	return format_name_or_id(group ? group->gr_name : NULL, gid);
}
