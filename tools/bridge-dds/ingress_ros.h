/* SPDX-License-Identifier: MIT */
/*
 * Publishes the samples that an ingress receives from ROS 2. Each transient-local writer has its own
 * proxy publisher, and the other writers share one. Runs on the ingress thread.
 */
#ifndef BRIDGE_DDS_INGRESS_ROS_H
#define BRIDGE_DDS_INGRESS_ROS_H

#include "proxy_publisher.h"
#include "sample.h"

struct ros_source;

/* @history is the depth of the local topic, if the source has to create that topic. */
struct ros_source *ros_source_new(struct proxy_group *proxies, const char *dds_type,
				  uint32_t history);
void ros_source_free(struct ros_source *source);

/*
 * @is_durable means that the writer is transient-local, so @sample may be a duplicate. @history_index
 * is the position of @sample in the writer's history, from 1, or 0 for a live message.
 */
void ros_source_receive(struct ros_source *source, const struct opaque_sample *sample,
			uint64_t writer, bool is_durable, uint32_t history_index);
void ros_source_remove_writer(struct ros_source *source, uint64_t writer);

#endif
