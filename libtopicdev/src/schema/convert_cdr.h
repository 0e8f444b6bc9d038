/* SPDX-License-Identifier: MIT */
#ifndef TOPICDEV_SRC_SCHEMA_CONVERT_CDR_H
#define TOPICDEV_SRC_SCHEMA_CONVERT_CDR_H

#include "field_map.h"

/*
 * Converts a CDR message of @map->source to one of @map->target. Returns the size of the output,
 * -ENOBUFS if that exceeds @capacity, -EBADMSG, -ERANGE or -ENOMEM.
 */
int td_convert_cdr(struct td_field_map *map, const void *input, size_t size, void *output,
		   size_t capacity);

#endif
