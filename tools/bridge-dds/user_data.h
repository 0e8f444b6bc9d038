/* SPDX-License-Identifier: MIT */
/* The user data QoS of an endpoint, which ROS 2 and the bridge use as a list of "KEY=VALUE;". */
#ifndef BRIDGE_DDS_USER_DATA_H
#define BRIDGE_DDS_USER_DATA_H

#include <dds/dds.h>

/* Every endpoint of a bridge has this key, by which bridges ignore each other on ROS 2 topics. */
#define BRIDGE_KEY "topicdev"
#define TYPE_HASH_KEY "typehash"
/* rmw_cyclonedds gives both endpoints of a client, or of a server, the same value. */
#define CLIENT_ID_KEY "clientid"
#define SERVICE_ID_KEY "serviceid"

/* Sets BRIDGE_KEY, @type_hash and the entries in @extra. Both may be NULL. */
void user_data_set(dds_qos_t *qos, const char *type_hash, const char *extra);

/* Returns the value of @key, which the caller frees, or NULL. */
char *user_data_get_value(const dds_qos_t *qos, const char *key);

bool user_data_has_key(const dds_qos_t *qos, const char *key);

#endif
