/* SPDX-License-Identifier: MIT */
/*
 * Follows the samples of each ROS 2 writer of one topic, to count those that were lost and to tell
 * history from live messages. DDS reports neither. All functions are thread-safe.
 */
#ifndef BRIDGE_DDS_ROS_WRITER_TABLE_H
#define BRIDGE_DDS_ROS_WRITER_TABLE_H

#include <pthread.h>

#include "discovery.h"
#include "sample.h"

struct ros_writer_table {
	pthread_mutex_t lock;
	int64_t subscribe_time_ns; /* Unix time at which the bridge began to serve a subscriber */
	void *tree;
};

struct sample_status {
	uint64_t lost_count; /* the writer's samples that are missing before this one */
	uint32_t history_index; /* 0 for a live sample; 1 for the first sample of the history */
};

struct sample_status ros_writer_table_add_sample(struct ros_writer_table *table, uint64_t handle,
						 const struct writer_info *info,
						 const struct opaque_sample *sample);
void ros_writer_table_remove(struct ros_writer_table *table, uint64_t handle);

/* Call after the readers have been closed. */
void ros_writer_table_clear(struct ros_writer_table *table);

#endif
