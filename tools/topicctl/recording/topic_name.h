/* SPDX-License-Identifier: MIT */
#ifndef TOPICCTL_RECORDING_TOPIC_NAME_H
#define TOPICCTL_RECORDING_TOPIC_NAME_H

#include <string.h>

#include <topicdev/base.h>

/* Like strcmp(), but "/odom" equals "odom". Files and command lines contain both forms. */
static inline int compare_topic_names(const char *a, const char *b)
{
	return strcmp(topicdev_canonical_name(a), topicdev_canonical_name(b));
}

#endif
