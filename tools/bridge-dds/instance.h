/* SPDX-License-Identifier: MIT */
/* The identity of this bridge, and the lock that keeps it unique. */
#ifndef BRIDGE_DDS_INSTANCE_H
#define BRIDGE_DDS_INSTANCE_H

#include <topicdev.h>

/* Identifies this topicdev domain of this boot to other bridges. A restart does not change it. */
extern uint64_t instance_host_id;

/* Returns false after reporting an error. */
bool instance_init_host_id(void);

/*
 * Two bridges between the same topicdev domain and @dds_domain would publish every message twice.
 * The lock is the publisher of a single-publisher topic, so closing the result releases it. Returns
 * NULL after reporting an error.
 */
struct topicdev_publisher *instance_acquire_lock(uint32_t dds_domain);

#endif
