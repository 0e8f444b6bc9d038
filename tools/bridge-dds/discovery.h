/* SPDX-License-Identifier: MIT */
/* The readers and writers of other participants, for the topics and services that may be forwarded. */
#ifndef BRIDGE_DDS_DISCOVERY_H
#define BRIDGE_DDS_DISCOVERY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <dds/dds.h>

/* The QoS that a reader requests or a writer offers. */
#define QOS_RELIABLE 1
#define QOS_DURABLE 2
#define QOS_COMBINATIONS 4

/* Enough for the IDs of rmw_cyclonedds, which have at most 47 characters. */
#define CLIENT_ID_SIZE 64

struct remote_endpoint {
	struct remote_endpoint *next; /* on the same DDS topic */
	uint64_t handle;
	dds_guid_t guid;
	char *dds_name;
	char *dds_type;
	char *type_hash; /* ROS 2's, or NULL */
	char *topic; /* the local name, or NULL for ROS_GRAPH_DDS_NAME */
	char *partition; /* NULL for a ROS 2 endpoint */
	bool is_writer;
	int qos; /* QOS_ flags */
	uint32_t depth;
	bool is_cyclone;
	bool has_call_header; /* see discovery_has_call_header() */
	char *client_id; /* or NULL */
	int64_t discovery_time_ns; /* Unix time */

	/* The requests of another bridge's reader: see flow_control.h */
	atomic_bool is_blocking;
	atomic_bool is_paused;
};

/* Cyclone withholds a writer's history only from its own volatile readers. */
static inline bool would_receive_unrequested_history(const struct remote_endpoint *remote)
{
	return !remote->is_writer && !remote->is_cyclone && remote->qos == QOS_RELIABLE;
}

struct writer_info {
	dds_guid_t guid;
	int qos;
	int64_t discovery_time_ns;
	bool has_call_header;
	char client_id[CLIENT_ID_SIZE]; /* or empty */
};

/* Returns whether the samples of a ROS 2 client or server have a struct ros_call_header. */
bool discovery_has_call_header(const dds_builtintopic_endpoint_t *announcement);

/* Returns false after reporting an error. */
bool discovery_start(void);

/* Call after participant_leave(). */
void discovery_free(void);

/* Returns a descriptor that is readable while there are changes to apply. */
int discovery_get_fd(void);

/* Updates the endpoint lists, and calls @on_change for each endpoint that has changed. */
void discovery_apply_changes(void (*on_change)(const char *topic));

/* Returns the list for a DDS topic, oldest first, valid until discovery_apply_changes(). */
const struct remote_endpoint *discovery_find_endpoints(const char *dds_name);

#define for_each_remote(r, dds_name) \
	for (const struct remote_endpoint *r = discovery_find_endpoints(dds_name); r; r = r->next)

/* These two are thread-safe, and include changes that have not been applied yet. */

/* Returns false if the bridge ignores that writer. */
bool discovery_get_writer(uint64_t handle, struct writer_info *info);
bool discovery_is_reader_paused(uint64_t handle);

#endif
