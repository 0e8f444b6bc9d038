/* SPDX-License-Identifier: MIT */
/* The readers and writers of this bridge that face ROS 2. All functions are thread-safe. */
#ifndef BRIDGE_DDS_ENDPOINT_REGISTRY_H
#define BRIDGE_DDS_ENDPOINT_REGISTRY_H

#include <dds/dds.h>

#include "util/buffer.h"

struct registered_endpoint {
	struct registered_endpoint *next, **link;
	dds_entity_t entity;
	bool is_writer;
	char *history_dds_name; /* for endpoint_registry_clear_history(), or NULL */
};

/* Returns a descriptor that is readable after the registry has changed, or -1 with errno set. */
int endpoint_registry_open_fd(void);

/* The caller first sets entity, is_writer and history_dds_name, which the registry then owns. */
void endpoint_registry_add(struct registered_endpoint *endpoint);
/* Does nothing if @endpoint is not registered. */
void endpoint_registry_remove(struct registered_endpoint *endpoint);

/* Appends a dds_guid_t to @guids for each writer, or for each reader. */
void endpoint_registry_list(bool is_writer, struct buffer *guids);

/* Makes the transient-local writers of @dds_name discard the samples that they keep for late readers. */
void endpoint_registry_clear_history(const char *dds_name);

#endif
