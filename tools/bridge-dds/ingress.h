/* SPDX-License-Identifier: MIT */
/*
 * An ingress receives one topic from other bridges and from ROS 2. Cyclone's threads only queue the
 * samples. The ingress publishes them on its own thread, so a blocking subscriber does not stall
 * other topics.
 */
#ifndef BRIDGE_DDS_INGRESS_H
#define BRIDGE_DDS_INGRESS_H

#include "discovery.h"
#include "local_topic.h"

/* A summary of the ROS 2 writers of a topic. */
struct ros_writers {
	const char *dds_type; /* NULL if there are no writers */
	const char *type_hash; /* or NULL */
	uint32_t history; /* for each writer */
	bool qos_in_use[QOS_COMBINATIONS];
};

struct ingress;

/* Returns NULL after logging a warning. */
struct ingress *ingress_start(struct local_topic *local);

/* Publishes the queued messages and joins the thread. Accepts NULL. */
void ingress_free(struct ingress *ingress);

/* Makes the proxy publishers follow a change of the local topic. */
void ingress_refresh(struct ingress *ingress);

/*
 * Opens the reader for other bridges. Once that reader is best-effort, it stays best-effort. With
 * @is_blocking, a reliable reader asks the other bridges to drop nothing.
 */
void ingress_update_bridge_reader(struct ingress *ingress, bool reliable, bool is_blocking);

/* Opens and closes readers to match @writers. */
void ingress_update_ros_readers(struct ingress *ingress, const struct ros_writers *writers);

#endif
