/* SPDX-License-Identifier: MIT */
/*
 * Translates ROS_AUTOMATIC_DISCOVERY_RANGE, ROS_STATIC_PEERS and ROS_LOCALHOST_ONLY to a
 * configuration of Cyclone DDS, with the meaning that rcl and rmw_cyclonedds give them.
 */
#ifndef BRIDGE_DDS_DISCOVERY_RANGE_H
#define BRIDGE_DDS_DISCOVERY_RANGE_H

#include <stdbool.h>

/* Reads the environment. Returns 0, or an exit status after reporting the error. */
int discovery_range_init(void);

/* Returns whether ROS_LOCALHOST_ONLY is in effect. */
bool discovery_range_is_loopback_only(void);

/*
 * Returns XML that the caller frees, to precede the user's configuration. With @adds_loopback, it
 * selects the loopback interface in addition to the default one.
 */
char *discovery_range_format_config(bool adds_loopback);

/* Returns a description such as " (discovery: LOCALHOST)", or "" for the default range. */
const char *discovery_range_get_description(void);

/*
 * Call after Cyclone has created its sockets. If ROS_LOCALHOST_ONLY is in effect, makes them discard
 * packets from other hosts. Returns false after reporting an error.
 */
bool discovery_range_filter_sockets(void);

#endif
