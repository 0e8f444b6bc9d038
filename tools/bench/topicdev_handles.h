/* SPDX-License-Identifier: MIT */
/* Opening topicdev's handles, for its transport and for the workloads that use only topicdev. */
#ifndef BENCH_TOPICDEV_HANDLES_H
#define BENCH_TOPICDEV_HANDLES_H

#include <topicdev.h>

#include "transport.h"

void format_topic_name(char name[NAME_SIZE], const char *prefix, unsigned int topic);
struct topicdev_publisher *open_publisher(const struct job *job, const char *prefix,
					  unsigned int topic);
struct topicdev_subscriber *open_subscriber(const struct job *job, const char *prefix,
					    unsigned int topic);

static inline int check(int result)
{
	if (result < 0)
		errx(1, "%s", topicdev_last_error());
	return result;
}

#endif
