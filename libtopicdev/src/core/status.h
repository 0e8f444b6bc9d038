/* SPDX-License-Identifier: MIT */
#ifndef TD_STATUS_H
#define TD_STATUS_H

#include <linux/topic.h>
#include <topicdev/status.h>

/* For a public constant @a that is passed to or from the kernel as @b. */
#define ASSERT_SAME_VALUE(a, b) _Static_assert((int)(a) == (int)(b), #a)

void td_convert_status(struct topicdev_status *to, const struct topic_status *from);

/* The capacity that td_convert_topic() needs in @strings. */
size_t td_get_topic_strings_size(const struct topic_info *info);

/* Copies the strings of @from to @strings, and returns the end of the copies. */
char *td_convert_topic(struct topicdev_topic *to, const struct topic_info *from, char *strings);

/* @fd is an endpoint's descriptor. @topic is used only in error messages. */
int td_get_status(int fd, const char *topic, struct topicdev_status *status);
int td_get_peers(int fd, const char *topic, struct topicdev_peers *peers);

/* @fd is an endpoint's descriptor, or one of /dev/topic. */
int td_describe_topic(int fd, const struct topic_address *address, struct topicdev_topic **topic);

/* @command is TOPIC_IOC_DESCRIBE or TOPIC_IOC_DESCRIBE_REQUIRED. */
int td_read_description(int fd, unsigned long command, const struct topic_address *address,
			struct topicdev_topic **topic);

#endif
