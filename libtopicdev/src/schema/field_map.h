/* SPDX-License-Identifier: MIT */
/* Matching the fields of two definitions by name. */
#ifndef TOPICDEV_SRC_SCHEMA_FIELD_MAP_H
#define TOPICDEV_SRC_SCHEMA_FIELD_MAP_H

#include <topicdev/schema.h>

struct td_field_match {
	int source_index; /* -1 if the source has no field of this name */
	struct td_field_map *nested; /* for a nested type that the source has */
};

/**
 * struct td_field_map - where each field of a target definition comes from
 * @source: the definition of the input
 * @target: the definition of the output
 * @source_offsets: scratch space, for the CDR offset of each source field and of their end. One
 *	array is enough, because no definition contains itself.
 * @next: the next map in the list that td_create_field_maps() builds
 * @matches: one for each field of @target
 */
struct td_field_map {
	const struct topicdev_definition *source;
	const struct topicdev_definition *target;
	size_t *source_offsets;
	struct td_field_map *next;
	struct td_field_match matches[];
};

/*
 * Stores in *@maps a list of the maps for two definitions and their nested types, whose first
 * element is the map of @source and @target. The caller frees the list, also after a failure.
 */
int td_create_field_maps(struct td_field_map **maps, const struct topicdev_definition *source,
			 const struct topicdev_definition *target);
void td_free_field_maps(struct td_field_map *maps);

#endif
