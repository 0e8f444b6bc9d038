/* SPDX-License-Identifier: MIT */
/* Maps local types to ROS 2 types. */
#ifndef BRIDGE_DDS_ROS_TYPE_H
#define BRIDGE_DDS_ROS_TYPE_H

#include <topicdev/schema.h>

struct ros_mapping {
	char *dds_type;
	char hash[TOPICDEV_ROS_HASH_SIZE]; /* empty if the type has no schema */
	struct topicdev_schema *schema; /* NULL if the type has no schema */
	bool is_struct; /* local messages are plain structs, and need conversion */
};

/* Returns whether @type is encoded as cdr or struct. */
bool ros_supports_encoding(const struct topicdev_type *type);

/* If ROS 2 cannot read @type, logs a warning about @topic and returns false. */
bool ros_mapping_init(struct ros_mapping *mapping, const char *topic,
		      const struct topicdev_type *type);

/* Logs a warning about @topic if a ROS 2 @role announces a @hash, or NULL, that is not @mapping's. */
void ros_mapping_check_hash(const struct ros_mapping *mapping, const char *topic, const char *role,
			    const char *hash);

/* Changes @type, which @mapping was made for, to CDR. Returns 0 or a library error. */
int ros_mapping_get_cdr_type(const struct ros_mapping *mapping, struct topicdev_type *type);

void ros_mapping_clear(struct ros_mapping *mapping);

/* The local types, in CDR, of a service that ROS 2 offers. */
struct ros_service_types {
	struct ros_mapping request, reply;
	struct topicdev_type request_type, reply_type;
	char *request_name, *reply_name;
};

/* Uses the .srv file if there is one. Returns false after logging a warning about @service. */
bool ros_service_types_init(struct ros_service_types *types, const char *service,
			    const char *dds_request_type);
void ros_service_types_clear(struct ros_service_types *types);

/* Loads "package/msg/Type" from --msg-path or AMENT_PREFIX_PATH. Returns NULL on failure. */
struct topicdev_schema *ros_find_schema(const char *topic, const char *type);

#endif
