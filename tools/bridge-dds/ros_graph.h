/* SPDX-License-Identifier: MIT */
/*
 * Makes the bridge a node in ROS 2's graph, by publishing its name and its endpoints on the DDS topic
 * ros_discovery_info. Only the main thread calls these functions.
 */
#ifndef BRIDGE_DDS_ROS_GRAPH_H
#define BRIDGE_DDS_ROS_GRAPH_H

#include <stdbool.h>

/* Returns false after reporting an error. */
bool ros_graph_start(void);
void ros_graph_stop(void);

/* Returns a descriptor that is readable when ros_graph_update() is due because of a local change. */
int ros_graph_get_fd(void);

/* Call after discovery_apply_changes() too. */
void ros_graph_update(void);

#endif
