/* SPDX-License-Identifier: MIT */
/* The work of "topicctl pub". command.c derives the options from the command line. */
#ifndef TOPICCTL_PUB_H
#define TOPICCTL_PUB_H

#include "type_loader.h"

struct pub_options {
	const char *topic_name;
	const char *text; /* the message, or NULL to read @file */
	const char *file; /* NULL for standard input */
	struct type_options type;
	const char *name;
	const char *node_name;
	uint64_t count; /* 0 for one message or, with @hz, for no limit */
	uint64_t history;
	uint64_t min_subscribers;
	uint64_t print_interval; /* in messages; 0 prints none */
	int64_t stall_timeout_ns;
	int64_t timeout_ns; /* for a blocking subscriber */
	int64_t subscriber_timeout_ns; /* for @min_subscribers */
	int64_t keep_alive_ns;
	double hz;
	enum topicdev_clock clock;
	bool lines;
	bool documents; /* each YAML document of the input is a message */
	bool raw;
	bool latch;
	bool close;
	bool multi_publisher;
	bool allows_losses; /* a rejected message is not a failure */
	bool announces_wait; /* @min_subscribers is a default, which the user may not expect */
};

/* Returns the exit status. */
int publish_messages(const struct pub_options *pub_options);

#endif
