// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/error.h"
#include "compare.h"
#include "field_map.h"

/* A definition can be paired with several others, so the limit on types does not bound this. */
#define MAX_MATCH_COUNT (4 * TOPICDEV_SCHEMA_MAX_MEMBERS)

static bool are_compatible(const struct topicdev_field *source, const struct topicdev_field *target)
{
	bool are_numbers =
		source->kind < TOPICDEV_KIND_STRING && target->kind < TOPICDEV_KIND_STRING;

	if (!are_numbers && source->kind != target->kind)
		return false;
	if (source->shape == TOPICDEV_SHAPE_ARRAY && target->shape == TOPICDEV_SHAPE_ARRAY)
		return source->length == target->length;
	return (source->shape == TOPICDEV_SHAPE_SCALAR) == (target->shape == TOPICDEV_SHAPE_SCALAR);
}

/* Returns the map of the two definitions, appending it to @maps if it is new; or NULL. */
static struct td_field_map *get_map(struct td_field_map **maps,
				    const struct topicdev_definition *source,
				    const struct topicdev_definition *target)
{
	struct td_field_map *map;

	for (; *maps; maps = &(*maps)->next)
		if ((*maps)->source == source && (*maps)->target == target)
			return *maps;
	map = calloc(1, sizeof(*map) + target->field_count * sizeof(*map->matches));
	if (!map)
		return NULL;
	*maps = map;
	map->source = source;
	map->target = target;
	map->source_offsets = calloc(source->field_count + 1, sizeof(*map->source_offsets));
	return map->source_offsets ? map : NULL;
}

static int match_fields(struct td_field_map **maps, struct td_field_map *map)
{
	for (uint32_t i = 0; i < map->target->field_count; i++) {
		const struct topicdev_field *target = &map->target->fields[i], *source;
		struct td_field_match *match = &map->matches[i];

		match->source_index = td_find_field(map->source, target->name);
		if (match->source_index < 0)
			continue;
		source = &map->source->fields[match->source_index];
		if (!are_compatible(source, target))
			return td_fail(EPROTOTYPE, "'%s' of %s: cannot convert %s to %s",
				       target->name, map->target->name,
				       td_format_field_type(source).chars,
				       td_format_field_type(target).chars);
		if (!target->nested)
			continue;
		match->nested = get_map(maps, source->nested, target->nested);
		if (!match->nested)
			return td_fail_no_memory();
	}
	return 0;
}

int td_create_field_maps(struct td_field_map **maps, const struct topicdev_definition *source,
			 const struct topicdev_definition *target)
{
	size_t match_count = 0;
	int err = 0;

	*maps = NULL;
	if (!get_map(maps, source, target))
		return td_fail_no_memory();
	/* match_fields() appends the maps of nested types, so this loop reaches them too. */
	for (struct td_field_map *map = *maps; map && !err; map = map->next) {
		match_count += map->source->field_count + map->target->field_count;
		if (match_count > MAX_MATCH_COUNT)
			return td_fail(E2BIG, "%s has too many fields to convert", target->name);
		err = match_fields(maps, map);
	}
	return err;
}

void td_free_field_maps(struct td_field_map *maps)
{
	for (struct td_field_map *next; maps; maps = next) {
		next = maps->next;
		free(maps->source_offsets);
		free(maps);
	}
}
