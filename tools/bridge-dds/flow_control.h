/* SPDX-License-Identifier: MIT */
/*
 * Extends TOPICDEV_BLOCK to other hosts. A DDS reader cannot stall one writer without stalling every
 * topic, so an ingress states its needs in the user data of its stream reader instead:
 *
 *	blocking=1;	this host has a blocking subscriber, so the sender must drop nothing
 *	paused=1;	the ingress queue is filling, so the sender must stop writing
 *
 * All functions are thread-safe.
 */
#ifndef BRIDGE_DDS_FLOW_CONTROL_H
#define BRIDGE_DDS_FLOW_CONTROL_H

#include <pthread.h>
#include <stdatomic.h>

#include <dds/dds.h>

#define FLOW_BLOCKING_KEY "blocking"
#define FLOW_PAUSED_KEY "paused"

struct flow_control {
	pthread_mutex_t lock;
	dds_entity_t reader;
	atomic_bool is_blocking;
	atomic_bool is_paused;
};

/* Returns the user data for a new reader. */
const char *flow_control_get_user_data(bool is_blocking, bool is_paused);

/* Call when the reader or the presence of a blocking subscriber may have changed. */
void flow_control_configure(struct flow_control *control, dds_entity_t reader, bool is_blocking);

/* Call after each change of *@queued_bytes. */
void flow_control_update(struct flow_control *control, const atomic_size_t *queued_bytes);

#endif
