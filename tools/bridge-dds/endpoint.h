/* SPDX-License-Identifier: MIT */
/* The DDS readers and writers of this bridge. */
#ifndef BRIDGE_DDS_ENDPOINT_H
#define BRIDGE_DDS_ENDPOINT_H

#include <stdatomic.h>

#include "endpoint_registry.h"
#include "sample.h"

/* The max_blocking_time of a write. Avoids exactly 100 ms, which causes trouble with Fast DDS. */
#define WRITE_TIMEOUT_NS DDS_MSECS(90)

struct endpoint_options {
	const char *dds_name;
	const char *dds_type;
	const char *partition; /* NULL for a ROS 2 topic */
	const char *type_hash; /* ROS 2's, or NULL */
	const char *user_data; /* further entries, or NULL */
	bool reliable;
	bool never_waits; /* a write times out at once, instead of after WRITE_TIMEOUT_NS */
	bool is_unlisted; /* omitted from the bridge's node, although it has no partition */
	bool protects_volatile_readers; /* see endpoint_registry_clear_history() */
	uint32_t history; /* a nonzero depth makes the endpoint transient-local */
};

struct endpoint {
	const char *topic; /* the local name, for warnings */
	dds_entity_t entity; /* 0 while closed */
	dds_entity_t dds_topic;
	struct ddsi_sertype *type;
	atomic_uint matched_count; /* a writer's readers */
	atomic_bool has_incompatible_peer;
	struct registered_endpoint registration;

	/* A reader's callbacks, which run on Cyclone's threads. */
	void (*on_sample)(struct endpoint *reader, struct opaque_sample *sample, uint64_t writer);
	void (*on_writer_removed)(struct endpoint *reader, uint64_t writer);
	void *context;
};

/*
 * The caller first sets @endpoint->topic and, for a reader, the callbacks. Both return false after
 * logging a warning.
 */
bool endpoint_open_writer(struct endpoint *endpoint, const struct endpoint_options *options);
bool endpoint_open_reader(struct endpoint *endpoint, const struct endpoint_options *options);

/* Returns whether @predicate is true for any reader that @writer has matched. */
bool endpoint_find_reader(const struct endpoint *writer,
			  bool (*predicate)(const dds_builtintopic_endpoint_t *reader,
					    const void *argument),
			  const void *argument);

/* Stores a dds_instance_handle_t in the empty @handles for each writer that @reader has matched. */
void endpoint_list_writers(const struct endpoint *reader, struct buffer *handles);

/* No callback runs after this returns. A writer first waits up to 1 s for acknowledgements. */
void endpoint_close(struct endpoint *endpoint);

#endif
