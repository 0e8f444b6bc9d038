// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "names.h"
#include "util/alloc.h"
#include "util/text.h"

#define STREAM_PREFIX "topicdev/"
#define ROS_PREFIX "rt/"
#define ROS_NAME_MAX 247
#define TOPIC_NAME_MAX 255

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
/* A sscanf() conversion for a char[TOPIC_NAME_MAX + 1]. */
#define SCAN_WORD "%255[" WORD_CHARACTERS "]"

/* DDS names have only letters, digits, "_" and "/". Escapes "_" as "__" and other bytes as "_xx". */
char *stream_name_from_topic(const char *topic)
{
	char *name = check_alloc(malloc(sizeof(STREAM_PREFIX) + 3 * strlen(topic)));
	char *end = stpcpy(name, STREAM_PREFIX);

	for (; *topic; topic++) {
		if (*topic == '_')
			end = stpcpy(end, "__");
		else if (strchr(WORD_CHARACTERS "/", *topic))
			*end++ = *topic;
		else
			end += sprintf(end, "_%02x", (unsigned char)*topic);
	}
	*end = '\0';
	return name;
}

char *stream_name_to_topic(const char *dds_name)
{
	char topic[TOPIC_NAME_MAX + 1] = "", *reencoded;
	const char *next;
	bool canonical;

	if (strncmp(dds_name, STREAM_PREFIX, strlen(STREAM_PREFIX)) != 0)
		return NULL;
	next = dds_name + strlen(STREAM_PREFIX);
	for (size_t length = 0; *next && length < TOPIC_NAME_MAX; length++) {
		if (next[0] == '_' && strspn(next + 1, DIGITS "abcdef") >= 2) {
			topic[length] = (char)strtol((char[]){ next[1], next[2], '\0' }, NULL, 16);
			next += 3;
		} else {
			topic[length] = *next;
			next += next[0] == '_' && next[1] == '_' ? 2 : 1;
		}
	}
	reencoded = stream_name_from_topic(topic);
	canonical = *topic && !strcmp(reencoded, dds_name);
	free(reencoded);
	return canonical ? check_alloc(strdup(topic)) : NULL;
}

const char *ros_name_get_error(const char *topic)
{
	const char *component = topic + (*topic == '/');

	if (strlen(component) + 1 > ROS_NAME_MAX)
		return "the name is longer than 247 characters";
	for (;; component++) {
		size_t length = strspn(component, WORD_CHARACTERS);

		if (component[length] && component[length] != '/')
			return "the name may contain only letters, digits, '_' and '/'";
		if (!length)
			return "a name component is empty";
		if (strchr(DIGITS, *component))
			return "a name component starts with a digit";
		component += length;
		if (!*component)
			return NULL;
	}
}

void ros_name_replace_invalid_characters(char *component)
{
	while (*(component += strspn(component, WORD_CHARACTERS)))
		*component = '_';
}

/* For each topic with a uint8[] field, rmw_fastrtps has channels of its own, in a private format. */
static bool is_buffer_channel(const char *topic)
{
	const char *suffix = strrchr(topic, '/');

	return !strcmp(suffix, "/_buf_cpu") || strstr(topic, "/_buf/");
}

char *ros_name_from_topic(const char *topic)
{
	return text_format(ROS_PREFIX "%s", topic + (*topic == '/'));
}

const char *ros_name_to_topic(const char *dds_name)
{
	const char *topic = strchr(dds_name, '/');

	if (strncmp(dds_name, ROS_PREFIX, strlen(ROS_PREFIX)) != 0 || ros_name_get_error(topic))
		return NULL;
	return is_buffer_channel(topic) ? NULL : topic;
}

/* Indexed by is_ros and by is_reply. */
static const struct affixes {
	const char *prefix, *suffix;
} service_affixes[2][2] = {
	{ { "request/", "" }, { "reply/", "" } },
	{ { "rq/", "Request" }, { "rr/", "Reply" } },
};

char *service_name_to_dds(const char *service, bool is_ros, bool is_reply)
{
	const struct affixes *affixes = &service_affixes[is_ros][is_reply];
	char *escaped = is_ros ? NULL : stream_name_from_topic(service);
	char *name = text_format("%s%s%s", affixes->prefix, escaped ?: service, affixes->suffix);

	free(escaped);
	return name;
}

static char *service_name_from_dds(const char *dds_name, const struct channel *channel)
{
	const struct affixes *affixes = &service_affixes[channel->is_ros][channel->is_reply];
	size_t prefix_length = strlen(affixes->prefix), suffix_length = strlen(affixes->suffix);
	size_t length = strlen(dds_name);
	char *name;

	if (length <= prefix_length + suffix_length ||
	    strncmp(dds_name, affixes->prefix, prefix_length) != 0 ||
	    strcmp(dds_name + length - suffix_length, affixes->suffix) != 0)
		return NULL;
	if (!channel->is_ros)
		return stream_name_to_topic(dds_name + prefix_length);
	name = check_alloc(
		strndup(dds_name + prefix_length, length - prefix_length - suffix_length));
	if (*name != '/' && !ros_name_get_error(name))
		return name;
	free(name);
	return NULL;
}

char *local_name_from_dds(const char *dds_name, struct channel *channel)
{
	const char *ros_topic = ros_name_to_topic(dds_name);
	char *name =
		ros_topic ? check_alloc(strdup(ros_topic + 1)) : stream_name_to_topic(dds_name);

	*channel = (struct channel){ .is_ros = ros_topic };
	for (int i = 0; !name && i < 4; i++) {
		*channel =
			(struct channel){ .is_ros = i / 2, .is_service = true, .is_reply = i % 2 };
		name = service_name_from_dds(dds_name, channel);
	}
	return name;
}

char *ros_type_to_dds(const char *type)
{
	char package[TOPIC_NAME_MAX + 1], second[TOPIC_NAME_MAX + 1], third[TOPIC_NAME_MAX + 1];
	int second_end = 0, third_end = 0;

	if (sscanf(type, SCAN_WORD "/" SCAN_WORD "%n/" SCAN_WORD "%n", package, second, &second_end,
		   third, &third_end) < 2)
		return NULL;
	if (!type[second_end])
		return text_format("%s::msg::dds_::%s_", package, second);
	if (third_end && !type[third_end])
		return text_format("%s::%s::dds_::%s_", package, second, third);
	return NULL;
}

char *ros_type_from_dds(const char *dds_type)
{
	char package[TOPIC_NAME_MAX + 1], kind[TOPIC_NAME_MAX + 1], name[TOPIC_NAME_MAX + 1];
	int end = 0;

	if (sscanf(dds_type, SCAN_WORD "::" SCAN_WORD "::dds_::" SCAN_WORD "%n", package, kind,
		   name, &end) != 3)
		return NULL;
	if (dds_type[end] || dds_type[end - 1] != '_' || !name[1])
		return NULL;
	return text_format("%s/%s/%.*s", package, kind, (int)strlen(name) - 1, name);
}
