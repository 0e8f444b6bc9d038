/* SPDX-License-Identifier: MIT */
/*
 * An egress to ROS 2. Each sample is one message in CDR. If each publisher of the topic has its own
 * history, each also gets its own DDS writer.
 */
#ifndef BRIDGE_DDS_EGRESS_ROS_H
#define BRIDGE_DDS_EGRESS_ROS_H

#include "egress.h"
#include "ros_type.h"

/* Returns NULL after logging a warning. */
struct egress *ros_egress_start(struct local_topic *local, bool sends_history);

/* Returns whether the egress has withheld history, because a volatile reader would have got it. */
bool ros_egress_has_withheld_history(struct egress *egress);

void ros_warn_about_withheld_history(const char *topic);

/* Opens @writer with the ROS 2 name and QoS of its topic. Returns false after logging a warning. */
bool ros_open_writer(struct endpoint *writer, const struct ros_mapping *mapping, uint32_t history);

#endif
