/* SPDX-License-Identifier: MIT */
/* Gives the CDR channels of a bag a schema that topicdev_schema_parse() accepts. */
#ifndef BAG_SCHEMA_RESOLVER_H
#define BAG_SCHEMA_RESOLVER_H

#include <topicdev/schema.h>

#include "mcap/reader_types.h"

/* Caches the results of searches. Zero-initialize it. */
struct bag_schema_resolver {
	void *tree;
};

/*
 * Replaces the schema in @stream->channel if it has one of rosbag2's own forms, or if it has no
 * definition and the type is installed or standard. The stream's @reader owns the new schema.
 */
void bag_resolve_schema(struct bag_schema_resolver *resolver, struct mcap_reader *reader,
			struct mcap_stream *stream);
void bag_schema_resolver_free(struct bag_schema_resolver *resolver);

/* Returns the built-in definition of a common ROS 2 type, which the caller frees, or NULL. */
struct topicdev_schema *bag_load_standard_schema(const char *type_name);

#endif
