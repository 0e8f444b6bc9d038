/* SPDX-License-Identifier: MIT */
/* Converts topic and type names to and from DDS. The caller frees each non-const result. */
#ifndef BRIDGE_DDS_NAMES_H
#define BRIDGE_DDS_NAMES_H

#include <stdbool.h>

#define ROS_GRAPH_DDS_NAME "ros_discovery_info"

/* Returns the name of the DDS topic that carries @topic between bridges. */
char *stream_name_from_topic(const char *topic);
/* The inverse. Returns NULL if stream_name_from_topic() cannot produce @dds_name. */
char *stream_name_to_topic(const char *dds_name);

/* Returns the reason why @topic is not a valid ROS 2 name, or NULL if it is valid. */
const char *ros_name_get_error(const char *topic);
/* Replaces each character that a ROS 2 name component cannot have with "_". */
void ros_name_replace_invalid_characters(char *component);
/* Converts "odom" or "/odom" to "rt/odom". */
char *ros_name_from_topic(const char *topic);
/* Returns a pointer to "/odom" in "rt/odom", or NULL if @dds_name is not a user's ROS 2 topic. */
const char *ros_name_to_topic(const char *dds_name);

/* Returns the name of the DDS topic for the requests or the replies of @service. */
char *service_name_to_dds(const char *service, bool is_ros, bool is_reply);

/* What a DDS topic carries. */
struct channel {
	bool is_ros; /* or else between bridges */
	bool is_service;
	bool is_reply;
};

/* Returns the topic or service that @dds_name belongs to and sets @channel, or returns NULL. */
char *local_name_from_dds(const char *dds_name, struct channel *channel);

/*
 * Converts "std_msgs/msg/String" or "std_msgs/String" to "std_msgs::msg::dds_::String_", and back.
 * Both return NULL for a name of any other form.
 */
char *ros_type_to_dds(const char *type);
char *ros_type_from_dds(const char *dds_type);

#endif
