/* SPDX-License-Identifier: MIT */
/* Builds the message type that the options of "topicctl pub" describe. */
#ifndef TOPICCTL_PUB_TYPE_LOADER_H
#define TOPICCTL_PUB_TYPE_LOADER_H

#include <topicdev.h>

#include "cli/command.h"
#include "input.h"

/* Each string is NULL if its option was not given. */
struct type_options {
	const char *name;
	const char *encoding;
	const char *schema_path;
	struct string_list include_directories;
	bool allows_no_schema; /* the payloads are not encoded */
};

struct loaded_type {
	struct topicdev_type type;

	/* The storage that @type points into */
	struct topicdev_schema *definition;
	struct input schema_file;
	struct topicdev_topic *required;
};

/* Describes the topic, or else a waiting subscriber's type. Returns NULL if neither exists. */
struct topicdev_topic *describe_topic_or_required(const char *topic_name);

/*
 * Without a schema option, the schema comes from the topic, from a waiting subscriber or, for the
 * name of a ROS 2 type, from its file.
 * Returns 0, or reports the error and returns an exit status. Call free_type() in both cases.
 */
int load_type(struct loaded_type *loaded, const struct type_options *options,
	      const char *topic_name);
void free_type(struct loaded_type *loaded);

#endif
