/* SPDX-License-Identifier: MIT */
/* Maps topic names to names that ROS 2 accepts. One invalid name makes `ros2 bag play` fail. */
#ifndef BAG_ROS_TOPIC_NAME_H
#define BAG_ROS_TOPIC_NAME_H

/*
 * Returns the absolute ROS 2 name for the relative name @name. A valid name only gains a leading
 * slash. The caller frees the result.
 */
char *bag_format_topic_name(const char *name);

#endif
